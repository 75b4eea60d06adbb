import numpy as np
import pytest

from evo_mas.studies.comparison import SeedScores, accuracy, difference
from evo_mas.studies.results import CellResult


def sample(seeds, searched, rows=None):
    results = [
        CellResult(
            status="finished",
            rows=(rows or [str(row) for row in range(len(scores))])[: len(scores)],
            groups=[""] * len(scores),
            scores=list(map(float, scores)),
        )
        for scores in seeds
    ]
    return SeedScores.of(results, searched)


def test_differences_are_paired_by_row_and_copies_all_count():
    ours = sample([[1, 0, 1, 1]], False, rows=["a", "a", "b", "c"])
    theirs = sample([[1, 0, 0]], False, rows=["b", "a", "z"])
    assert accuracy(ours).value == 0.75
    assert difference(ours, theirs).value == 0.5
    assert difference(ours, sample([[1]], False, rows=["z"])) is None


def test_a_partial_seed_limits_the_rows_for_all():
    assert accuracy(sample([[1, 1, 0, 0], [1, 0]], False)).value == 0.75


def test_lucky_seeds_do_not_pass_for_a_better_search():
    rng = np.random.default_rng(0)

    def false_alarms(searched):
        def search():
            return sample([rng.random(200) < rng.normal(0.6, 0.1) for _ in range(3)], searched)

        found = [difference(search(), search()) for _ in range(40)]
        return np.mean([not figure.low <= 0 <= figure.high for figure in found])

    assert false_alarms(searched=True) <= 0.05 < 0.3 < false_alarms(searched=False)


def test_asking_a_deterministic_team_again_adds_no_certainty():
    scores = [1, 0, 1, 1, 0, 1, 0, 1]
    once, often = accuracy(sample([scores], False)), accuracy(sample([scores] * 5, False))
    assert (often.low, often.high) == pytest.approx((once.low, once.high))
