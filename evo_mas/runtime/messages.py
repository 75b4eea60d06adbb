"""An agent's messages. Fixed text comes first, for providers' prefix caches."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from evo_mas.models.call import Message
from evo_mas.runtime.answers import answer_format, is_constrained, shown_answer
from evo_mas.tasks.chats import content_text, instructions_of
from evo_mas.tasks.rows import Question
from genomes.genome import Genome, Lesson, WorkedExample
from genomes.interface import TaskInterface
from genomes.template import (
    agent_placeholders,
    fill,
    placeholders,
    question_position,
    template_texts,
    text_message,
)


class _Frame(NamedTuple):
    """The messages around a question."""

    before: list[Message]
    asking: Message | None  # the template's own turn for the question
    after: list[Message]


def opening(genome: Genome, node: int, interface: TaskInterface) -> list[Message]:
    """What is the same on every row: the system message or the unfilled template, and the worked examples."""
    before, asking, after = _frame(genome, node, interface, {}, (), ())
    return [*before, *filter(None, [asking]), *after]


def request_messages(
    genome: Genome,
    node: int,
    interface: TaskInterface,
    question: Question,
    *,
    replies: Sequence[tuple[str, str]] = (),
    lessons: Sequence[Lesson] = (),
    retrieved: Sequence[WorkedExample] = (),
) -> tuple[list[Message], str]:
    """The messages, and the text of the turn that asks. `lessons` and `retrieved` are this question's."""
    agent = genome.agents[node]
    before, asking, after = _frame(genome, node, interface, question.texts, lessons, retrieved)
    filled = agent_placeholders(agent)
    rest = Question({name: text for name, text in question.texts.items() if name not in filled})
    text = user_text(asking["content"] if asking else rest.text(agent.sees), replies)
    images = question.pictures(agent.sees)
    turn = [(asking or {}) | user_message(text, images)] if asking or text or images or not filled else []
    own = instructions_of(question.history) if interface.row_instructions else ()
    if interface.row_instructions:
        before = _instructed(before, own)
    return [*before, *question.history[len(own) :], *turn, *after], text if turn else question.text()


def as_template(genome: Genome, interface: TaskInterface) -> str | list[Message] | None:
    """A one-agent team in the form of the user's prompt: text, or chat messages if text cannot say it.

    None if no template sends what the team does.
    """
    agent = genome.agents[0]
    is_fixed = not (agent.retrieve or agent.lessons_shown or is_constrained(genome, 0, interface))
    if len(genome.agents) > 1 or not (agent.template and is_fixed):
        return None
    turns = (text for example in agent.examples for text in (example.input, example.output))
    if any(map(placeholders, (genome.coordinator, *turns, *(lesson.text for lesson in agent.lessons)))):
        return None  # pasted back, these would be filled
    messages = opening(genome, 0, interface)
    text: str = messages[0]["content"]
    return text if messages == [text_message(text, interface.fields)] else messages


def user_text(question: str, replies: Iterable[tuple[str, str]]) -> str:
    """The input, then each predecessor's reply under its role."""
    return _paragraphs(question, *(f"[{role}]\n{reply}" for role, reply in replies if reply))


def user_message(text: str, images: Sequence[str]) -> Message:
    if not images:
        return {"role": "user", "content": text}
    pictures = [{"type": "image_url", "image_url": {"url": url}} for url in images]
    return {"role": "user", "content": [*pictures, {"type": "text", "text": text}]}


def _frame(
    genome: Genome,
    node: int,
    interface: TaskInterface,
    values: Mapping[str, str],
    near: Sequence[Lesson],
    retrieved: Sequence[WorkedExample],
) -> _Frame:
    agent = genome.agents[node]
    constrained = is_constrained(genome, node, interface)
    examples: list[Message] = []
    for example in (*agent.examples, *retrieved):
        output = shown_answer(example.output, interface) if constrained else example.output
        examples += [{"role": "user", "content": example.input}, {"role": "assistant", "content": output}]
    rules = _rules(() if agent.lessons_shown else agent.lessons)
    if not agent.template:
        wanted = answer_format(genome, node, interface)
        system = _paragraphs(genome.coordinator, agent.prompt, rules, wanted, _rules(near))
        return _Frame([{"role": "system", "content": system}, *examples] if system else examples, None, [])
    position, messages = question_position(agent), []
    for at, (message, text) in enumerate(zip(agent.template, template_texts(agent), strict=True)):
        text = fill(text, values)
        if message.content is None:
            # A prompt that asks the question often ends with a cue for the answer, so it stays last.
            parts = (rules, _rules(near), text) if at == position else (text, rules, _rules(near))
            text = _paragraphs(genome.coordinator, *parts)
        messages.append(
            {"role": message.role, "content": text} | ({"name": message.name} if message.name else {})
        )
    if position is None:
        return _Frame(messages + examples, None, [])
    return _Frame(messages[:position] + examples, messages[position], messages[position + 1 :])


def _instructed(messages: list[Message], own: Sequence[Message]) -> list[Message]:
    """A row's system messages join the agent's, since many models take only one, and only at the start."""
    fixed = instructions_of(messages)
    rest = messages[len(fixed) :]
    if not any(message["content"] for message in fixed):
        return [*own, *rest]
    text = _paragraphs(*(content_text(message["content"]) for message in (*fixed, *own)))
    return [fixed[0] | {"content": text}, *rest]


def _rules(lessons: Sequence[Lesson]) -> str:
    return "\n".join(["Rules:", *(f"- {lesson.text}" for lesson in lessons)]) if lessons else ""


def _paragraphs(*parts: str) -> str:
    return "\n\n".join(part for part in parts if part)
