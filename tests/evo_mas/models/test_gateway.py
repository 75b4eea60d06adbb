import asyncio
from dataclasses import replace

import pytest

from evo_mas.config.models import JUDGE, OPTIMIZER
from evo_mas.database import open_database
from evo_mas.errors import InputError
from evo_mas.models import in_flight
from evo_mas.models.call import Request
from evo_mas.models.call_store import CallStore
from evo_mas.models.gateway import Gateway
from tests.support.calling import call_all, model_at, question, questions, stored_gateway, until
from tests.support.endpoint import STALL, Endpoint


def test_identical_calls_are_paid_once_and_report_the_same_usage_at_another_address(tmp_path):
    with Endpoint() as first, Endpoint() as second:
        fresh, _ = call_all(tmp_path, model_at(first), [question(), question(purpose="audit")])
        stored, gateway = call_all(tmp_path, model_at(second), [question()])
    assert fresh[0] == fresh[1] == stored[0] and stored[0].prompt_tokens > 0
    assert (len(first.requests), len(second.requests), gateway.spent.calls) == (1, 0, 1)


def test_whatever_shapes_a_reply_is_part_of_its_key(tmp_path):
    variants = [{}, {"sample": "twin"}, {"temperature": 0.5}, {"max_tokens": 9}, {"text": "other"}]
    with Endpoint() as endpoint:
        call_all(tmp_path, model_at(endpoint), [question(**variant) for variant in variants])
        call_all(tmp_path, model_at(endpoint, extra_body={"top_p": 0.5}), [question()])
        call_all(tmp_path, {"n": model_at(endpoint)["m"].model_copy(update={"name": "n"})}, [question()])
    assert len(endpoint.requests) == 7


def test_roles_on_one_service_share_its_slots_and_keep_their_own_books(tmp_path):
    async def script(body):
        await until(lambda: endpoint.most_active >= 3)
        await asyncio.sleep(0.01)
        return "ok"

    roles = ["", OPTIMIZER, JUDGE]
    requests = [
        question(number, roles[number % 3], purpose=roles[number % 3] or "search") for number in range(12)
    ]
    with Endpoint(script) as endpoint:
        model = model_at(endpoint, concurrency=3)["m"]
        call_all(tmp_path, {"m": model, OPTIMIZER: model, JUDGE: model}, requests)
    assert endpoint.most_active == 3
    with open_database(tmp_path, write=False) as database:
        books = CallStore(database).spend_by_purpose()
    assert {purpose: usage.calls for purpose, usage in books.items()} == {"search": 4, OPTIMIZER: 4, JUDGE: 4}


def test_a_reply_is_committed_before_it_is_used_and_before_its_slot_is_reused(tmp_path):
    def committed():
        with open_database(tmp_path, write=False) as database:
            return database.connection.execute("SELECT count(*) FROM calls").fetchone()[0]

    async def main():
        async with stored_gateway(tmp_path, model_at(endpoint, concurrency=1)) as gateway:

            async def use(request):
                return int((await gateway.call(request)).text), committed()

            return await asyncio.gather(*map(use, questions(4)))

    with Endpoint(lambda body: str(committed())) as endpoint:
        assert asyncio.run(main()) == [(0, 1), (1, 2), (2, 3), (3, 4)]


def test_stopping_keeps_calls_on_the_wire_and_sends_no_others(tmp_path):
    stopping = []

    async def script(body):
        await until(lambda: stopping)
        return "kept"

    async def main():
        async with stored_gateway(tmp_path, model_at(endpoint, concurrency=2)) as gateway:
            callers = [asyncio.create_task(gateway.call(request)) for request in questions(10)]
            await until(lambda: endpoint.active == 2)
            for caller in callers:
                caller.cancel()
            await asyncio.wait(callers)
            stopping.append(True)

    with Endpoint(script) as endpoint:
        asyncio.run(main())
        replies, gateway = call_all(tmp_path, model_at(endpoint), questions(2))
    assert [reply.text for reply in replies] == ["kept"] * 2
    assert len(endpoint.requests) == gateway.spent.calls == 2


def test_a_call_that_outlasts_the_stop_is_charged(tmp_path, monkeypatch):
    monkeypatch.setattr(in_flight, "DRAIN_SECONDS", 0.01)

    async def main():
        async with stored_gateway(tmp_path, model_at(endpoint, max_tokens=500)) as gateway:
            caller = asyncio.create_task(gateway.call(question()))
            await until(lambda: endpoint.active)
        await asyncio.wait([caller])

    with Endpoint(lambda body: STALL) as endpoint:
        asyncio.run(main())
        _, gateway = call_all(tmp_path, model_at(endpoint), [])
    assert gateway.spent.calls == 1 and gateway.spent.tokens > 500


def test_one_caller_leaving_does_not_disturb_another_of_the_same_call(tmp_path):
    async def main():
        async with stored_gateway(tmp_path, model_at(endpoint)) as gateway:
            leaving, staying = (asyncio.create_task(gateway.call(question())) for _ in range(2))
            await asyncio.sleep(0)
            leaving.cancel()
            return await staying

    with Endpoint() as endpoint:
        assert asyncio.run(main()).text == "ok"


def test_without_a_store_nothing_is_merged_and_cancelling_reaches_the_service():
    async def main():
        async with Gateway(model_at(endpoint)) as gateway:
            callers = [asyncio.create_task(gateway.call(question())) for _ in range(2)]
            await until(lambda: endpoint.active == 2)
            for caller in callers:
                caller.cancel()
            await until(lambda: endpoint.active == 0)

    with Endpoint(lambda body: STALL) as endpoint:
        asyncio.run(main())
    assert len(endpoint.requests) == 2


def test_a_replay_refuses_to_pay(tmp_path):
    async def main():
        async with stored_gateway(tmp_path, model_at(endpoint)) as gateway:
            paid = await gateway.call(question())
            gateway.replay_only = True
            assert await gateway.call(question()) == paid
            with pytest.raises(InputError, match="diverge"):
                await gateway.call(question("new"))
            gateway.replay_only = False
            await gateway.call(question("new"))

    with Endpoint() as endpoint:
        asyncio.run(main())
    assert len(endpoint.requests) == 2


def test_neither_images_nor_request_text_are_stored(tmp_path):
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "QUJD" * 50_000}}
    request = Request("", [{"role": "user", "content": [{"type": "text", "text": "private words"}, image]}])
    with Endpoint() as endpoint:
        replies, _ = call_all(
            tmp_path, model_at(endpoint), [replace(request, sample=str(n)) for n in range(3)]
        )
    assert [reply.text for reply in replies] == ["ok"] * 3
    stored = b"".join(path.read_bytes() for path in tmp_path.iterdir())
    assert b"QUJD" not in stored and b"private words" not in stored


def test_an_unknown_model_is_named(tmp_path):
    with Endpoint() as endpoint:
        (result,), _ = call_all(tmp_path, model_at(endpoint), [question(model="other")])
    assert isinstance(result, InputError) and "'other'" in str(result)
