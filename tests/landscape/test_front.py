import math

import numpy as np
import pytest

from landscape.fdc import crossover_bias, fitness_distance_correlation, preference
from landscape.front import Bounds, hypervolume, missing_regions, spacing, widest_gap
from landscape.operating_point import knee, operating_point
from landscape.points import Point, non_dominated
from landscape.ruggedness import LandscapeShape, survey
from tests.support.spaces import chain

BOUNDS = Bounds(1, 10_000)  # each tenfold step in cost is a quarter of the cube


def random_points(rng):
    return [Point(a / 50, c * 100, k) for a, c, k in rng.integers([40, 0, 1], [51, 9, 4], (12, 3)).tolist()]


def test_the_front_is_what_nothing_dominates():
    for seed in range(50):
        points = random_points(np.random.default_rng(seed))
        losses = np.array([(-point.accuracy, point.cost, point.complexity) for point in points])
        beaten = [((losses <= loss).all(1) & (losses < loss).any(1)).any() for loss in losses]
        assert non_dominated(points) == [place for place, lost in enumerate(beaten) if not lost]


def test_a_point_refuses_nan():
    with pytest.raises(ValueError, match="finite"):
        Point(math.nan, 1, 1)


@pytest.mark.parametrize(
    ("points", "chosen"),
    [
        ([(0.9, 1000, 1), (0.885, 800, 1)], 1),  # exactly 1.5 points for exactly 20%
        ([(0.9, 1000, 1), (0.884, 800, 1)], 0),  # the gain is worth it
        ([(0.9, 1000, 1), (0.899, 801, 1)], 0),  # the saving is too small
        # The tail begins at 1,600. The dearest goes; the next is as wasteful, but not in the tail.
        ([(0.9, 2000, 1), (0.895, 1000, 1), (0.89, 100, 1)], 1),
        # A dominated team does not move the tail.
        ([(0.9, 1000, 1), (0.89, 100, 1), (0.88, 9000, 1)], 1),
        ([(0.9, 100, 5), (0.9, 110, 1)], 0),  # cost breaks a tie before size
        ([(0.8, 0, 1), (0.9, 0, 3), (0.89, 0, 2)], 1),  # free models
        ([(0.2, 10, 1)], 0),
    ],
)
def test_the_operating_point_by_hand(points, chosen):
    assert operating_point([Point(*point) for point in points], 0.05) == chosen


def test_a_team_under_the_floor_cannot_displace_the_best():
    points = [Point(0.9, 1000, 1), Point(0.89, 100, 1)]
    assert (operating_point(points, 0.01), operating_point(points, 0.009)) == (1, 0)


def test_the_operating_point_is_on_the_front_whatever_the_order():
    for seed in range(50):
        points = random_points(np.random.default_rng(seed))
        chosen = operating_point(points, 0.05)
        assert chosen in non_dominated(points)
        assert points[::-1][operating_point(points[::-1], 0.05)] == points[chosen]


def test_the_knee():
    assert knee([Point(0.9, 1000, 1), Point(0.85, 200, 1), Point(0.5, 100, 1)]) == 1
    assert knee([Point(0.9, 1000, 1), Point(0.55, 900, 1), Point(0.5, 100, 1)]) == 0


def test_hypervolume_by_hand():
    cheap, dear = Point(0.4, 10, 1), Point(0.8, 100, 1)
    assert hypervolume([cheap], BOUNDS) == pytest.approx(0.4 * 0.75)
    assert hypervolume([cheap, dear], BOUNDS) == pytest.approx(0.4 * 0.75 + 0.4 * 0.5)
    assert hypervolume([Point(1, 0, 1)], BOUNDS) == 1 and hypervolume([], BOUNDS) == 0
    assert hypervolume([Point(0.4, 10, 5)], BOUNDS) < hypervolume([cheap], BOUNDS)


def test_another_team_never_lowers_the_hypervolume():
    points = random_points(np.random.default_rng(0))
    volumes = [hypervolume(points[:end], Bounds.around(300)) for end in range(len(points))]
    assert np.diff(volumes).min() > -1e-12


def test_spacing_gaps_and_coverage():
    even = [Point(0.2, 10, 1), Point(0.4, 100, 1), Point(0.6, 1000, 1)]
    assert spacing([*even, even[0]], BOUNDS) == pytest.approx(0) == spacing(even[:1], BOUNDS)
    split = [Point(0.9, 1000, 1), Point(0.2, 10, 1), Point(0.3, 10**1.5, 1)]
    assert spacing(split, BOUNDS) > 0.3
    assert widest_gap(split, BOUNDS) == (pytest.approx(math.hypot(0.6, 0.375)), 2, 0)
    assert missing_regions([Point(0.5, 1, 3), Point(0.6, 1, 9)]) == (1,)


def test_the_preference_score():
    assert preference(Point(0.5, 3200, 10), 100) == pytest.approx(0.25 / (2 * 2**0.2))
    assert preference(Point(0.5, 0, 10), 0) == pytest.approx(0.25 / 2**0.2)


def test_fdc_is_negative_where_better_teams_are_more_alike():
    teams = [chain(*roles) for roles in ("abc", "abz", "ayz", "xyz")]

    def fdc(*accuracies):
        return fitness_distance_correlation(teams, [Point(accuracy, 100, 5) for accuracy in accuracies])

    assert fdc(0.9, 0.8, 0.7, 0.6) == pytest.approx(-1)
    assert fdc(0.9, 0.6, 0.7, 0.8) == pytest.approx(1 - 6 * (9 + 1 + 1 + 1) / (4 * 15))
    assert fdc(0.5, 0.5, 0.5, 0.5) == 0
    assert crossover_bias(-1) == 0.2


def test_the_terrain_of_two_families():
    teams = [chain(*family, str(n)) for family in ("ab", "vwxyz") for n in range(4)]

    def shape(*accuracies):
        return survey(teams, [Point(accuracy, 100, 1) for accuracy in accuracies])

    assert shape(*[0.5] * 4, *[0.9] * 4) == LandscapeShape(neutrality=1, multimodality=0, ruggedness=0)
    # Each family has one peak, which is 0.4 from its three relatives. Any two teams differ by 12/28 of that.
    assert shape(*[0.9, 0.5, 0.5, 0.5] * 2) == LandscapeShape(neutrality=0, multimodality=0.5, ruggedness=1)
    assert survey(teams[:1], [Point(0.5, 1, 1)]) == LandscapeShape()
