import sys

import numpy as np
import pytest

from evo_mas.errors import InputError
from evo_mas.tasks.metrics.registry import make_metric
from genomes.trace import Score


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        (True, Score(1.0, "hi")),
        (np.bool_(False), Score(0.0, "hi")),
        (np.float32(0.5), Score(0.5, "hi")),
        ((0.25, "too short"), Score(0.25, "hi", "too short")),
        ({"score": 0, "feedback": "no", "answer": None}, Score(0.0, None, "no")),
        (Score(1, "x", "y"), Score(1.0, "x", "y")),
    ],
)
def test_results(graded, result, expected):
    assert graded(lambda reply, gold: result, "hi", "g") == expected


def test_an_async_function_gets_the_row_and_question(graded):
    async def metric(reply, gold, row, question):
        return 1, f"{reply} {gold} {row['extra']} {question}"

    assert graded(metric, "r", "g", question="q", record={"extra": "e"}).feedback == "r g e q"


@pytest.mark.parametrize("result", [None, 7, -0.1, float("nan"), "1", (1, 2, 3), {"value": 1}, np.ones(2)])
def test_a_bad_result_stops_the_run(graded, result):
    with pytest.raises(InputError, match=r"(?s)returned .* on line 7"):
        graded(lambda reply, gold: result, "hi", "g")


def test_a_crash_is_not_a_wrong_answer(graded):
    with pytest.raises(InputError, match=r"line 7.*ZeroDivisionError"):
        graded(lambda reply, gold: 1 / 0, "hi", "g")


def test_a_wrong_signature_is_refused_at_once():
    with pytest.raises(InputError, match=r"must take \(reply, gold\)"):
        make_metric(lambda reply: 1)


def test_editing_the_file_changes_the_version(graded, tmp_path):
    versions = []
    for limit in (1, 10):
        (tmp_path / "mine.py").write_text(
            f"LIMIT = {limit}\ndef short(reply, gold): return len(reply) < LIMIT"
        )
        metric = make_metric("mine.py:short", folder=tmp_path)
        assert graded(metric, "abc", "").value == (limit == 10)
        versions.append(metric.version)
    assert versions[0] != versions[1]


def test_rounding_errors_are_no_fault(graded):
    assert graded(lambda reply, gold: 1.0000000000000002, "hi", "g").value == 1
    assert graded(lambda reply, gold: 0.3 - 0.1 - 0.2, "hi", "g").value == 0


@pytest.mark.parametrize("is_async", [False, True])
def test_an_exit_is_an_error_with_a_name(graded, is_async):
    def leave(reply, gold):
        sys.exit(0)

    async def leave_later(reply, gold):
        sys.exit(0)

    with pytest.raises(InputError, match=r"metric leave.* on line 7.*SystemExit"):
        graded(leave_later if is_async else leave, "hi", "g")


def test_extra_numbers_are_kept_as_named_metrics(graded):
    result = {"score": 1, "polite": np.bool_(True), "words": 12, "note": "fine", "empty": float("nan")}
    assert graded(lambda reply, gold: result, "hi", "g").parts == {"polite": 1, "words": 12}
