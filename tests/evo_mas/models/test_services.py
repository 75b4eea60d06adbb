"""The habits of OpenAI-compatible services, each played by a real loopback server."""

import time
from email.utils import formatdate

import pytest
from aiohttp import web

from evo_mas.config.models import OPTIMIZER
from evo_mas.errors import InputError, Paused, RequestRejected
from evo_mas.models.call import Request
from evo_mas.models.faults import retry_after
from tests.support.calling import call_all, model_at, question, questions
from tests.support.endpoint import RESET, STALL, Endpoint, completion, error, in_turn, last_message, tool_call


def test_the_output_cap_switches_its_name_on_a_400_and_stays_switched(exchange):
    message = (
        "Unsupported parameter: 'max_tokens' is not supported with this model. "
        "Use 'max_completion_tokens' instead."
    )
    replies, gateway, endpoint = exchange(
        lambda body: error(400, message) if "max_tokens" in body else "ok",
        questions(3),
        max_tokens=77,
        concurrency=1,
    )
    assert [reply.text for reply in replies] == ["ok"] * 3
    caps = [(body.get("max_tokens"), body.get("max_completion_tokens")) for body in endpoint.bodies]
    assert caps == [(77, None)] + [(None, 77)] * 3
    assert gateway.spent.calls == 3


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("temperature", "Unsupported value: 'temperature' does not support 0.2 with this model."),
        ("seed", 'Invalid JSON payload received. Unknown name "seed": Cannot find field.'),
    ],
)
def test_a_refused_parameter_is_dropped_and_mentioned_once(exchange, name, message):
    replies, gateway, endpoint = exchange(
        lambda body: (
            web.json_response([{"error": {"message": message}}], status=400) if name in body else "ok"
        ),
        questions(8),
        temperature=0.2,
        extra_body={"seed": 1},
    )
    assert [reply.text for reply in replies] == ["ok"] * 8
    assert len(gateway.notices) == 1 and name in gateway.notices[0]
    assert endpoint.bodies[-1].keys() & {"temperature", "seed"} == {"temperature", "seed"} - {name}


def test_a_reply_to_an_adapted_request_is_found_again_under_the_original(exchange):
    def script(body):
        return error(400, "temperature is not supported") if "temperature" in body else "ok"

    exchange(script, temperature=0.2)
    reply, _, endpoint = exchange(script, temperature=0.2)
    assert reply.text == "ok" and not endpoint.requests


@pytest.mark.parametrize(
    ("status", "message"),
    [
        (400, "System role not supported"),
        (400, "Unsupported value: 'messages[0].role' does not support 'system' with this model."),
        (400, "Developer instruction is not enabled for models/gemma-3-27b-it"),
        (500, "Conversation roles must alternate user/assistant/user/assistant/..."),
    ],
)
def test_a_refused_system_role_is_folded_into_the_first_user_turn(exchange, status, message):
    _, _, endpoint = exchange(lambda body: error(status, message) if len(body["messages"]) == 2 else "ok")
    assert endpoint.bodies[-1]["messages"] == [{"role": "user", "content": "Be brief.\n\nhello"}]


@pytest.mark.parametrize(
    ("message", "history"),
    [
        ("Your input image may contain content that is not allowed by our safety system.", []),
        ("Unsupported input: what temperature is it?", []),
        ("Conversation roles must alternate", [{"role": "assistant", "content": "How can I help?"}]),
    ],
)
def test_one_bad_request_does_not_change_how_the_others_are_worded(exchange, message, history):
    def script(body):
        bad = body["messages"][0]["role"] == "system" or not history
        return error(400, message) if bad and "odd" in last_message(body) else "ok"

    system, user = question("odd").messages
    requests = [Request("", [system, *history, user]), question("plain")]
    _, gateway, endpoint = exchange(script, requests, temperature=0.2, concurrency=1)
    (plain,) = (body for body in endpoint.bodies if "plain" in last_message(body))
    assert (plain["messages"], plain["temperature"], gateway.notices) == (question("plain").messages, 0.2, [])


@pytest.mark.parametrize(
    "usage", [None, {}, {"prompt_tokens": 0, "completion_tokens": 0}, {"prompt_tokens": "x"}]
)
def test_absent_usage_is_estimated_and_labelled(exchange, usage):
    reply, gateway, _ = exchange(lambda body: completion("word " * 40) | {"usage": usage and {**usage}})
    assert reply.estimated and reply.prompt_tokens > 0 and 30 < reply.completion_tokens < 70
    assert gateway.spent.tokens == reply.prompt_tokens + reply.completion_tokens
    assert "estimated" in gateway.notices[0]


def test_thinking_that_shows_only_in_the_total_is_charged(exchange):
    usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 315}
    reply, _, _ = exchange(
        lambda body: completion("ok") | {"usage": usage}, prices={"input": 1, "output": 10}
    )
    assert (reply.completion_tokens, reply.estimated) == (305, False)
    assert reply.usd == pytest.approx(3060e-6)


@pytest.mark.parametrize(
    ("answer", "text", "failure"),
    [
        (completion(None, refusal="I cannot help."), "", "refusal"),
        (completion(None, finish="content_filter"), "", "refusal"),
        (completion(None, finish="length"), "", "truncated"),
        (completion("billing and th", finish="model_length"), "billing and th", "truncated"),
        (
            completion("") | {"choices": [{"finish_reason": "content_filter: PROHIBITED_CONTENT"}]},
            "",
            "refusal",
        ),
        (completion("billing and th", finish="length"), "billing and th", "truncated"),
        (completion(" \n"), "", "empty"),
        (completion("42", reasoning_content="7?"), "42", None),
        (completion(None, reasoning="7?"), "", "empty"),
        (completion("<think>7?</think>\n\n42"), "42", None),
        (completion("7?</think>42"), "42", None),
        (completion("<think>The answer is 7"), "", "empty"),
        (completion([{"type": "thinking", "thinking": "7?"}, {"type": "text", "text": "42"}]), "42", None),
        (completion("    return 1\n", finish="eos"), "    return 1", None),
        (completion("half \ud83d"), "half ?", None),
    ],
)
def test_a_reply_is_read_without_its_reasoning_and_charged_even_when_empty(exchange, answer, text, failure):
    reply, gateway, endpoint = exchange(lambda body: answer)
    assert (reply.text, reply.failure) == (text, failure)
    assert (gateway.spent.tokens, len(endpoint.requests)) == (15, 1)


def test_the_run_stops_and_names_the_setting_when_most_replies_are_cut_off(exchange):
    results, _, endpoint = exchange(
        lambda body: completion(None, finish="length"), questions(100), max_tokens=50, concurrency=2
    )
    assert isinstance(results[-1], InputError) and "max_tokens = 50" in str(results[-1])
    assert len(endpoint.requests) < 30


def test_cut_off_rewrites_and_a_cut_off_minority_do_not_stop_the_run(tmp_path):
    def script(body):
        return completion("x", finish="length" if int(body["messages"][-1]["content"]) % 3 == 2 else "stop")

    requests = questions(30) + [question(101 + 3 * number, OPTIMIZER) for number in range(60)]
    with Endpoint(script) as endpoint:
        models = model_at(endpoint, concurrency=1)
        replies, _ = call_all(tmp_path, models | {OPTIMIZER: models["m"]}, requests)
    assert sum(reply.failure == "truncated" for reply in replies) == 70


@pytest.mark.parametrize(
    ("failure", "charged"),
    [
        (lambda: completion("partial", finish="error"), True),
        (lambda: completion("partial", finish="insufficient_system_resource"), True),
        (lambda: {"error": {"message": "Provider returned error"}}, True),
        (lambda: completion("", finish="abort"), True),
        (lambda: error(402, metadata={"limit_source": "openrouter_in_flight_budget"}), False),
        (lambda: {"choices": None}, True),
        (lambda: {"choices": []}, True),
        (lambda: completion(7), True),
        (lambda: web.Response(text="<html>Bad gateway</html>", content_type="text/html"), True),
        (lambda: web.Response(text='{"choices": [{"mess', content_type="application/json"), True),
        (lambda: web.Response(body=b"not gzip", headers={"Content-Encoding": "gzip"}), True),
        (lambda: RESET, True),
        (lambda: error(504), True),
        (lambda: error(200, code=429), False),
        (lambda: error(500), False),
        (lambda: error(503), False),
        (lambda: error(429, "You exceeded your current quota", status_name="RESOURCE_EXHAUSTED"), False),
    ],
)
def test_a_service_failure_is_retried_and_charged_if_it_may_have_been_billed(exchange, failure, charged):
    reply, gateway, _ = exchange(in_turn(failure(), completion("ok")), max_tokens=100)
    assert reply.text == "ok"
    assert gateway.spent.calls == 1 + charged
    assert gateway.spent.tokens > 115 if charged else gateway.spent.tokens == 15


def test_a_stall_is_retried_and_charged(exchange):
    reply, gateway, endpoint = exchange(in_turn(STALL, "ok"), timeout=0.3)
    assert reply.text == "ok" and gateway.spent.calls >= len(endpoint.requests) >= 2


@pytest.mark.parametrize(
    "failure",
    [
        lambda: error(429, type="insufficient_quota"),
        lambda: error(402),
        lambda: error(400, "You have reached your specified API usage limits. You will regain access soon."),
        lambda: error(422, "Budget has been exceeded!", type="budget_exceeded"),
    ],
)
def test_lost_credit_pauses_at_once(exchange, failure):
    results, gateway, endpoint = exchange(lambda body: failure(), questions(20), concurrency=1)
    assert all(isinstance(result, Paused) for result in results) and "credit" in str(results[0])
    assert (len(endpoint.requests), gateway.spent.calls) == (1, 0)


def test_retry_after_is_read_in_each_of_its_forms():
    assert retry_after({"retry-after-ms": "1500", "retry-after": "9"}) == 1.5
    assert retry_after({"retry-after": "2"}) == 2
    assert 3000 < retry_after({"retry-after": formatdate(time.time() + 3600, usegmt=True)}) <= 3600
    assert retry_after({"retry-after": "soon"}) == retry_after({"retry-after": "-1"}) == 0


def test_a_retry_never_comes_sooner_than_the_service_asked(exchange):
    arrivals = []

    def script(body):
        arrivals.append(time.monotonic())
        return error(429, headers={"retry-after-ms": "200"}) if len(arrivals) == 1 else "ok"

    reply, _, _ = exchange(script)
    assert reply.text == "ok" and arrivals[1] - arrivals[0] >= 0.2


def test_a_very_long_retry_after_pauses(exchange):
    result, _, _ = exchange(lambda body: error(429, headers={"Retry-After": "7200"}))
    assert isinstance(result, Paused) and "7200" in str(result)


@pytest.mark.parametrize(
    "fields",
    [
        {"code": "context_length_exceeded"},
        {"type": "exceed_context_size_error"},
        {"message": "This model's maximum context length is 4096. 'max_tokens' is too large, only 9 fit."},
        {"message": "The input and max_tokens together exceed context limit 200000."},
        {"message": "Input validation error: `inputs` tokens + `max_new_tokens` must be <= 4096."},
    ],
)
def test_context_overflow_is_the_teams_failure_and_is_not_retried(exchange, fields):
    reply, gateway, endpoint = exchange(lambda body: error(400, **fields))
    assert reply.failure == "overflow" and reply.prompt_tokens > 0
    assert (len(endpoint.requests), gateway.spent.tokens) == (1, 0)


def test_request_settings_pass_through(exchange, monkeypatch):
    monkeypatch.setenv("AZURE_KEY", "azure-secret")
    _, _, endpoint = exchange(
        lambda body: "ok",
        [Request("m", question().messages, temperature=1, max_tokens=9)],
        temperature=0,
        extra_body={"reasoning_effort": "low"},
        query={"api-version": "2024-10-21&x=1"},
        headers_env={"api-key": "AZURE_KEY"},
    )
    (request,) = endpoint.requests
    assert request.query == {"api-version": "2024-10-21&x=1"}
    assert request.headers["api-key"] == "azure-secret" and "Authorization" not in request.headers
    assert [request.body[name] for name in ("reasoning_effort", "temperature", "max_tokens")] == ["low", 1, 9]


def test_the_cause_that_openrouter_wraps_is_classified_and_shown(exchange):
    def wrapped(raw):
        return lambda body: error(400, "Provider returned error", metadata={"raw": raw})

    (reply,), _, _ = exchange(wrapped('{"error": {"code": "context_length_exceeded"}}'), [question("long")])
    assert reply.failure == "overflow"
    result, _, _ = exchange(wrapped("no such deployment"))
    assert isinstance(result, InputError) and "no such deployment" in str(result)


@pytest.mark.parametrize("status", [413, 429])
def test_a_request_over_the_limit_for_a_minute_is_named_and_not_scored(exchange, status):
    def script(body):
        if len(last_message(body)) + body["max_tokens"] > 1000:
            return error(status, "Request too large for m on tokens per minute (TPM): Limit 1000")
        return "ok"

    (short, long), gateway, _ = exchange(script, [question(), question("x" * 2000)], max_tokens=4000)
    assert short.text == "ok"
    assert isinstance(long, RequestRejected) and "Limit 1000" in str(long)
    assert "rate limit" in gateway.notices[0]


@pytest.mark.parametrize("words", [[6000], [3000, 3300, 3600]])
def test_a_server_that_cuts_prompts_in_silence_stops_the_run(exchange, words):
    requests = [question("word " * count) for count in words]
    results, _, _ = exchange(lambda body: completion("ok", prompt_tokens=4096), requests, concurrency=1)
    assert isinstance(results[-1], InputError) and "OLLAMA_CONTEXT_LENGTH" in str(results[-1])


def test_long_prompts_that_are_read_whole_do_not(exchange):
    replies, _, _ = exchange(lambda body: "ok", [question("word " * n) for n in range(3260, 3290)])
    assert {reply.text for reply in replies} == {"ok"}


@pytest.mark.parametrize(
    ("answer", "settings", "cause"),
    [
        (completion("", completion_tokens=1), {}, "writes nothing"),
        (completion(""), {"extra_body": {"stop": ["\n"]}}, "`stop`"),
        (completion(None, reasoning="Hmm"), {}, "only reasoning"),
        (completion(None, refusal="No."), {}, "content filter"),
    ],
)
def test_all_empty_replies_stop_early_and_are_asked_again_later(exchange, answer, settings, cause):
    results, _, endpoint = exchange(lambda body: answer, questions(100), concurrency=4, **settings)
    assert isinstance(results[-1], InputError) and cause in str(results[-1])
    assert len(endpoint.requests) < 30
    replies, _, _ = exchange(lambda body: "ok", questions(100), **settings)
    assert {reply.text for reply in replies} == {"ok"}


def test_without_a_budget_a_request_is_that_of_a_plain_script(exchange):
    _, _, endpoint = exchange(lambda body: "ok")
    assert endpoint.bodies == [{"model": "m", "messages": question().messages}]


def test_options_go_over_extra_body_but_cannot_multiply_the_bill(exchange):
    request = question(options={"seed": 2, "n": 9, "max_completion_tokens": 7})
    _, _, endpoint = exchange(lambda body: "ok", [request], extra_body={"seed": 1, "top_p": 0.5})
    sent = {"model": "m", "messages": request.messages, "seed": 2, "top_p": 0.5, "max_tokens": 7}
    assert endpoint.bodies == [sent]


TOOLS = [{"type": "function", "function": {"name": "find", "parameters": {"type": "object"}}}]


def test_a_tool_call_is_stored_and_sent_back_as_it_came(exchange):
    answer = tool_call("find", {"id": 7}, reasoning_content="Look.", extra_content={"thought_signature": "s"})
    message = answer["choices"][0]["message"]
    exchange(lambda body: answer, [question(tools=TOOLS)])
    (reply,), _, endpoint = exchange(lambda body: "unused", [question(tools=TOOLS)])
    assert (reply.message, reply.failure, endpoint.requests) == (message, None, [])
    turns = [*question().messages, reply.message, {"role": "tool", "tool_call_id": "call_1", "content": "x"}]
    _, _, endpoint = exchange(lambda body: "ok", [Request("", turns, tools=TOOLS)])
    assert (endpoint.bodies[0]["messages"][2], endpoint.bodies[0]["tools"]) == (message, TOOLS)


def test_what_a_service_refuses_beside_tools_is_left_out(exchange):
    def script(body):
        if "tools" in body and body["reasoning_effort"] != "none":
            return error(400, "Function tools with reasoning_effort are not supported for m.")
        return error(400, "tool_choice is not supported") if "tool_choice" in body else "ok"

    requests = [question(tools=TOOLS, options={"tool_choice": "none"}), question()]
    replies, _, endpoint = exchange(script, requests, extra_body={"reasoning_effort": "low"}, concurrency=1)
    assert [reply.text for reply in replies] == ["ok", "ok"]
    assert endpoint.bodies[-1]["reasoning_effort"] == "low"


def test_cached_tokens_that_are_counted_apart_are_booked_and_are_no_cut_prompt(exchange):
    answer = completion("ok", prompt_tokens=200)
    answer["usage"]["prompt_tokens_details"] = {"cached_tokens": 2900}
    reply, gateway, _ = exchange(lambda body: answer, [question("word " * 3000)])
    assert (reply[0].prompt_tokens, reply[0].cached_tokens, gateway.spent.tokens) == (3100, 2900, 3105)


@pytest.mark.parametrize(
    "usage",
    [
        {"prompt_tokens": "900", "completion_tokens": "700"},
        {"input_tokens": 900, "output_tokens": 700},
        {"total_tokens": 1600},
        {
            "prompt_tokens": 98,
            "completion_tokens": 2,
            "completion_tokens_details": {"reasoning_tokens": 1500},
        },
    ],
)
def test_usage_is_booked_however_it_is_spelt(exchange, usage):
    _, gateway, _ = exchange(lambda body: completion("ok") | {"usage": usage})
    assert gateway.spent.tokens == 1600


@pytest.mark.parametrize(("finish", "failure"), [("MAX_TOKENS", "truncated"), ("SAFETY", "refusal")])
def test_a_providers_own_finish_reason_is_understood(exchange, finish, failure):
    assert exchange(lambda body: completion("Answer: 1", finish=finish))[0].failure == failure


def test_half_a_reply_beside_an_error_is_asked_for_again(exchange):
    broken = completion("Answer: 1", finish=None)
    broken["choices"][0]["error"] = {"code": 502, "message": "the provider went away"}
    assert exchange(in_turn(broken, "Answer: 12"))[0].text == "Answer: 12"


def test_a_keys_spending_limit_pauses(exchange):
    assert isinstance(exchange(lambda body: error(403, "Key limit exceeded"))[0], Paused)


def test_the_budget_allows_for_a_service_that_ignores_the_cap(exchange):
    def script(body):
        return completion("ok", completion_tokens=9000)

    requests, budget = [question(str(number)) for number in range(9)], {"tokens": 40_000}
    _, gateway, _ = exchange(script, requests, budget=budget, max_tokens=100, concurrency=1)
    assert 30_000 < gateway.spent.tokens <= 40_000
