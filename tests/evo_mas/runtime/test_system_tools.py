import json

import pytest

import evo_mas
from tests.support.endpoint import Endpoint
from tests.support.parcels import parcel_task
from tests.support.teams import tool_calls

PROMPTS = {"sorter": "Sort the parcel.", "weigh": "Gives a parcel's weight."}


def weigh(parcel: int):
    return "2 kg"


def with_our_loop(prompts, question, client):
    return client.ask("sorter", question.text(), tools=[weigh])


def with_its_own_loop(prompts, question, client):
    tools = [{"type": "function", "function": {"name": "weigh", "description": prompts["weigh"]}}]
    messages = [
        {"role": "system", "content": prompts["sorter"]},
        {"role": "user", "content": question.text()},
    ]
    while calls := (reply := client.complete("sorter", messages, tools=tools)).get("tool_calls"):
        result = weigh(**json.loads(calls[0]["function"]["arguments"]))
        messages += [reply, {"role": "tool", "tool_call_id": calls[0]["id"], "content": result}]
    return reply["content"]


def model(body):
    if "tools" not in body:
        return "<add>Take care.</add>"
    return "north" if body["messages"][-1]["role"] == "tool" else tool_calls(("weigh", {"parcel": 1}))


@pytest.mark.parametrize("function", [with_our_loop, with_its_own_loop])
def test_a_system_calls_tools_whose_descriptions_get_no_coordinator(function, tmp_path):
    system = evo_mas.System(PROMPTS, function, coordinator="Work together.", not_agents=["weigh"])
    with Endpoint(model) as endpoint:
        brief = {"coordinator_iterations": 1, "executor_iterations": 1}
        task = parcel_task(24, model={"base_url": endpoint.url}, cepo=brief)
        run = evo_mas.run(task, tmp_path, system=system, report=False)
    sent = [body for body in endpoint.bodies if "tools" in body]
    assert all("Work together." in body["messages"][0]["content"] for body in sent)
    assert all(body["tools"][0]["function"]["description"].startswith(PROMPTS["weigh"]) for body in sent)
    (made,) = run.mistakes[run.selected.id][0].trace.step("sorter").tool_calls
    assert (made.name, made.result) == ("weigh", "2 kg")
    assert any("2 kg" in json.dumps(body) for body in endpoint.bodies if "tools" not in body)


def test_a_prompt_that_the_system_lacks_cannot_be_marked():
    with pytest.raises(evo_mas.InputError, match="'scale'"):
        evo_mas.System(PROMPTS, with_our_loop, not_agents=["scale"])
