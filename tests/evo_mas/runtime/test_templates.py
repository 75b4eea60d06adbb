from dataclasses import replace

import pytest

from evo_mas.runtime.messages import as_template, request_messages
from evo_mas.tasks.rows import Question
from genomes.file import check_fields
from genomes.genome import Agent, Genome, GenomeError, Lesson, WorkedExample
from genomes.interface import TaskInterface
from genomes.template import baseline_agent, placeholders

INTERFACE = TaskInterface(fields=("plan", "message"), answer_format="Reply with a label.")
EARLIER = ({"role": "user", "content": "{{plan}}?"}, {"role": "assistant", "content": "Yes."})
QUESTION = Question({"plan": "{{message}}", "message": r"Hi \1 {x}"}, history=EARLIER)
CHAT = [
    {"role": "system", "content": "The plan is {{ plan }}."},
    {"role": "user", "content": "Message: Hello", "name": "example"},
    {"role": "assistant", "content": '{"a": {"b": 1}}'},
    {"role": "user", "content": "Message: {{message}}"},
]


def baseline(prompt):
    text, messages = (prompt, ()) if isinstance(prompt, str) else ("", prompt)
    return Genome.build([baseline_agent("solver", text, messages, INTERFACE.fields, verbatim=True)])


def sent(genome):
    return request_messages(genome, 0, INTERFACE, QUESTION)[0]


def test_placeholders_are_names_in_double_braces_and_json_is_none():
    assert placeholders('{{a}} {b} {{ c d }} {{a}} {{"k": 1}} {{}} {{x.y}}') == ("a", "c d", "x.y")


@pytest.mark.parametrize(
    ("prompt", "before", "after"),
    [
        ("{{plan}}: {{message}}", [], [("user", r"{{message}}: Hi \1 {x}")]),
        ("On {{plan}}.", [("system", "On {{message}}.")], [("user", r"Hi \1 {x}")]),
        ([{"role": "system", "content": "{{plan}} {{message}}"}], [("system", r"{{message}} Hi \1 {x}")], []),
        (
            CHAT,
            [
                ("system", "The plan is {{message}}."),
                ("user", "Message: Hello"),
                ("assistant", '{"a": {"b": 1}}'),
            ],
            [("user", r"Message: Hi \1 {x}")],
        ),
    ],
)
def test_a_template_is_filled_once_around_the_history_and_comes_back_as_it_was(prompt, before, after):
    history = [(message["role"], message["content"]) for message in EARLIER]
    assert [(m["role"], m["content"]) for m in sent(baseline(prompt))] == [*before, *history, *after]
    assert as_template(baseline(prompt), INTERFACE) == prompt


@pytest.mark.parametrize("prompt", ["{{plan}}: {{message}}", "On {{plan}}.", "Be kind.", CHAT])
@pytest.mark.parametrize("examples", [(), (WorkedExample("Bye", "ok"),)])
def test_an_evolved_agent_pasted_back_sends_what_was_measured(prompt, examples):
    agent = replace(baseline(prompt).agents[0], lessons=(Lesson("Be brief."),), examples=examples)
    evolved = Genome.build([agent], coordinator="Work well.")
    assert sent(baseline(as_template(evolved, INTERFACE))) == sent(evolved)


def test_a_model_s_text_is_never_filled():
    agent = replace(baseline(CHAT).agents[0], lessons=(Lesson("See {{plan}}."),))
    genome = Genome.build([agent])
    messages, _ = request_messages(genome, 0, INTERFACE, QUESTION, replies=[("reader", "{{plan}}")])
    assert messages[0]["content"].endswith("See {{plan}}.") and messages[-1]["content"].endswith("\n{{plan}}")
    assert as_template(genome, INTERFACE) is None
    assert sent(Genome.build([Agent("old", "{{plan}}")]))[0]["content"].startswith("{{plan}}\n")


def test_a_placeholder_that_is_no_input_and_a_message_that_is_no_text_are_named():
    with pytest.raises(GenomeError, match="placeholder 'label'"):
        check_fields(baseline("{{label}}"), INTERFACE)
    with pytest.raises(GenomeError, match="message 2"):
        baseline([CHAT[0], {"role": "user", "content": [{"type": "text"}]}])


@pytest.mark.parametrize(
    ("prompt", "system"), [("", "Speak French."), ("Be kind.", "Be kind.\n\nSpeak French.")]
)
def test_a_row_s_own_system_message_comes_before_the_examples(prompt, system):
    agent = replace(baseline(prompt).agents[0], examples=(WorkedExample("Bye", "ok"),))
    question = Question({"message": "Hi"}, history=({"role": "system", "content": "Speak French."},))
    messages, _ = request_messages(Genome.build([agent]), 0, TaskInterface(row_instructions=True), question)
    assert [message["content"] for message in messages] == [system, "Bye", "ok", "Hi"]
