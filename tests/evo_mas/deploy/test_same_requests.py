"""What is deployed must send what was measured."""

import asyncio
import json
import zlib
from dataclasses import replace

import openai
import pandas
import pytest

import evo_mas
from genomes.genome import Agent, Condition, Genome
from genomes.template import templated_agent
from tests.support.endpoint import completion
from tests.support.exports import CASCADE, LESSONS, NEAREST, TOOLS
from tests.support.teams import LABELS, PANEL, evo_mas_command, labelled, save_rows, save_team, served

TURNS = [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "How can I help?"}]
VOTERS = [Agent("guesser", f"Guess {number}.") for number in range(5)]
TEMPLATE = [
    {"role": "system", "content": "Route it."},
    {"role": "user", "content": "Ticket: {{text}}\nQueue:"},
]
TEAMS = {
    "panel": PANEL,
    "retrieval": Genome.build([Agent("router", "Route it.", lessons=LESSONS, lessons_shown=1, retrieve=2)]),
    "no call": NEAREST,
    "cascade": Genome.build(
        [CASCADE.agents[0], replace(CASCADE.agents[1], condition=Condition(1.0))], CASCADE.edges
    ),
    "referee": Genome.build([*VOTERS[:2], Agent("referee", condition=Condition())], [(0, 2), (1, 2)]),
    "early vote": Genome.build(
        [*VOTERS, Agent("vote", vote=True, stops_early=True)], [(n, 5) for n in range(5)]
    ),
    "template": Genome.build([templated_agent("router", TEMPLATE)]),
    "tools": Genome.build([Agent("router", "Route it.", tools=("look_up",))]),
}


def fingerprinted(body):
    """A reply that differs with any detail of the request, so a difference reaches every later agent."""
    mark = zlib.crc32(json.dumps(body["messages"], sort_keys=True).encode())
    if body.get("tools") and body["messages"][-1]["role"] != "tool":
        function = {"name": "look_up", "arguments": json.dumps({"order": str(mark)})}
        call = {"id": "call-1", "type": "function", "function": function}
        return completion(None, finish="tool_calls", tool_calls=[call])
    if schema := body.get("response_format", {}).get("json_schema"):
        return json.dumps(dict.fromkeys(schema["schema"]["properties"], LABELS[mark % 2]))
    return f"{mark}\nAnswer: {LABELS[mark % 2]}"


async def through_server(export, messages, **options):
    async with served(export, **options) as url, openai.AsyncOpenAI(base_url=url, api_key="none") as client:
        return (await client.chat.completions.create(model="baseline", messages=messages)).evo_mas["answer"]


@pytest.mark.parametrize(
    ("name", "mode"), [*((name, "coevolve") for name in TEAMS), ("panel", "cepo"), ("history", "coevolve")]
)
def test_search_and_every_way_to_deploy_send_identical_requests(tmp_path, endpoint, name, mode):
    endpoint.script = fingerprinted
    genome, turns = TEAMS.get(name, PANEL), TURNS if name == "history" else []
    rows = [row | {"turns": json.dumps(turns)} for row in labelled(10)]
    (tmp_path / "tools.py").write_text(TOOLS)
    tools = [f"{tmp_path}/tools.py:look_up"] if genome.tools else []
    settings = {"temperature": 0.25, "max_tokens": 40, "extra_body": {"top_p": 0.5}}
    task = {
        "task": {"description": "Route.", "data": rows, "input": "text", "answer": "label", "metric": "label"}
        | {"tools": tools, "history": "turns" if turns else None},
        "model": {"name": "small", "base_url": endpoint.url, **settings},
        "search": {
            "start": [str(save_team(tmp_path / "start.json", genome))],
            "generations": 0,
            "mode": mode,
        },
        "cepo": {"coordinator": False},
    }
    run = evo_mas.run(task, tmp_path / "run", report=False)
    export = evo_mas.export(run, tmp_path / "export").folder
    path = export / "baseline.json"
    team = evo_mas.load(path, tools=tools)
    assert team.genome == genome

    def taken():
        bodies = [json.dumps(body, sort_keys=True) for body in endpoint.bodies]
        endpoint.requests.clear()
        return sorted(bodies)

    searched, measured = taken(), run.rows("baseline", "dev")[0]
    row = next(row for row in rows if row["text"] in measured.input)
    text, data = row["text"], save_rows(tmp_path / "one.csv", [row])
    assert team.ask(text, history=turns).answer == measured.answer
    expected = taken()
    assert bool(expected) == bool(genome.callers)
    assert all(searched.count(body) >= expected.count(body) for body in expected)

    def batch():
        out = evo_mas.ask_file(path, data, tmp_path / "out.jsonl", tools=tools).out
        return json.loads(out.read_text())["answer"]

    messages = [*turns, {"role": "user", "content": text}]
    ways = {
        "fields": lambda: team.ask(row).answer,
        "frame": lambda: team.batch(pandas.DataFrame([row]))[0].answer,
        "run": lambda: evo_mas.load(run, "baseline", task=task).ask(row).answer,
        "batch": batch,
        "eval": lambda: evo_mas.eval(path, task, data=[row]).rows()[0].answer,
        "server": lambda: asyncio.run(through_server(export, messages, tools=tools)),
        "graph": lambda: team.to_langgraph().invoke({"input": text, "history": turns})["answer"],
    }
    if name in ("cascade", "tools"):
        flags = [f"--tool={tool}" for tool in tools]
        ways["ask"] = lambda: evo_mas_command("ask", path, text, *flags).stdout.strip()
    for way, answer in ways.items():
        assert (answer(), taken()) == (measured.answer, expected), way


@pytest.mark.parametrize("shared", [True, False], ids=["one system message", "one for each row"])
def test_a_chat_file_is_asked_as_it_was_searched(tmp_path, endpoint, shared):
    call = {"id": "call-1", "type": "function", "function": {"name": "greet", "arguments": "{}"}}
    used_a_tool = [
        TURNS[0],
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "content": "Zoe", "tool_call_id": "call-1"},
        TURNS[1],
    ]
    chats = [
        [
            {"role": "system", "content": "Route it." if shared else f"You work for shop {number}."},
            {"role": "user", "content": f"I am customer {number}."},
            *used_a_tool,
            {"role": "user", "content": row["text"]},
            {"role": "assistant", "content": row["label"]},
        ]
        for number, row in enumerate(labelled(10))
    ]
    (data := tmp_path / "chats.jsonl").write_text("\n".join(json.dumps({"messages": chat}) for chat in chats))
    task = {
        "task": {"description": "Route.", "data": str(data), "metric": "label"},
        "model": {"name": "small", "base_url": endpoint.url, "max_tokens": 40},
        "search": {"generations": 0, "without": ["constrained_answers"]},
    }
    run = evo_mas.run(task, tmp_path / "run", report=False)
    export, measured = evo_mas.export(run, tmp_path / "export").folder, run.rows("baseline", "dev")[0]
    chat = next(chat for chat in chats if chat[-2]["content"] in measured.input)
    searched = [body["messages"] for body in endpoint.bodies]
    endpoint.requests.clear()

    data.write_text(json.dumps({"messages": chat[:-1]}))
    evo_mas.ask_file(export / "baseline.json", data, tmp_path / "out.jsonl")
    evo_mas.ask(export / "baseline.json", {"messages": chat[:-1]})
    asyncio.run(through_server(export, chat[:-1]))
    sent = [body["messages"] for body in endpoint.bodies]
    assert sent == [sent[0]] * 3 and sent[0] in searched
    assert sent[0][1:] == chat[1:-1] and chat[0]["content"] in sent[0][0]["content"]
    if shared:
        assert json.loads((export / "messages/baseline.json").read_text()) == sent[0][:1] == chat[:1]
