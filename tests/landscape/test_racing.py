from itertools import pairwise

import numpy as np
import pytest

from landscape.front import Bounds
from landscape.operating_point import supported_point
from landscape.points import Point
from landscape.racing import checkpoints, contribution, promise

BOUNDS, FRONT = Bounds.around(100), [Point(0.6, 100, 1), Point(0.8, 400, 3)]


def test_checkpoints_rise_to_the_last_row():
    assert list(checkpoints(10, 100)) == [10, 20, 40, 100]
    for block in range(1, 30):
        for rows in range(1, 70):
            counts = list(checkpoints(block, rows))
            assert counts[-1] == rows and all(a < b <= 3 * a for a, b in pairwise(counts))


def test_a_dominated_team_promises_only_while_there_is_doubt():
    behind = Point(0.55, 100, 1)
    assert contribution(behind, FRONT, BOUNDS) == promise(behind, 0, FRONT, BOUNDS) == 0
    assert promise(behind, 0.1, FRONT, BOUNDS) > 0 == promise(Point(0.2, 100, 1), 0.1, FRONT, BOUNDS)
    assert promise(FRONT[0], 0, FRONT, BOUNDS) == 0


def test_a_team_that_is_worse_but_free_promises():
    assert promise(Point(0.4, 0, 1), 0, FRONT, BOUNDS) > 0


def test_promise_rises_with_accuracy_and_falls_with_cost():
    rng = np.random.default_rng(0)
    for accuracy, cost, doubt in rng.uniform((0.3, 0, 0), (0.9, 600, 0.1), (60, 3)):
        better, own, dearer = (
            promise(Point(accuracy + gain, cost + more, 2), doubt, FRONT, BOUNDS)
            for gain, more in ((0.05, 0), (0, 0), (0, 100))
        )
        assert better + 1e-12 >= own >= dearer - 1e-12


def chosen(cost, fixed, broken, tolerance=0.05, cheap_cost=100):
    """Of a team at 70% on 200 rows, and one that fixes and breaks so many of them."""
    cheap = np.array([1.0] * 140 + [0.0] * 60)
    dear = np.array([0.0] * broken + [1.0] * (140 - broken + fixed) + [0.0] * (60 - fixed))
    points = [Point(cheap.mean(), cheap_cost, 1), Point(dear.mean(), cost, 1)]
    return ("cheap", "dear")[supported_point(points, [cheap, dear], tolerance)]


def test_a_gain_needs_more_evidence_the_more_it_costs():
    assert (chosen(105, 20, 15), chosen(500, 20, 15), chosen(500, 7, 0)) == ("dear", "cheap", "dear")
    assert chosen(100, 20, 19) == "dear" and chosen(100, 20, 20) == "cheap"
    assert chosen(10, 20, 15, cheap_cost=0) == "cheap" and chosen(500, 20, 15, tolerance=0) == "dear"


@pytest.mark.parametrize("seed", range(30))
def test_the_supported_team_is_within_tolerance_of_the_best_and_none_is_better_for_less(seed):
    rng = np.random.default_rng(seed)
    scores = [(rng.random(rng.choice([20, 60])) < 0.7).astype(float) for _ in range(rng.integers(1, 7))]
    points = [Point(own.mean(), rng.choice([0, 100, 120, 900]), 1) for own in scores]
    point = points[supported_point(points, scores, 0.05)]
    assert point.accuracy >= max(other.accuracy for other in points) - 0.05 - 1e-6
    assert not any(other.dominates(point) for other in points)
