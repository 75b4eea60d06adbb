import shutil
import tempfile
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evo_mas.config.models import BudgetSettings, ModelSettings
from evo_mas.errors import InputError, RequestRejected
from evo_mas.models.call import Reply, Request
from evo_mas.models.output_cap import REASONING_CAP
from tests.support.calling import call_all, question, questions
from tests.support.endpoint import completion, error, last_message, metered

AMPLE = {"tokens": 10**8}


def thinking(body, tokens):
    if tokens > body["max_tokens"]:
        return completion(None, completion_tokens=body["max_tokens"], finish="length")
    return completion("42", completion_tokens=tokens, reasoning_content="Hmm")


@settings(derandomize=True, max_examples=15, deadline=None)
@given(
    lengths=st.lists(st.sampled_from([3, 3, 3, 3, 90, 700, 2500]), min_size=40, max_size=60),
    limit=st.sampled_from([None, 500, 32000]),
)
def test_replies_do_not_depend_on_what_was_learnt_before_them(lengths, limit):
    async def transport(body):
        return metered(body, "abc " * lengths[int(last_message(body))])

    def replies(requests):
        models = {"m": ModelSettings(name="m", max_tokens=limit, concurrency=1)}
        with tempfile.TemporaryDirectory() as folder:
            found, _ = call_all(folder, models, requests, budget=BudgetSettings(**AMPLE), transport=transport)
        return {(r.key, r.text, r.completion_tokens, r.failure) for r in found if isinstance(r, Reply)}

    requests = questions(len(lengths))
    if sum(length > 500 for length in lengths) < 10:  # more may stop the run
        assert replies(requests) == replies(
            sorted(requests, key=lambda r: lengths[int(r.messages[-1]["content"])])
        )


def test_a_reply_is_found_again_under_any_budget(exchange):
    first, _, _ = exchange(lambda body: "ok", questions(40), budget=AMPLE, concurrency=1)
    again, _, endpoint = exchange(lambda body: "other", questions(40))
    assert again == first and not endpoint.requests


def test_a_lost_call_costs_about_what_a_real_one_does(exchange):
    tries = Counter()

    def script(body):
        row = last_message(body)
        tries[row] += 1
        number = int(row.split()[0])
        return {"error": "lost"} if number >= 30 and tries[row] == 1 else "Answer: billing"

    requests = [question(f"{number} " + "word " * 150) for number in range(60)]
    replies, gateway, _ = exchange(script, requests, budget=AMPLE, max_tokens=32000, concurrency=1)
    real = [reply.prompt_tokens + reply.completion_tokens for reply in replies]
    assert real[-1] < (gateway.spent.tokens - sum(real)) / 30 < 1.3 * real[-1]


def test_a_reasoning_model_works_by_default_and_its_need_is_learnt(exchange):
    def script(body):
        return thinking(body, 6000 if int(last_message(body)) % 5 < 2 else 900)

    replies, _, endpoint = exchange(script, questions(50), budget=AMPLE, concurrency=1)
    assert {reply.text for reply in replies} == {"42"} and len(endpoint.requests) == 51


def test_an_error_for_a_cap_that_reasoning_used_up_is_a_cut_off_reply(exchange):
    message = "Could not finish the message because max_tokens or model output limit was reached."
    reply, gateway, _ = exchange(
        lambda body: error(400, message) if body["max_tokens"] < 3000 else "42", budget=AMPLE
    )
    assert reply.text == "42" and gateway.spent.tokens > 2048


@pytest.mark.parametrize(("text", "most"), [("and so on", 2048), (None, REASONING_CAP)])
def test_only_reasoning_gets_more_than_the_default_cap(exchange, text, most):
    def script(body):
        return completion(text, completion_tokens=body["max_tokens"], finish="length")

    results, _, endpoint = exchange(script, questions(30), budget=AMPLE, concurrency=1)
    assert max(body["max_tokens"] for body in endpoint.bodies) == most
    assert isinstance(results[-1], InputError) and f"max_tokens = {most}" in str(results[-1])


@pytest.mark.parametrize(
    "message",
    [
        "max_tokens is too large. This model supports at most 5000 completion tokens.",
        "This model's maximum context length is 5000 tokens (9 in the messages, 8192 in the completion).",
    ],
)
def test_a_cap_that_the_service_refuses_is_lowered(exchange, message):
    reply, gateway, _ = exchange(
        lambda body: error(400, message) if body["max_tokens"] > 5000 else thinking(body, 3000), budget=AMPLE
    )
    assert (reply.text, gateway.spent.calls) == ("42", 2)


def test_a_budget_of_calls_repeats_no_reply_within_the_users_cap(exchange):
    _, _, endpoint = exchange(lambda body: "ok", questions(40), budget={"calls": 99}, max_tokens=9000)
    assert {body["max_tokens"] for body in endpoint.bodies} == {9000}


def test_one_long_reply_does_not_close_the_end_of_the_budget(exchange):
    def script(body):
        return thinking(body, 8000 if last_message(body) == "0" else 10)

    replies, _, _ = exchange(script, questions(10), budget={"tokens": 14_000}, concurrency=1)
    assert [reply.text for reply in replies] == ["42"] * 10


def test_a_rare_long_reply_is_not_dropped_again_and_again(exchange):
    drawn = Counter()

    def sampling(body):
        drawn["all"] += 1
        long = drawn["all"] > 40 and drawn["all"] % 10 == 0
        drawn["long"] += long
        return metered(body, "abc " * (400 if long else 3))

    replies, _, _ = exchange(sampling, questions(200), budget=AMPLE, concurrency=1)
    assert sum(reply.completion_tokens > 300 for reply in replies) >= drawn["long"] - 2 > 10


def test_a_row_over_the_context_does_not_end_a_budget_with_room_for_others(exchange):
    def script(body):
        too_long = len(last_message(body)) > 30_000
        return error(400, "over the maximum context length") if too_long else metered(body, "ok")

    sizes = [40_000, 20_000, 20_001, 20_002, 40_001, 10]
    requests = [question("x" * size) for size in sizes]
    replies, _, endpoint = exchange(script, requests, budget={"tokens": 50_000}, concurrency=1)
    assert [reply.failure for reply in replies] == ["overflow", None, None, None, "overflow", None]
    assert len(endpoint.requests) == 5


def test_a_row_too_large_for_the_budget_is_rejected_and_named(exchange):
    requests = [question("x" * 400_000), question("y")]
    (huge, small), gateway, _ = exchange(lambda body: "ok", requests, budget={"tokens": 300_000})
    assert isinstance(huge, RequestRejected) and small.text == "ok"
    assert "half the budget" in gateway.notices[0]


def test_calls_lost_to_a_kill_cost_about_what_real_ones_do_once_they_are_answered(tmp_path):
    models, budget = {"m": ModelSettings(name="m", concurrency=10)}, BudgetSettings(**AMPLE)
    requests = [
        Request("", [{"role": "system", "content": f"{number} " + "word " * 200}, *question().messages[1:]])
        for number in range(40)
    ]
    sent = []

    async def transport(body):
        sent.append(body)
        if len(sent) == 40:  # the folder as a kill would leave it, with ten calls on the wire
            shutil.copytree(tmp_path / "run", tmp_path / "killed")
        return metered(body, "ok")

    call_all(tmp_path / "run", models, requests[:30], budget=budget, transport=transport)
    call_all(tmp_path / "run", models, requests[30:], budget=budget, transport=transport)
    replies, resumed = call_all(tmp_path / "killed", models, requests, budget=budget, transport=transport)
    real = sum(reply.prompt_tokens + reply.completion_tokens for reply in replies)
    at_most = sum(reply.prompt_tokens for reply in replies[30:]) + sum(b["max_tokens"] for b in sent[30:40])
    assert len(sent) == 50 and resumed.spent.tokens == real + at_most
    assert max(body["max_tokens"] for body in sent[40:]) < min(body["max_tokens"] for body in sent[:40])


def test_after_a_loss_a_label_gets_no_room_for_another_agents_essay(exchange):
    tries = Counter()

    def script(body):
        row = last_message(body)
        tries[row] += 1
        if row == "essay":
            return metered(body, "abc " * 900) if tries[row] > 1 else {"error": "lost"}
        return '{"answer": "yes"}'

    labels = [Request("", [{"role": "user", "content": str(n)}], choices=("yes", "no")) for n in range(8)]
    _, _, endpoint = exchange(script, [question("essay"), *labels], budget=AMPLE, concurrency=1)
    assert endpoint.bodies[-1]["max_tokens"] < 100


def test_a_row_too_large_for_the_budget_is_asked_once_the_budget_has_room(exchange):
    for tokens, asked in ((300_000, 0), (500_000, 0), (900_000, 1), (300_000, 0)):
        (reply,), _, endpoint = exchange(
            lambda body: "ok", [question("x" * 400_000)], budget={"tokens": tokens}
        )
        assert len(endpoint.requests) == asked
    assert reply.text == "ok"
