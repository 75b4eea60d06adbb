import asyncio
import subprocess
import sys
import tempfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evo_mas.config.models import OPTIMIZER, BudgetSettings, ModelSettings
from evo_mas.database import open_database
from evo_mas.errors import BudgetSpent, InputError
from evo_mas.models.call import Reply
from evo_mas.models.call_store import CallStore
from evo_mas.models.gateway import Gateway
from evo_mas.usage import Usage
from tests.support.calling import call_all, model_at, question, questions, stored_gateway, until
from tests.support.endpoint import STALL, Endpoint, completion, last_message

MODELS = {"m": ModelSettings(name="m", max_tokens=100, prices={"input": 1, "output": 4})}


async def cheap(body):
    await asyncio.sleep(0)
    return completion("ok")


@settings(derandomize=True, max_examples=30, deadline=None)
@given(
    cap=st.sampled_from([{"tokens": 1500}, {"calls": 7}, {"usd": 0.003}]),
    calls=st.lists(st.tuples(st.text(max_size=200), st.booleans()), min_size=1, max_size=30),
)
def test_the_cap_holds_across_resumes_against_the_dearest_honest_service(cap, calls):
    billed = Usage()
    lose = [lost for _, lost in calls]

    async def dearest(body):
        nonlocal billed
        prompt = sum(len(message["content"].encode()) + 4 for message in body["messages"])
        billed += Usage(1, prompt + body["max_tokens"], MODELS["m"].usd(prompt, body["max_tokens"]))
        await asyncio.sleep(0)
        if lose and lose.pop():
            return "broken"
        return completion("ok", prompt_tokens=prompt, completion_tokens=body["max_tokens"])

    with tempfile.TemporaryDirectory() as folder:
        for sitting in "ab":
            requests = [question(text, sample=sitting) for text, _ in calls]
            _, gateway = call_all(folder, MODELS, requests, budget=BudgetSettings(**cap), transport=dearest)
    ((unit, limit),) = cap.items()
    assert getattr(billed, unit) - 1e-12 <= getattr(gateway.spent, unit) <= limit


def test_a_call_waits_for_reservations_to_clear_instead_of_failing(tmp_path):
    # Room for two reservations at a time, and for twenty calls at what they really cost.
    budget = BudgetSettings(tokens=500)
    replies, gateway = call_all(tmp_path, MODELS, questions(20), budget=budget, transport=cheap)
    assert all(isinstance(reply, Reply) for reply in replies) and gateway.spent.tokens == 300


def test_a_spent_budget_still_serves_stored_replies_and_can_be_raised(tmp_path):
    for cap in (3, 3, 5):
        results, _ = call_all(
            tmp_path, MODELS, questions(6), budget=BudgetSettings(calls=cap), transport=cheap
        )
        assert [type(result) for result in results] == [Reply] * cap + [BudgetSpent] * (6 - cap)


@pytest.mark.parametrize(
    ("setting", "held", "reset"), [("hold_back", Usage(calls=2), Usage()), ("hold_back_seconds", 600, 0)]
)
def test_what_is_held_back_opens_when_reset(tmp_path, setting, held, reset):
    async def main():
        budget = BudgetSettings(calls=2, minutes=10)
        async with stored_gateway(tmp_path, MODELS, budget=budget, transport=cheap) as gateway:
            setattr(gateway, setting, held)
            with pytest.raises(BudgetSpent):
                await gateway.call(question())
            setattr(gateway, setting, reset)
            return await gateway.call(question())

    assert asyncio.run(main()).text == "ok"


def test_time_counts_across_resumes(tmp_path):
    call_all(tmp_path, MODELS, [question()], transport=cheap)
    with open_database(tmp_path, write=True) as database:
        database.connection.execute("UPDATE spend SET seconds = 3600")
    for _ in range(2):
        (result,), _ = call_all(
            tmp_path, MODELS, questions(1), budget=BudgetSettings(minutes=60), transport=cheap
        )
        assert isinstance(result, BudgetSpent) and "minutes" in str(result)


def test_a_money_cap_needs_prices_for_every_model_that_can_cost_money():
    with pytest.raises(InputError, match="prices for big"):
        Gateway(MODELS | {OPTIMIZER: ModelSettings(name="big")}, budget=BudgetSettings(usd=1))


KILLED = """
import sys
from evo_mas.config.models import ModelSettings
from tests.support.calling import call_all, questions
model = ModelSettings(name="m", base_url=sys.argv[2], concurrency=3, max_tokens=1000)
call_all(sys.argv[1], {"m": model}, questions(10))
"""


def test_calls_in_flight_at_a_kill_are_charged_and_only_they_are_paid_twice(tmp_path):
    def spent():
        with open_database(tmp_path, write=False) as database:
            return CallStore(database).spent()

    with Endpoint(lambda body: "ok" if int(last_message(body)) < 5 else STALL) as endpoint:
        with subprocess.Popen([sys.executable, "-c", KILLED, tmp_path, endpoint.url]) as process:
            try:
                asyncio.run(until(lambda: len(endpoint.requests) == 8))
                assert spent().calls == 5
            finally:
                process.kill()
        assert spent().calls == 8 and spent().tokens > 3000
        endpoint.script = lambda body: "ok"
        call_all(tmp_path, model_at(endpoint, max_tokens=1000), questions(10))
    assert len(endpoint.requests) == spent().calls == 13
