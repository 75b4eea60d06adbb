"""Outages, bad requests, wrong settings, rate limits and replicas are told apart."""

import asyncio
import random

import pytest
from aiohttp import web

from evo_mas.config.models import OPTIMIZER, ModelSettings
from evo_mas.errors import InputError, Paused, RequestRejected
from evo_mas.models.gateway import Gateway
from tests.support.calling import call_all, model_at, question, questions, stored_gateway
from tests.support.endpoint import RESET, Endpoint, error, last_message


def stopped_endpoint():
    with Endpoint() as endpoint:
        return endpoint


def test_every_call_gets_its_own_reply_when_a_third_of_requests_fail(tmp_path):
    rng = random.Random(0)
    faults = [lambda: error(429), lambda: error(500), lambda: RESET, lambda: web.Response(text="{")]
    with Endpoint(
        lambda body: rng.choice(faults)() if rng.random() < 0.33 else last_message(body)
    ) as endpoint:
        replies, gateway = call_all(tmp_path, model_at(endpoint), questions(300))
    assert [reply.text for reply in replies] == [str(number) for number in range(300)]
    assert gateway.spent.tokens >= endpoint.billed_tokens


@pytest.mark.parametrize("status", [400, 500])
def test_a_request_that_always_fails_is_rejected_and_remembered(tmp_path, status):
    with Endpoint(lambda body: error(status, "no") if last_message(body) == "3" else "ok") as endpoint:
        first, _ = call_all(tmp_path, model_at(endpoint), questions(10))
        endpoint.script, sent = lambda body: "ok", len(endpoint.requests)
        again, _ = call_all(tmp_path, model_at(endpoint), questions(10))
    for results in (first, again):
        assert [isinstance(result, RequestRejected) for result in results] == [n == 3 for n in range(10)]
    assert len(endpoint.requests) == sent


def test_an_outage_rejects_nothing_and_burns_little(tmp_path):
    def script(body):
        return RESET if 5 < len(endpoint.requests) < 25 else "ok"

    with Endpoint(script) as endpoint:
        replies, _ = call_all(tmp_path, model_at(endpoint, concurrency=2), questions(40))
    assert [reply.text for reply in replies] == ["ok"] * 40
    assert sum("max_tokens" not in body for body in endpoint.bodies) <= 40 + 8


@pytest.mark.parametrize("status", [429, 503])
def test_a_long_outage_pauses_and_the_run_goes_on_afterwards(tmp_path, status):
    with Endpoint(lambda body: error(status)) as endpoint:
        results, _ = call_all(tmp_path, model_at(endpoint, concurrency=4), questions(50), patience=0.1)
        assert all(isinstance(result, Paused) for result in results)
        assert "same command" in str(results[0])
        endpoint.script = lambda body: "ok"
        replies, _ = call_all(tmp_path, model_at(endpoint), questions(50))
    assert [reply.text for reply in replies] == ["ok"] * 50


def test_a_rate_limit_that_passes_only_probes_pauses(tmp_path):
    with Endpoint(lambda body: "ok" if body.get("max_tokens") == 16 else error(429)) as endpoint:
        (result,), _ = call_all(tmp_path, model_at(endpoint), [question()], patience=0.1)
    assert isinstance(result, Paused) and "rate limit" in str(result)


def test_without_a_store_the_gateway_outlives_an_outage():
    async def main():
        async with Gateway(model_at(endpoint), patience=0.05) as gateway:
            with pytest.raises(Paused):
                await gateway.call(question())
            endpoint.script = lambda body: "back"
            return await gateway.call(question())

    with Endpoint(lambda body: error(503)) as endpoint:
        assert asyncio.run(main()).text == "back"


@pytest.mark.parametrize(
    ("answer", "advice"),
    [
        (lambda: error(401, "Incorrect API key"), "api_key_env"),
        (lambda: error(404, "The model `m` does not exist"), "does not exist"),
        (lambda: error(400, "max_tokens is too large"), "too large"),
        (lambda: web.Response(status=307, headers={"Location": "/v2"}), "307"),
        (lambda: web.Response(text="<html>Welcome</html>"), "base_url"),
    ],
)
def test_a_wrong_setting_is_one_clear_error_after_few_requests(tmp_path, answer, advice):
    with Endpoint(lambda body: answer()) as endpoint:
        results, _ = call_all(tmp_path, model_at(endpoint, concurrency=4), questions(200))
    assert {type(result) for result in results} == {InputError}
    assert advice in str(results[0]) and endpoint.url in str(results[0])
    assert len(endpoint.requests) < 40


def test_an_address_that_never_answered_is_bad_input_but_one_that_did_is_an_outage(tmp_path):
    (result,), gateway = call_all(tmp_path, model_at(stopped_endpoint()), [question()])
    assert isinstance(result, InputError) and "Cannot reach" in str(result)
    assert gateway.spent.calls == 0
    with Endpoint() as endpoint:
        call_all(tmp_path, model_at(endpoint), [question()])
    (result,), _ = call_all(tmp_path, model_at(endpoint), [question("more")], patience=0.1)
    assert isinstance(result, Paused)


@pytest.mark.parametrize("message", ["images are not accepted", "maximum context length is 8"])
def test_a_service_that_serves_no_real_request_stops_the_run_and_is_asked_again(tmp_path, message):
    with Endpoint(lambda body: "ok" if len(body["messages"]) == 1 else error(400, message)) as endpoint:
        results, _ = call_all(tmp_path, model_at(endpoint), questions(25))
        assert any(isinstance(result, InputError) and "served none" in str(result) for result in results)
        endpoint.script = lambda body: "ok"
        replies, _ = call_all(tmp_path, model_at(endpoint), questions(25))
    assert [reply.text for reply in replies] == ["ok"] * 25


def test_a_wrong_optimizer_is_found_before_the_team_spends(tmp_path):
    async def main():
        models = model_at(endpoint) | {OPTIMIZER: ModelSettings(name="typo", base_url=endpoint.url)}
        async with stored_gateway(tmp_path, models) as gateway:
            await gateway.check()

    with (
        Endpoint(lambda body: error(404, "no such model")) as endpoint,
        pytest.raises(InputError, match="typo"),
    ):
        asyncio.run(main())


def test_concurrency_falls_to_what_the_service_allows(tmp_path):
    async def script(body):
        if endpoint.active > 8:
            return error(429, headers={"retry-after-ms": "5"})
        await asyncio.sleep(0.03)
        return "ok"

    with Endpoint(script) as endpoint:
        replies, _ = call_all(tmp_path, model_at(endpoint, concurrency=64), questions(200))
    assert [reply.text for reply in replies] == ["ok"] * 200
    assert len(endpoint.requests) < 200 + 64 + 60  # the first burst, and some feeling for the limit


def test_calls_spread_over_replicas_and_avoid_a_failing_or_dead_one(tmp_path):
    with Endpoint() as one, Endpoint() as two, Endpoint(lambda body: error(502)) as failing:
        urls = [stopped_endpoint().url, failing.url, one.url, two.url]
        models = {"m": ModelSettings(name="m", base_url=urls, concurrency=4)}
        replies, gateway = call_all(tmp_path, models, questions(200))
    assert [reply.text for reply in replies] == ["ok"] * 200 and gateway.spent.calls == 200
    assert min(len(one.requests), len(two.requests)) > 50 and len(failing.requests) < 15


@pytest.mark.parametrize("status", [403, 500])
def test_late_replies_from_before_an_outage_get_nothing_rejected(tmp_path, status):
    async def script(body):
        place = len(endpoint.requests)
        if place > 30:
            return error(status, "Key limit exceeded")
        await asyncio.sleep(0.004 * place)
        return "ok"

    with Endpoint(script) as endpoint:
        call_all(tmp_path, model_at(endpoint), questions(60), patience=0.1)
        endpoint.script = lambda body: "ok"
        replies, _ = call_all(tmp_path, model_at(endpoint), questions(60))
    assert not any(isinstance(reply, RequestRejected) for reply in replies)


@pytest.mark.parametrize("length", range(1, 4))
def test_a_brief_spell_of_refusals_gets_nothing_rejected(tmp_path, length):
    with Endpoint(lambda body: error(404) if len(endpoint.requests) <= length else "ok") as endpoint:
        (reply,), _ = call_all(tmp_path, model_at(endpoint), [question()])
    assert not isinstance(reply, Exception)
