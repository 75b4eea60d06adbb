import json
import random
from pathlib import Path

import pytest

import evo_mas
from evo_mas.config.task import TaskSettings
from evo_mas.config.task_file import load_config
from evo_mas.errors import InputError
from evo_mas.tasks.present import to_question
from evo_mas.tasks.task import load_rows, load_task
from tests.support.endpoint import Endpoint


def turn(role, content, **more):
    return {"role": role, "content": content, **more}


SYSTEM = turn("system", "Name the queue.")
EARLIER = [turn("user", "Hello"), turn("assistant", "How can I help?")]


def asked(n):
    return [SYSTEM, *EARLIER, turn("user", f"My order {n} is late")]


def reply(n):
    return turn("assistant", "ab"[n % 2])


SHAPES = {
    "fine-tuning": lambda n: {"messages": [*asked(n), reply(n) | {"weight": 1}]},
    "bare": lambda n: [*asked(n), reply(n)],
    "eval": lambda n: {"input": asked(n), "ideal": "ab"[n % 2]},
    "eval item": lambda n: {"item": {"input": asked(n), "ideal": ["ab"[n % 2]]}},
    "in a cell": lambda n: {"id": n, "dialog": json.dumps([*asked(n), reply(n)])},
    "log": lambda n: {
        "request": {"model": "m", "messages": asked(n)},
        "response": {"id": f"c{n}", "choices": [{"index": 0, "message": reply(n)}]},
    },
    "log in cells": lambda n: {name: json.dumps(part) for name, part in SHAPES["log"](n).items()},
    "responses log": lambda n: {
        "instructions": SYSTEM["content"],
        "input": asked(n)[1:],
        "output": [{"type": "reasoning"}, turn("assistant", [{"type": "output_text", "text": "ab"[n % 2]}])],
    },
    "from and value": lambda n: {
        "conversations": [
            {
                "from": {"user": "human", "assistant": "gpt"}.get(one["role"], "system"),
                "value": one["content"],
            }
            for one in [*asked(n), reply(n)]
        ]
    },
    "through a tool": lambda n: {
        "messages": [
            *asked(n),
            turn("assistant", None, tool_calls=[{"id": "1"}]),
            turn("tool", "sent", tool_call_id="1"),
            reply(n),
        ]
    },
    "history column": lambda n: {
        "turns": asked(n)[:-1],
        "text": asked(n)[-1]["content"],
        "label": "ab"[n % 2],
    },
}


def all_rows(task):
    return [*task.train, *task.dev, *task.audit]


@pytest.mark.parametrize("shape", SHAPES)
def test_a_chat_gives_its_question_history_answer_and_prompt(tmp_path, shape):
    (data := tmp_path / "rows.jsonl").write_text(
        "".join(json.dumps(SHAPES[shape](n)) + "\n" for n in range(20))
    )
    config = load_config(evo_mas.init(data, tmp_path / "task.toml"))
    task = load_task(config.task, config.folder)
    found = {row.question.text(): (list(row.question.history), row.gold) for row in all_rows(task)}
    assert found == {f"My order {n} is late": (EARLIER, "ab"[n % 2]) for n in range(20)}
    assert (task.prompt, task.prompt_messages, config.task.metric) == (SYSTEM["content"], (SYSTEM,), "label")
    assert load_task(TaskSettings(data=data), Path()).data_hash == task.data_hash


def test_the_users_prompt_replaces_a_shared_system_message(tmp_path):
    (tmp_path / "now.txt").write_text("Be brief.")
    task = load_task(TaskSettings(data=list(map(SHAPES["eval"], range(20))), prompt="now.txt"), tmp_path)
    assert (task.prompt, task.prompt_messages, list(task.dev[0].question.history)) == (
        "Be brief.",
        (),
        EARLIER,
    )


def test_system_messages_that_differ_stay_with_their_rows():
    data = [{"messages": [turn("system", f"Tier {n}"), turn("user", f"q{n}"), reply(n)]} for n in range(20)]
    task = load_task(TaskSettings(data=data), Path())
    assert task.prompt is None and to_question(data[0], task.interface).history
    assert all(
        row.question.history == (turn("system", "Tier " + row.question.text()[1:]),) for row in task.dev
    )


@pytest.mark.parametrize("seed", range(5))
def test_turns_of_one_conversation_stay_in_one_split_though_all_open_alike(seed):
    rng, data = random.Random(seed), []
    for number in range(30):
        turns = list(EARLIER)
        for said in [f"About order {number}", "Yes", "Thanks"][: rng.randint(1, 3)]:
            turns = [*turns, turn("user", said), reply(len(data))]
            data.append({"messages": turns, "n": number})
    rng.shuffle(data)
    task = load_task(TaskSettings(data=data), Path())
    splits = [{row.record["n"] for row in rows} for rows in (task.train, task.dev, task.audit)]
    assert sum(map(len, splits)) == 30 and min(map(len, splits)) > 4
    assert len({row.id for row in all_rows(task)}) == len(data)


def test_a_deployed_team_reads_a_record_as_the_search_did():
    for record in (
        {"input": asked(1), "ideal": "a"},
        {"history": [["Hello", "How can I help?"]], "text": "My order 1 is late", "label": "a"},
    ):
        interface, _, (row,) = load_rows(TaskSettings(data=[record]), Path())
        assert to_question(record, interface) == row.question and list(row.question.history) == EARLIER


def test_text_that_looks_like_a_chat_stays_text_when_it_is_asked():
    interface = load_rows(TaskSettings(data=[SHAPES["eval"](1)]), Path())[0]
    question = to_question({"input": json.dumps(asked(1))}, interface)
    assert (question.text(), question.history) == (json.dumps(asked(1)), ())


def test_a_label_beside_a_finished_chat_is_asked_about():
    data = [{"messages": [*asked(n), turn("assistant", f"Sorry {n}")], "label": n % 2} for n in range(20)]
    with pytest.raises(InputError, match="--input messages --answer label"):
        load_rows(TaskSettings(data=data), Path())
    row = load_rows(TaskSettings(data=data, input="messages", answer="label"), Path())[2][0]
    assert "Sorry 0" in row.question.text() and not row.question.history


def test_the_last_message_may_be_named_by_its_position():
    data = [SHAPES["fine-tuning"](n) for n in range(2)]
    for task in ({"input": "messages"}, {}):
        rows = load_rows(TaskSettings(data=data, answer="messages.-1.content", **task), Path())[2]
        assert [(row.question.text(), row.gold) for row in rows][1] == ("My order 1 is late", "b")


@pytest.mark.parametrize(
    ("last", "message"),
    [(turn("assistant", None, tool_calls=[{"id": "1"}]), "calls a tool"), (turn("user", "Hm"), "no answer")],
)
def test_a_chat_without_a_final_answer_is_reported(last, message):
    data = [*map(SHAPES["fine-tuning"], range(4)), {"messages": [*asked(9), last]}]
    with pytest.raises(InputError, match=f"row 5: .*{message}"):
        load_rows(TaskSettings(data=data), Path())


TICKETS = [{"tier": "ab"[n % 2], "Message": f"t{n}", "text": "x", "label": "xyz"[n % 3]} for n in range(20)]


def with_prompt(folder, name, prompt, **task):
    (folder / name).write_text(prompt if isinstance(prompt, str) else json.dumps(prompt))
    return load_task(TaskSettings(data=TICKETS, prompt=name, **task), folder)


def test_placeholders_decide_the_inputs(tmp_path):
    chat = [turn("system", "The tier is {{ tier }}."), turn("user", "{{message}}")]
    task = with_prompt(tmp_path, "now.json", chat)
    assert (task.interface.fields, list(task.prompt_messages)) == (("tier", "message"), chat)
    assert with_prompt(tmp_path, "now.txt", 'Route {{Message}} as {"a": {"b": 1}}').interface.fields == (
        "Message",
    )


@pytest.mark.parametrize(
    ("name", "prompt", "task", "message"),
    [
        ("a.txt", "Route {{mesage}}", {}, "names no column .* Did you mean 'Message'"),
        ("a.txt", "Route {message}", {}, "single braces"),
        ("a.txt", "Route {{tier}}", {"input": "text"}, "Add it to `input`"),
        ("a.txt", "Route {{text}} {{label}}", {"answer": "label"}, "shown the answer"),
        ("a.json", {"prompt": "Route"}, {}, "list of messages"),
        ("a.json", [{"role": "boss", "content": "Route"}], {}, "message 1"),
    ],
)
def test_a_prompt_that_cannot_be_filled_is_refused(tmp_path, name, prompt, task, message):
    with pytest.raises(InputError, match=message):
        with_prompt(tmp_path, name, prompt, **task)


def test_the_baseline_sends_a_chat_files_own_requests(tmp_path):
    (data := tmp_path / "rows.jsonl").write_text(
        "".join(json.dumps(SHAPES["log"](n)) + "\n" for n in range(20))
    )
    sent = []
    with Endpoint(lambda body: sent.append(body["messages"]) or "a") as endpoint:
        task = evo_mas.init(data, tmp_path / "task.toml", model="mock", base_url=endpoint.url)
        config = load_config(task)
        config = config.model_copy(update={"search": config.search.model_copy(update={"generations": 1})})
        evo_mas.run(config, tmp_path / "run")
    dev = load_task(config.task, config.folder).dev
    assert all(row.record["request"]["messages"] in sent for row in dev)


def test_a_system_message_that_few_rows_have_stays_with_them():
    def row(number):
        system = [{"role": "system", "content": "Answer in French."}] * (number < 2)
        turns = [{"role": "user", "content": f"Why {number}?"}, {"role": "assistant", "content": str(number)}]
        return {"messages": system + turns}

    task = load_task(TaskSettings(data=[row(number) for number in range(20)]), Path())
    assert task.prompt is None
    assert sum(bool(row.question.history) for row in (*task.train, *task.dev, *task.audit)) == 2
