import json
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evo_mas.models.confidence import label_probability
from evo_mas.models.strict_schema import StrictSchema
from tests.support.calling import question
from tests.support.endpoint import completion, error

LABELS = ("card", "card_arrival", "refund")
PERSON = {
    "type": "object",
    "properties": {"name": {"type": "string"}, "age": {"type": "integer", "default": 0}},
    "required": ["name"],
}


def asking(count, text="", **options):
    return [question(f"{text} {number}", choices=LABELS, **options) for number in range(count)]


def told(body):
    return all(label in str(body["messages"]) for label in LABELS)


def token(text, chance=1.0, **others):
    tops = [{"token": t, "logprob": math.log(p)} for t, p in {text: chance, **others}.items()]
    return {"token": text, "logprob": math.log(chance), "top_logprobs": tops}


def test_labels_go_as_a_strict_schema_and_come_back_bare_with_a_stored_confidence(exchange):
    answer = completion('{"answer":"refund"}')
    tokens = [token('{"answer":"'), token("ref", 0.6, card=0.2, Sorry=0.2), token('und"}')]
    answer["choices"][0]["logprobs"] = {"content": tokens}
    requests = asking(1, confidence=True)
    (fresh,), _, endpoint = exchange(lambda body: answer, requests, extra_body={"stop": ["\n"]}, max_tokens=3)
    (body,) = endpoint.bodies
    wire = body["response_format"]["json_schema"]
    assert wire["strict"] and wire["schema"]["properties"]["answer"]["enum"] == list(LABELS)
    assert "stop" not in body and body["max_tokens"] > 20 and not told(body)
    assert (fresh.text, fresh.confidence) == ("refund", pytest.approx(0.75))
    (stored,), _, _ = exchange(lambda body: "unused", requests, extra_body={"stop": ["\n"]}, max_tokens=3)
    assert stored == fresh


@pytest.mark.parametrize("message", ["This response_format type is unavailable now", "Bad request", None])
def test_the_labels_reach_the_model_when_the_format_is_refused_or_ignored(exchange, message):
    def script(body):
        if message and "response_format" in body:
            return error(400, message)
        return "Refund" if told(body) else "I would give the money back."

    replies, gateway, endpoint = exchange(script, asking(10, confidence=True), concurrency=1)
    assert {(reply.text, reply.confidence) for reply in replies} == {("refund", None)}
    assert len({reply.prompt_tokens for reply in replies}) == 1  # the same before and after it was learnt
    assert len(endpoint.requests) <= 12 and endpoint.bodies[-1]["logprobs"]
    assert len(gateway.notices) == 1


def test_an_ignored_format_costs_nothing_when_the_prompt_lists_the_labels(exchange):
    replies, _, endpoint = exchange(
        lambda body: "It is a refund.", asking(5, " ".join(LABELS)), concurrency=1
    )
    assert {reply.text for reply in replies} == {"It is a refund."} and len(endpoint.requests) == 5


def test_refused_log_probabilities_leave_the_format_in_place(exchange):
    def script(body):
        return error(400, "`logprobs` is not supported") if "logprobs" in body else '{"answer": "card"}'

    replies, _, endpoint = exchange(script, asking(3, confidence=True), concurrency=1)
    assert [reply.text for reply in replies] == ["card"] * 3
    assert len(endpoint.requests) == 4 and "response_format" in endpoint.bodies[-1]


def test_one_bad_row_does_not_turn_the_format_off(exchange):
    def script(body):
        return error(400, "Flagged") if "odd" in str(body["messages"]) else '{"answer": "card"}'

    _, gateway, endpoint = exchange(script, asking(1, "odd") + asking(1), concurrency=1)
    assert "response_format" in endpoint.bodies[-1] and not gateway.notices


def test_a_format_of_the_users_own_is_kept(exchange):
    own = {"response_format": {"type": "json_object"}}
    _, _, endpoint = exchange(lambda body: "{}", asking(1), extra_body=own)
    assert endpoint.bodies[0]["response_format"] == own["response_format"]


def test_an_optional_field_is_null_on_the_wire_and_absent_in_the_reply(exchange):
    (reply,), _, endpoint = exchange(lambda body: '{"name": "Zoë", "age": null}', [question(schema=PERSON)])
    wire = endpoint.bodies[0]["response_format"]["json_schema"]
    assert wire["strict"] and wire["schema"]["required"] == ["name", "age"]
    assert wire["schema"]["additionalProperties"] is False
    assert reply.text == '{"name": "Zoë"}'


def test_a_list_is_wrapped_in_an_object_and_unwrapped(exchange):
    schema = {"type": "array", "items": {"$ref": "#/$defs/person"}, "$defs": {"person": PERSON}}
    (reply,), _, endpoint = exchange(lambda body: '{"answer": [{"name": "A"}]}', [question(schema=schema)])
    wire = endpoint.bodies[0]["response_format"]["json_schema"]["schema"]
    assert wire["type"] == "object" and "person" in wire["$defs"]
    assert json.loads(reply.text) == [{"name": "A"}]


def test_a_refused_schema_falls_back_to_any_json_with_the_schema_in_the_prompt(exchange):
    def script(body):
        refused = body["response_format"]["type"] == "json_schema"
        return error(400, "This response_format type is unavailable now") if refused else '{"name": "A"}'

    (reply,), _, endpoint = exchange(script, [question(schema=PERSON)])
    assert (
        reply.text == '{"name": "A"}' and json.dumps(PERSON) in endpoint.bodies[-1]["messages"][0]["content"]
    )


def test_a_schema_with_free_keys_is_sent_as_it_is():
    schema = {"type": "object", "additionalProperties": {"type": "integer"}}
    assert (StrictSchema(schema).strict, StrictSchema(schema).schema) == (False, schema)


def test_a_label_that_begins_another_is_weighed_where_they_part():
    tokens = [token("card", 0.5, ref=0.5), token("", 0.1, _arr=0.3, s=0.6)]
    assert label_probability({"content": tokens}, "card", LABELS, quoted=False) == pytest.approx(0.5 * 0.25)


@pytest.mark.parametrize(
    "logprobs",
    [
        None,
        {"tokens": ["refund"], "token_logprobs": [-0.1]},
        {"content": [token("refund")]},
        {"content": [token("other", 0.5, card=0.5)]},
        {"content": [{"token": "refund", "logprob": 0, "top_logprobs": [{"token": "a", "logprob": -9999}]}]},
    ],
)
def test_figures_that_cannot_be_trusted_give_no_confidence(logprobs):
    assert label_probability(logprobs, "refund", LABELS, quoted=False) is None


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.dictionaries(st.text("ab", min_size=1, max_size=3), st.integers(1, 99), min_size=2))
def test_confidence_is_the_labels_true_probability_whatever_else_the_model_might_say(weights):
    def tokens(label):
        for length in range(len(label) + 1):
            mass = {"?": 50}
            for other, weight in weights.items():
                if other.startswith(label[:length]):
                    sign = other[length : length + 1]
                    mass[sign] = mass.get(sign, 0) + weight
            chances = {sign: weight / sum(mass.values()) for sign, weight in mass.items()}
            chosen = label[length : length + 1]
            yield token(chosen, chances.pop(chosen), **chances)

    for label, weight in weights.items():
        found = label_probability({"content": list(tokens(label))}, label, list(weights), quoted=False)
        assert found == pytest.approx(weight / sum(weights.values()))
