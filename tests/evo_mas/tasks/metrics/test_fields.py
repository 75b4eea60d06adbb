import json

import pytest

from evo_mas import score
from evo_mas.errors import InputError
from evo_mas.tasks.metrics.registry import make_metric

GOLD = {"name": "Ada", "total": 1200, "tags": ["a", "b"], "address": {"zip": "007"}, "note": None}
SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n", "m"]}


def test_harmless_differences_cost_nothing():
    reply = (
        '```json\n{"name": " ADA", "total": "$1,200.00", "tags": ["b", "a"], "address": {"zip": "007"}}\n```'
    )
    assert score("json", reply, GOLD) == 1


def test_each_wrong_field_costs_its_share_and_is_named(graded):
    result = graded("json", '{"name": "Ada", "tags": ["a", "b"], "address": {"zip": 7}, "age": 3}', GOLD)
    assert result.value == 3 / 6
    assert result.feedback.splitlines() == [
        "total: expected 1200, got nothing",
        'address.zip: expected "007", got 7',
        "age: not expected",
    ]


@pytest.mark.parametrize(
    ("given", "wanted"),
    [("true", 1), ("null", 0), ("null", "null"), ("[2, 2]", [1]), ('["a,b"]', ["a", "b"])],
)
def test_different_values_differ(given, wanted):
    assert score("json", f'{{"a": {given}}}', {"a": wanted}) == 0


def test_the_best_accepted_object_counts():
    assert score("json", '{"a": 2}', [{"a": 1}, {"a": 2}]) == 1


def test_a_field_that_breaks_the_schema_is_wrong(graded):
    result = graded("json", '{"n": "1", "m": 2}', {"n": 1, "m": 2}, schema=SCHEMA)
    assert result.value == 0.5
    assert "integer" in result.feedback
    assert score("json", '{"n": 1}', {"n": 1, "m": 2}, schema=SCHEMA) == 0.5


@pytest.mark.parametrize(
    ("schema", "words"),
    [(SCHEMA, "does not fit"), ({"type": "thing"}, "not a valid"), ({"$ref": "other.json"}, "not in it")],
)
def test_schema_trouble_is_named(schema, words):
    with pytest.raises(InputError, match=words):
        score("json", "{}", {"n": 1}, schema=schema)


def test_deep_nesting_is_no_crash():
    for depth in (200, 250, 5000):
        assert score("json", '{"a":' * depth + "1" + "}" * depth, {"a": 1}) == 0
        assert score("json", '{"a":' + "[" * depth + "]" * depth + "}", {"a": 1}) == 0


def test_the_format_shows_the_shape_but_no_value():
    answer_format = make_metric("json", golds=[GOLD]).answer_format
    assert (
        '{"name":string,"total":number,"tags":[string],"address":{"zip":string},"note":null}' in answer_format
    )


LINES = [{"item": f"part {number}", "quantity": number} for number in range(20)]


@pytest.mark.parametrize(
    ("given", "wanted", "value"),
    [
        (LINES[::-1], LINES, 1),
        (LINES[:19], LINES, 38 / 39),
        ([*LINES[:19], {"item": "other", "quantity": 99}], LINES, 19 / 20),
        ([*LINES[:19], {"item": "part 19", "quantity": 99}], LINES, 19.5 / 20),
        ([1, 1], [1], 2 / 3),
        (list(range(99)), [1], 2 / 100),
        ([], [1], 0),
        ([1], [], 0),
    ],
)
def test_a_list_earns_the_f1_of_its_items(given, wanted, value):
    assert score("json", json.dumps({"lines": given}), {"lines": wanted}) == pytest.approx(value)


def test_only_the_item_that_breaks_the_schema_is_wrong(graded):
    schema = {"properties": {"a": {"items": {"type": "integer"}}}}
    assert graded("json", '{"a": [1, "2"]}', {"a": [1, 2]}, schema=schema).value == 0.5
    assert graded("json", '{"a": [1, 3]}', {"a": [1, 2]}).feedback == "a: missing [2]; not expected [3]"
