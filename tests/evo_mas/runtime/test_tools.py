import asyncio
import json
import sys
import threading
from dataclasses import replace
from typing import Literal

import pytest

from evo_mas.config.task import McpServer
from evo_mas.database import open_database
from evo_mas.errors import InputError, Paused
from evo_mas.models.call import Reply
from evo_mas.runtime.team import Team
from evo_mas.runtime.tools.loop import MOST_ROUNDS
from evo_mas.runtime.tools.toolbox import LONGEST_RESULT, Toolbox
from evo_mas.tasks.rows import Question
from genomes.genome import Agent, Genome
from genomes.interface import ToolSpec
from tests.support.teams import INTERFACE, tool_calls

SERVER = '''
import os, time
from mcp.server import MCPServer

server = MCPServer("shop")

@server.tool()
def lookup(order: int) -> str:
    """The state of an order."""
    if order == 0:
        os._exit(1)
    return f"{12 // (order - 1)} {os.environ.get('SHOP_TOKEN')} {os.environ.get('OTHER_TOKEN')}"

server.run()
'''


def lookup(order: str, detail: Literal["short", "full"] = "short"):
    """The state of an order.

    Args:
        order (str): Its number,
            as printed.
    """
    return {"order": order, "state": "envoyé"}


def run(box, *calls, rounds=1, names=None, interface=INTERFACE):
    """A model makes these calls in each of `rounds` replies, and then answers."""
    requests = []

    async def call(request):
        requests.append(request)
        if len(requests) > rounds:
            return Reply("delivery", 10, 2)
        message = tool_calls(*calls, reasoning_content="kept")["choices"][0]["message"]
        return Reply("", 10, 2, key=bytes([len(requests)]), message=message)

    genome = Genome.build([Agent("clerk", tools=names or tuple(spec.name for spec in box.specs))])
    return asyncio.run(Team(genome, interface, tools=box).run(Question({"text": "Order 7?"}), call)), requests


def results(trace):
    return [made.result for made in trace.steps[0].tool_calls]


def test_a_function_s_schema_comes_from_its_signature_and_docstring():
    properties = {
        "order": {"type": "string", "description": "Its number, as printed."},
        "detail": {"type": "string", "enum": ["short", "full"], "default": "short"},
    }
    parameters = {"type": "object", "properties": properties, "required": ["order"]}
    assert Toolbox([lookup]).specs == (ToolSpec("lookup", "The state of an order.", parameters),)


@pytest.mark.parametrize(
    "section",
    [":param int a: The first.\n:returns: It.", "Parameters\n----------\na : int\n    The first.\nb : int"],
)
def test_sphinx_and_numpy_docstrings_are_read_too(section):
    def add(a: int): ...

    add.__doc__ = f"Adds.\n\n{section}"
    (spec,) = Toolbox([add]).specs
    assert (spec.description, spec.parameters["properties"]["a"]["description"]) == ("Adds.", "The first.")


def test_the_model_gets_its_own_message_back_with_the_results_and_all_calls_are_counted():
    trace, (_, second) = run(Toolbox([lookup]), ("lookup", {"order": 7}))
    assert second.messages[-2]["reasoning_content"] == "kept"
    result = '{"order": "7", "state": "envoyé"}'
    assert second.messages[-1] == {"role": "tool", "tool_call_id": "call_0", "content": result}
    assert (trace.reply, trace.calls, trace.tokens, results(trace)) == ("delivery", 2, 24, [result])


def test_whatever_goes_wrong_in_a_call_is_told_to_the_model():
    release = threading.Event()

    def raises():
        raise LookupError("no such order")

    def hangs():
        release.wait()

    async def exits():
        sys.exit()

    def floods():
        return "\ud800" * 10 * LONGEST_RESULT

    def hidden():
        raise AssertionError

    names = ("raises", "hangs", "exits", "floods", "lookup")
    box = Toolbox([raises, hangs, exits, floods, lookup, hidden], timeout=1)
    trace, _ = run(box, *((name, {}) for name in (*names, "hidden")), ("lookup", [7]), names=names)
    release.set()
    expected = [
        "no such order",
        "no result within",
        "exited",
        "cut]",
        "order: Missing",
        "tools are",
        "JSON object",
    ]
    assert all(part in result for part, result in zip(expected, results(trace), strict=True))
    assert trace.reply == "delivery" and len(results(trace)[3].encode()) < 2 * LONGEST_RESULT


def test_the_loop_is_bounded():
    trace, requests = run(Toolbox([lookup]), ("lookup", {"order": "7"}), rounds=99)
    assert len(requests) == MOST_ROUNDS + 1 and requests[-1].options == {"tool_choice": "none"}
    assert (trace.reply, trace.failure) == ("", "too many tool calls")


def test_an_outage_pauses_and_only_calls_that_finished_are_not_repeated(tmp_path):
    made = []

    def count():
        made.append(len(made))
        if len(made) == 2:
            raise ConnectionRefusedError("secret")
        return made[-1]

    def sitting():
        with open_database(tmp_path, write=True) as database, Toolbox([count]) as box:
            box.store_in(database)
            return results(run(box, ("count", {}), rounds=2)[0])

    with pytest.raises(Paused, match=r"the tool count calls is failing \(ConnectionRefusedError\)"):
        sitting()
    assert sitting() == sitting() == ["0", "2"] and len(made) == 3


def test_a_tool_is_offered_as_it_was_measured_and_must_be_bound():
    interface = replace(INTERFACE, tools=(ToolSpec("lookup", "As measured."),))
    _, (request,) = run(Toolbox([lookup]), rounds=0, interface=interface)
    assert request.tools == (
        {"type": "function", "function": {"name": "lookup", "description": "As measured."}},
    )
    with pytest.raises(InputError, match="'refund', which is not bound"):
        run(Toolbox([lookup]), names=("refund",))


def test_a_function_that_cannot_be_a_tool_is_named():
    def opaque(lock: threading.Event): ...

    def positional(*values): ...

    mistakes = {
        "two tools": [lookup, lookup],
        "JSON": [opaque],
        "by name": [positional],
        "a name": [lambda: 1],
    }
    for cause, sources in mistakes.items():
        with pytest.raises(InputError, match=cause):
            Toolbox(sources)


def test_a_real_mcp_server_answers_fails_and_stops(tmp_path, monkeypatch):
    pytest.importorskip("mcp")
    monkeypatch.setenv("SHOP_TOKEN", "given")
    monkeypatch.setenv("OTHER_TOKEN", "withheld")
    (tmp_path / "server.py").write_text(SERVER)
    with Toolbox([McpServer(mcp=(sys.executable, "server.py"), env=("SHOP_TOKEN",))], tmp_path) as box:
        trace, requests = run(box, ("lookup", {"order": 4}), ("lookup", {"order": 1}))
        assert "The state of an order." in json.dumps(requests[0].tools)
        assert [made.failed for made in trace.steps[0].tool_calls] == [False, True]
        assert results(trace)[0] == "4 given None"
        for order in (0, 4):
            with pytest.raises(Paused, match="MCP server of lookup has stopped"):
                run(box, ("lookup", {"order": order}))


@pytest.mark.parametrize(
    ("command", "cause"),
    [((sys.executable, "-c", "import absent_module"), "absent_module"), (("./absent",), "No such file")],
)
def test_a_server_that_does_not_start_says_why(command, cause, tmp_path):
    pytest.importorskip("mcp")
    with pytest.raises(InputError, match=f"did not start.*{cause}"):
        Toolbox([McpServer(mcp=command)], tmp_path)
