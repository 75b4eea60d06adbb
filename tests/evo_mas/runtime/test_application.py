"""From a user's own prompt, conversations and tools to a deployed team, over loopback HTTP."""

import asyncio
import json
import random
import signal
import subprocess

import openai
import pytest

import evo_mas
from evo_mas.runtime.messages import as_template
from tests.support.endpoint import Endpoint, completion
from tests.support.parcels import Parcels, parcel_task, respond, sort
from tests.support.teams import command, labelled, route, served, tool_calls

ROWS = [row | {"plan": f"plan {{{{text}}}} é {n % 3}"} for n, row in enumerate(labelled(24))]
EARLIER = [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "How can I help?"}]
SYSTEM = {"role": "system", "content": "Say billing or delivery."}
SHOT = [{"role": "user", "content": "Ticket: a late box"}, {"role": "assistant", "content": "delivery"}]
TOOLS = '''
import os, pathlib, signal

def subject(text: str) -> str:
    """What a message is about."""
    log = pathlib.Path(__file__).with_name("calls.log")
    with log.open("a") as stream:
        print(text, file=stream)
    if text == os.environ.get("FATAL"):
        os.kill(os.getpid(), signal.SIGKILL)
    return text.lower()
'''
PARAMETERS = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}
SPEC = {"name": "subject", "description": "What a message is about.", "parameters": PARAMETERS}
# For each application: its prompt file, its further settings, and the messages that it sends for a row.
APPLICATIONS = {
    "template": (
        {"prompt.txt": "On {{plan}}:\n{{ text }}\nTeam:"},
        "",
        lambda row: [{"role": "user", "content": f"On {row['plan']}:\n{row['text']}\nTeam:"}],
    ),
    "chat": (
        {"prompt.json": json.dumps([SYSTEM, *SHOT, {"role": "user", "content": "Ticket: {{text}}"}])},
        'history = "turns"',
        lambda row: [SYSTEM, *SHOT, *EARLIER, {"role": "user", "content": f"Ticket: {row['text']}"}],
    ),
    "tools": (
        {"prompt.txt": SYSTEM["content"]},
        'input = "text"\ntools = ["tools.py:subject"]',
        lambda row: [SYSTEM, {"role": "user", "content": row["text"]}],
    ),
}

# What follows the model's address in the task file, and the same as arguments of a plain script.
SETTINGS = {
    "defaults": ("", {}),
    "budgeted": (
        "temperature = 0.5\nmax_tokens = 40\nextra_body = { top_k = 5 }\n[budget]\ntokens = 500_000",
        {"temperature": 0.5, "max_tokens": 40, "extra_body": {"top_k": 5}},
    ),
}


def model(body):
    """Given a tool, it calls it twice, one round after the other."""
    if "<current_prompt>" in json.dumps(body):
        return "<add>Read with care.</add>"
    rounds = sum(message["role"] == "tool" for message in body["messages"])
    if "tools" in body and rounds < 2:
        return tool_calls(("subject", {"text": f"{body['messages'][-1]['content']}!"}))
    return route(body)


def save(folder, url, application, more_settings=""):
    files, settings, _ = APPLICATIONS[application]
    rows = [row | {"turns": EARLIER} for row in ROWS] if "history" in settings else ROWS
    task = (
        f'[task]\ndescription = "Route."\ndata = "rows.jsonl"\nanswer = "label"\nmetric = "label"\n'
        f'prompt = "{next(iter(files))}"\n{settings}\nsplit = {{ train = 8, dev = 8, audit = 8 }}\n'
        f'[model]\nname = "m"\nbase_url = "{url}"\n{more_settings}\n[search]\ngenerations = 0\n'
    )
    folder.mkdir(exist_ok=True)
    more = {"task.toml": task, "tools.py": TOOLS, "rows.jsonl": "\n".join(map(json.dumps, rows))}
    for name, text in (files | more).items():
        (folder / name).write_text(text)
    return folder / "task.toml", rows


def plain_script(url, messages, **options):
    with openai.OpenAI(base_url=url, api_key="unused") as client:
        while True:
            # Raw, since the SDK's own objects put a message's keys in another order.
            response = client.chat.completions.with_raw_response.create(
                model="m", messages=messages, **options
            )
            reply = json.loads(response.text)["choices"][0]["message"]
            if "tool_calls" not in reply:
                return
            (call,) = reply["tool_calls"]
            result = json.loads(call["function"]["arguments"])["text"].lower()
            messages = [*messages, reply, {"role": "tool", "tool_call_id": call["id"], "content": result}]


@pytest.mark.parametrize("settings", SETTINGS)
@pytest.mark.parametrize("application", APPLICATIONS)
def test_the_baseline_sends_the_bytes_of_a_plain_script_wherever_it_runs(application, settings, tmp_path):
    async def through_server():
        content = row["text"] if len(team.file.interface.fields) == 1 else json.dumps(row)
        async with (
            served(path, task=task) as url,
            openai.AsyncOpenAI(base_url=url, api_key="unused") as client,
        ):
            messages = [*row.get("turns", ()), {"role": "user", "content": content}]
            await client.chat.completions.create(model="baseline", messages=messages)

    def taken():
        bodies = [request.raw for request in endpoint.requests]
        endpoint.requests.clear()
        return bodies

    with Endpoint(model) as endpoint:
        in_task, options = SETTINGS[settings]
        task, rows = save(tmp_path, endpoint.url, application, in_task)
        run = evo_mas.run(task, tmp_path / "run", report=False)
        searched, path = taken(), evo_mas.export(run, tmp_path / "export").folder / "baseline.json"
        tools = {"tools": [{"type": "function", "function": SPEC}]} if application == "tools" else {}
        for row in rows:
            plain_script(endpoint.url, APPLICATIONS[application][2](row), **tools, **options)
            if set(expected := taken()) <= set(searched):
                break
        else:
            pytest.fail(f"{expected} are not among {searched}")
        with evo_mas.load(path, task=task) as team:
            ways = {
                "library": lambda: team.ask(row),
                "eval": lambda: evo_mas.eval(path, task, data=[row]),
                "server": lambda: asyncio.run(through_server()),
                "graph": lambda: team.to_langgraph().invoke({"input": row}),
            }
            for name, way in ways.items():
                way()
                assert taken() == expected, name


def test_a_kill_in_a_tool_loop_resumes_to_the_same_result_and_repeats_no_finished_call(tmp_path, monkeypatch):
    def calls(name):
        return (tmp_path / name / "calls.log").read_text().splitlines()

    with Endpoint(model) as endpoint:
        (whole, _), (broken, _) = (
            save(tmp_path / name, endpoint.url, "tools") for name in ("whole", "broken")
        )
        unbroken = evo_mas.run(whole, tmp_path / "whole/run", report=False)
        fatal = next(text for text in calls("whole") if text.endswith("!!"))
        with monkeypatch.context() as patch:
            patch.setenv("FATAL", fatal)
            killed = subprocess.run(
                command("run", broken, "--out", tmp_path / "broken/run"), capture_output=True
            )
        assert killed.returncode == -signal.SIGKILL
        before = calls("broken")
        resumed = evo_mas.run(broken, tmp_path / "broken/run", report=False)
    first_round = fatal.capitalize()[:-1]
    assert first_round in before and calls("broken").count(first_round) == calls("whole").count(first_round)
    assert set(calls("broken")) == set(calls("whole"))
    results = [
        {key: (team.accuracy, team.tokens) for key, team in run.teams.items()} for run in (resumed, unbroken)
    ]
    assert results[0] == results[1] and resumed.selected.id == unbroken.selected.id


@pytest.mark.parametrize("seed", range(3))
def test_of_five_tools_the_selected_team_keeps_the_one_that_it_needs(seed, tmp_path):
    """Simulated: only the ledger knows a ticket's label, and every tool offered costs tokens."""
    rng = random.Random(seed)
    labels = {f"ticket {n}": rng.choice(["billing", "delivery"]) for n in range(90)}

    def tool(name):
        def function(ticket: str):
            return labels[ticket] if name == "ledger" else "nothing"

        function.__name__ = name
        return function

    async def transport(body):
        last, offered = body["messages"][-1], json.dumps(body.get("tools", []))
        if last["role"] != "tool" and "ledger" in offered:
            reply = tool_calls(("ledger", {"ticket": last["content"].partition("\n")[0]}))
        else:
            reply = completion(last["content"] if last["role"] == "tool" else "billing")
        tokens = len(json.dumps(body)) // 4
        return reply | {
            "usage": {"prompt_tokens": tokens, "completion_tokens": 5, "total_tokens": tokens + 5}
        }

    task = {
        "description": "Route a ticket.",
        "data": [{"text": text, "label": label} for text, label in labels.items()],
        "tools": [tool(name) for name in ("weather", "calendar", "ledger", "atlas", "glossary")],
    }
    config = parcel_task(90, task=task, search={"mode": "coevolve", "seed": seed}, budget={"calls": 1500})
    assert evo_mas.run(config, tmp_path, transport=transport, report=False).selected.team.tools == ("ledger",)


@pytest.mark.parametrize("mode", ["coevolve", "cepo"])
def test_a_search_improves_a_template_and_keeps_its_placeholder(mode, tmp_path):
    (tmp_path / "prompt.txt").write_text("Name the bin.\nParcel: {{text}}\nBin:")

    def script(body):
        text = "\n".join(message["content"] for message in body["messages"])
        return respond(body) if "<current_prompt>" in text else sort(text, body["messages"][-1]["content"])

    search = {
        "mode": mode,
        "generations": 3,
        "max_agents": 1,
        "without": ["retrieval", "no_call", "constrained_answers"],
    }
    config = parcel_task(task={"prompt": str(tmp_path / "prompt.txt")}, search=search, budget={"calls": 1500})
    run = evo_mas.run(config, tmp_path / "run", transport=(service := Parcels(script)), report=False)
    assert run.selected.accuracy > run.teams[run.record.baseline].accuracy
    assert "{{text}}" in json.dumps(as_template(run.selected.team, run.record.interface))
    asked = [text for text in map(json.dumps, service.requests) if "<current_prompt>" not in text]
    assert not any("{{text}}" in text for text in asked)
