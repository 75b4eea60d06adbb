from collections import Counter

import numpy as np
import pytest

from landscape.points import Point, non_dominated
from operators.elites import EliteArchive
from operators.survival import ranking, survive, tournament
from tests.support.spaces import chain


def survivors(points, count, deficit=0.0, sizes=None):
    teams = [chain(*[f"team {n}"] * size) for n, size in enumerate(sizes or [1] * len(points))]
    return survive(teams, [Point(*point) for point in points], count, 0.05, deficit)


def test_the_order_is_floor_then_front_then_crowding_then_position():
    points = [
        Point(0.50, 10, 1),  # on the front, but 0.35 under the floor of 0.85
        Point(0.87, 900, 1),  # second front
        Point(0.86, 110, 1),  # between 100 and 300 tokens: crowding 0.6 + 0.5
        Point(0.88, 300, 1),  # between 110 and 500 tokens: crowding 0.8 + 0.975
        Point(0.90, 500, 1),  # an end of the front
        Point(0.85, 100, 1),  # the other end, exactly on the floor
        Point(0.84, 999, 1),  # 0.01 under the floor
    ]
    assert [merit.position for merit in ranking(points, 0.05)] == [4, 5, 3, 2, 1, 6, 0]


def test_equal_points_are_equally_crowded():
    points = [Point(0.9, 300, 1), Point(0.88, 200, 1), Point(0.88, 200, 1), Point(0.86, 100, 1)]
    assert [merit.position for merit in ranking(points, 0.05)] == [0, 3, 1, 2]


def test_a_full_bin_gives_way_sooner_when_diversity_is_low():
    # Costs cut at 126.7 and 333.3, so the bins are {0, 1}, {2, 3} and {4, 5}. Teams 0 to 3 are the front.
    points = [(0.86, 100, 1), (0.87, 120, 1), (0.88, 130, 1), (0.9, 300, 1), (0.89, 400, 1), (0.88, 500, 1)]
    assert set(survivors(points, 3, deficit=0.0)) == {0, 2, 3}  # two to a bin
    assert set(survivors(points, 3, deficit=1.0)) == {0, 3, 4}  # one to a bin


@pytest.mark.parametrize(("accuracy", "kept"), [(0.86, True), (0.80, False)])
def test_the_quota_keeps_a_rich_team_only_above_the_floor(accuracy, kept):
    front = [(0.86 + 0.008 * n, 100 + 50 * n, 1) for n in range(6)]
    points = [*front, (accuracy, 130, 1)]
    assert (6 in survivors(points, 4, sizes=[1] * 6 + [3])) == kept
    assert 6 not in survivors(points, 4)


def test_survivors_are_distinct_feasible_first_and_hold_the_most_accurate():
    for seed in range(150):
        rng = np.random.default_rng(seed)
        names, count = rng.integers(14, size=rng.integers(1, 20)), int(rng.integers(1, 9))
        figures = rng.integers(1, 6, (14, 3)).tolist()
        teams = [chain(*[f"team {n}"] * figures[n][2]) for n in names]
        points = [Point(0.8 + figures[n][0] / 40, 100 * figures[n][1], figures[n][2]) for n in names]
        chosen = survive(teams, points, count, 0.05, rng.random())
        assert len(chosen) == len({teams[place] for place in chosen}) == min(count, len(set(teams)))
        best = max(point.accuracy for point in points)
        assert best in [points[place].accuracy for place in chosen]
        feasible = {team for team, point in zip(teams, points, strict=True) if point.accuracy > best - 0.06}
        assert {teams[place] for place in chosen[: len(feasible)]} <= feasible


def test_a_tournament_picks_the_better_of_two():
    rng = np.random.default_rng(0)
    wins = Counter(tournament(4, rng) for _ in range(4000))
    assert [wins[place] / 4000 for place in range(4)] == pytest.approx(
        [7 / 16, 5 / 16, 3 / 16, 1 / 16], abs=0.03
    )


def test_the_archive_is_the_front_of_all_that_it_has_seen():
    rng, archive = np.random.default_rng(0), EliteArchive()
    teams = [chain(f"team {n}") for n in range(60)]
    points = [Point(a / 10, a + c, k) for a, c, k in rng.integers(1, 9, (60, 3)).tolist()]
    for end in range(10, 61, 10):
        archive.update(teams[end - 10 : end], points[end - 10 : end])
        assert set(archive.genomes) == {teams[place] for place in non_dominated(points[:end])}


def test_lost_elites_come_back_every_third_generation():
    archive, (a, b, c, d) = EliteArchive(), map(chain, "abcd")
    points = [Point(0.6 + n / 10, 100 * (n + 1), 1) for n in range(4)]
    archive.update([d, c, b, a], points)
    assert archive.reinject(2, [b]) == []
    assert archive.reinject(3, [b]) == [a, c]
    assert archive.reinject(6, [a, b]) == [c, d]
