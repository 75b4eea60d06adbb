"""An edit to a user's system or tool is a change: nothing stale is reused, and no call is paid twice."""

from functools import partial, wraps

import pytest

import evo_mas
from evo_mas.runtime.code_version import code_version
from evo_mas.user_code import load_function
from tests.support.endpoint import metered
from tests.support.parcels import Parcels, parcel_task
from tests.support.teams import tool_calls

BRIEF = {"coordinator_iterations": 1, "executor_iterations": 1}
SYSTEM = """import evo_mas
def answer(prompts, question, client):
    said = client.ask("sorter", question.text())
    return {}
system = evo_mas.System({{"sorter": "Sort the parcel."}}, answer)
"""
TOOL = "def look_up(parcel: int):\n    return {}\n"


def baseline_accuracy(run):
    return run.teams[run.record.baseline].accuracy


def repeats(service):
    asked = [str(body["messages"]) for body in service.requests if "<current_prompt>" not in str(body)]
    return len(asked) - len(set(asked))


def test_an_edited_system_is_run_again_on_its_stored_calls(tmp_path):
    file, service = tmp_path / "mine.py", Parcels()
    task = parcel_task(36, cepo=BRIEF | {"system": f"{file}:system"})

    def run(returned):
        file.write_text(SYSTEM.format(returned))
        return evo_mas.run(task, tmp_path / "run", transport=service, report=False)

    assert baseline_accuracy(run("'nowhere'")) == 0
    mended = run("said")
    assert mended.stages[-1].changes == "the system's code" and baseline_accuracy(mended) > 0
    assert mended.audit.look == 2 and not repeats(service)
    assert len(run("said").stages) == 2


@pytest.mark.parametrize("mode", ["coevolve", "cepo"])
def test_an_edited_tool_is_called_again(mode, tmp_path):
    def model(body):
        if "tools" not in body:
            return "<add>Take care.</add>"
        last = body["messages"][-1]
        return last["content"] if last["role"] == "tool" else tool_calls(("look_up", {"parcel": 1}))

    async def transport(body):
        service.requests.append(body)
        reply = model(body)
        return metered(body, reply) if isinstance(reply, str) else reply

    file, service = tmp_path / "tools.py", Parcels()
    search = {"mode": mode, "generations": 0, "without": ["no_call"]}
    task = parcel_task(36, task={"tools": [f"{file}:look_up"]}, search=search, cepo=BRIEF)

    def run(returned):
        file.write_text(TOOL.format(returned))
        return evo_mas.run(task, tmp_path / "run", transport=transport, report=False)

    assert baseline_accuracy(run("'nowhere'")) == 0
    before = len(service.requests)
    mended = run("'north'")
    assert mended.stages[-1].changes == "the tools' code" and baseline_accuracy(mended) > 0
    assert service.requests[before]["messages"][-1]["content"] == "north"  # the call before it was stored
    assert len(run("'north'").stages) == 2


@pytest.mark.parametrize(
    "wrap",
    [lambda f: f, partial, lambda f: wraps(f)(lambda *args: f(*args))],
    ids=["plain", "partial", "wraps"],
)
def test_an_edit_is_seen_behind_a_wrapper(wrap, tmp_path):
    def version(returned):
        (tmp_path / "tools.py").write_text(TOOL.format(returned))
        return code_version(wrap(load_function("tools.py:look_up", tmp_path)))

    assert version(1) == version(1) != version(22)
