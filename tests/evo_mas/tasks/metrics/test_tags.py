import random

import pytest
from sklearn.metrics import f1_score

from evo_mas import score
from evo_mas.errors import InputError
from evo_mas.tasks.metrics.extract import extract_answer
from genomes.interface import TaskInterface

LABELS = ("bug", "docs", "ui_design", "research and development")
INTERFACE = TaskInterface(extractor="tags", labels=LABELS)


@pytest.mark.parametrize(
    "reply",
    [
        "bug, docs",
        "Docs; Bug.",
        "docs\nbug",
        "bug docs",
        "#bug #docs",
        "bug and docs",
        "bug, and docs",
        "bug, docs, bug",
        "bug, docs, not ui_design",
        '["bug", "docs"]',
        "['bug', 'docs']",
        '```json\n{"tags": ["bug", "docs"], "why": "no ui design"}\n```',
        '{"bug": true, "docs": true, "ui_design": false}',
        '{"answer": "bug, docs"}',
        "- bug\n- docs",
        "These apply:\n1. **bug**: it crashes, badly\n2. **docs** - a page is wrong\n3. ui_design: no",
        "It looks like ui_design at first.\nAnswer: bug, docs",
        "Labels: bug, docs\nReason: the ui design is fine",
        "It touches the ui design a little.\n\nbug, docs",
        "bug, docs\n\nThe ui design is fine.",
        "The tags are bug and docs.",
        "This is a bug, and the docs are wrong too.",
        "<answer>bug, docs</answer>",
        "<think>ui_design?</think>bug\u3001docs",
    ],
)
def test_a_set_is_read_however_it_is_listed(reply):
    assert extract_answer(reply, INTERFACE) == "bug, docs"
    assert score("tags", reply, ["docs", "bug"], labels=LABELS) == 1


@pytest.mark.parametrize(
    "reply", ["", "bug or docs", "I cannot help with a bug.", "weather", "Answer: unsure"]
)
def test_no_set_is_read_from_a_hedge_or_a_refusal(reply):
    assert extract_answer(reply, INTERFACE) is None
    assert score("tags", reply, [], labels=LABELS) == 0


def test_the_score_is_the_f1_of_the_two_sets():
    rng = random.Random(0)
    for _ in range(40):
        true, given = ([rng.random() < 0.5 for _ in LABELS] for _ in range(2))
        gold, tags = ([label for label, has in zip(LABELS, row, strict=True) if has] for row in (true, given))
        value = score("tags", ", ".join(tags) or "none", gold, labels=LABELS)
        assert value == pytest.approx(f1_score(true, given, zero_division=1))


def test_a_made_up_tag_costs_precision_and_is_named(graded):
    result = graded("tags", "bug, weather", ("bug", "docs"), labels=LABELS)
    assert (result.value, result.answer) == (0.5, "bug")
    assert result.feedback == "Missing: docs\nNot expected: weather"


def test_labels_may_be_unknown_numbers_or_hold_commas():
    assert score("tags", "b, c", ["a", "b"]) == 0.5
    assert score("tags", "[14, 0]", [0, 5, 14], labels=range(20)) == 0.8
    assert score("tags", "c | a, b", ["a, b", "c"], labels=["a, b", "c", "d"]) == 1
    assert score("tags", "[]", [], labels=["none", "a"]) == 1
    with pytest.raises(InputError, match="'c' is not one of the labels"):
        score("tags", "a", ["c"], labels=["a", "b"])


@pytest.mark.parametrize(
    ("reply", "gold", "value"),
    [
        ("It is in  NEW **York**, I think.", "New York", 1),
        ("Try the second.", ["first", "second"], 1),
        ("\u5728\u5317\u4eac\u5e02", "\u5317\u4eac", 1),
        ("It costs $42.", "42", 1),
        ("It costs $420.", "42", 0),
        ("It costs $1.42.", "42", 0),
        ("A category", "cat", 0),
        ("<think>cat</think>dog", "cat", 0),
    ],
)
def test_contains(reply, gold, value):
    assert score("contains", reply, gold) == value
