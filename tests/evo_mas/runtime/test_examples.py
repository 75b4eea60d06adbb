"""The examples with tools, each against a scripted model that is right only if its tools work."""

import base64
import io
import json
import re
import shutil
from pathlib import Path

import pytest
from PIL import Image, ImageColor

import evo_mas
from tests.support.endpoint import Endpoint
from tests.support.teams import tool_calls

EXAMPLES = Path(__file__).parents[3] / "examples"
ACTIONS = {
    False: {"packing": "cancel", "shipped": "return", "delivered": "return"},
    True: {"packing": "track", "shipped": "track"},
}


def support_agent(asked, results):
    if not results:
        return tool_calls(("lookup_order", {"order_id": re.search(r"\d{4}", asked)[0]}))
    return ACTIONS[bool(re.search("Where|waiting", asked))].get(json.loads(results[0])["state"], "escalate")


def hotpotqa(asked, results):
    if len(results) < 2:
        query = (
            re.search(r"by (Writer\d+)", results[0])[1] + " born"
            if results
            else re.search(r"Book\d+", asked)[0]
        )
        return tool_calls(("search_paragraphs", {"query": query}))
    return "Answer: " + re.search(r"Town\d+", results[1])[0]


def long_video(asked, results):
    if isinstance(asked, list):
        frame = Image.open(io.BytesIO(base64.b64decode(asked[0]["image_url"]["url"].partition(",")[2])))
        names = {ImageColor.getrgb(name): name for name in ("red", "green", "blue", "yellow")}
        return names[frame.getpixel((64, 50))]
    topic = re.search(r"discuss (.*)\?", asked)[1]
    if "Request:" in asked:
        return re.search(rf"Clip (\d): .*{topic}", asked)[1]
    if not results:
        return tool_calls(("find_clip", {"request": asked}))
    return results[1] if results[1:] else tool_calls(("look", {"clip": results[0], "query": "The door?"}))


def hotpot_rows():
    return [
        {
            "question": f"Where was the author of Book{n} born?",
            "answer": f"Town{n}",
            "context": [[f"Book{n}", [f"A novel by Writer{n}."]], [f"Writer{n}", [f"Was born in Town{n}."]]],
        }
        for n in range(100, 140)
    ]


@pytest.mark.parametrize("agent", [support_agent, hotpotqa, long_video])
def test_an_example_runs_and_its_baseline_is_right_through_its_tools(agent, tmp_path):
    def script(body):
        if "<current_prompt>" in json.dumps(body):
            return "<add>Take care.</add>"
        turns = {
            role: [m["content"] for m in body["messages"] if m["role"] == role] for role in ("user", "tool")
        }
        if agent is not long_video and "tools" not in body:
            return "No idea."
        return agent(turns["user"][-1], turns["tool"])

    task = shutil.copytree(EXAMPLES / agent.__name__, tmp_path / "example") / "task.toml"
    task.with_name("hotpot.json").write_text(json.dumps(hotpot_rows()))
    with Endpoint(script) as endpoint:
        settings = re.sub(r'base_url = ".*"', f'base_url = "{endpoint.url}"', task.read_text())
        task.write_text(settings if "[search]" in settings else f"{settings}\n[search]\ngenerations = 1\n")
        run = evo_mas.run(task, tmp_path / "run", report=False)
    assert run.record.status == "finished" and run.teams[run.record.baseline].accuracy == 1
