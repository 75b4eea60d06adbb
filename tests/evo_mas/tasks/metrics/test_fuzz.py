from fractions import Fraction

import orjson
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from evo_mas.models.reasoning import without_reasoning
from evo_mas.tasks.metrics.extract import EXTRACTORS, extract_answer
from evo_mas.tasks.metrics.numerals import same_number
from experiments.scoring_speed import SHAPES, megabyte
from genomes.interface import TaskInterface

LABELS = ("card", "card_arrival", "None", "C++")
PIECES = [
    *("Answer:", "the answer is", "\\boxed{", "\\frac", "\\text{", "</think>", "```", "####", "**", " or "),
    *'{}()[]$%/,.-=e^"\\ \n0179AIb\u2212\u00bd\u0663\u00b2',
    *LABELS,
]
noise = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=25).map("".join)
quick = settings(derandomize=True, deadline=None, max_examples=100, database=None)


def read(extractor, reply):
    return extract_answer(reply, TaskInterface(extractor=extractor, labels=LABELS))


@settings(quick, max_examples=300)
@given(noise)
def test_any_reply_gives_a_well_formed_answer_or_none(reply):
    answers = {extractor: read(extractor, reply) for extractor in EXTRACTORS}
    assert "" not in answers.values()
    assert answers["label"] in (None, *LABELS)
    assert answers["choice"] in (None, *"ABCDEFGHIJKLMNOPQRSTUVWXYZ")
    if number := answers["number"]:
        assert read("number", f"Answer: {number}") == number
        assert not same_number(number, "123456789.5")


@quick
@given(
    noise, st.sampled_from("ABCDEFGHIJ"), st.sampled_from(LABELS), st.sampled_from(["{}", "**{}**", "{}."])
)
def test_no_reasoning_hides_the_final_line(reasoning, letter, label, dress):
    for extractor, answer in [("choice", letter), ("label", label), ("number", "-17"), ("exact", "paris")]:
        assert read(extractor, f"{reasoning}\nAnswer: {dress.format(answer)}") == answer
    assert read("math", f"{reasoning}\n\\boxed{{x^{{2}}}}") == "x^{2}"


@quick
@given(
    st.decimals(-(10**12), 10**12, places=2),
    st.sampled_from(["{}", "{:,}", "${:,}", "\\boxed{{{}}}", "It comes to {:,} dollars."]),
)
def test_numbers_survive_their_dress(number, dress):
    assert Fraction(read("number", dress.format(number))) == number


@quick
@given(st.dictionaries(st.text(), st.text() | st.integers(0, 99) | st.lists(st.text()), min_size=1))
def test_objects_survive_prose_and_fences(value):
    reply = f"Here {{it}} is:\n```json\n{orjson.dumps(value, option=orjson.OPT_INDENT_2).decode()}\n```"
    assume(without_reasoning(reply) == reply)
    assert orjson.loads(read("json", reply)) == value


@pytest.mark.parametrize("shape", ["digits", "open boxes", "open braces", "open string", "spaces", "fences"])
def test_a_hostile_megabyte_does_not_hide_the_answer(shape):
    """Quadratic reading would take hours here. experiments.scoring_speed measures every shape."""
    reply = megabyte(SHAPES[shape]) + '\n```python\ndef f(): return 1\n```\n{"a": 1}\nAnswer: **7**'
    assert [read(extractor, reply) for extractor in ("number", "math", "exact")] == ["7"] * 3
    assert read("json", reply) == '{"a":1}'
    assert read("choice", reply) is None
