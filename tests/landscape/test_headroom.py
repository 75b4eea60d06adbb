import numpy as np
import pytest

from landscape.headroom import find_headroom


def test_the_best_of_many_equals_is_not_headroom():
    rng = np.random.default_rng(0)
    results = [find_headroom(rng.random((8, 50)) < 0.6, rng.random(50) < 0.6, rng) for _ in range(60)]
    best = [result.gains[result.best] for result in results]
    assert np.mean([gain.observed > 0.02 for gain in best]) > 0.6  # the uncorrected rule
    assert np.mean([result.worthwhile for result in results]) <= 0.05
    assert np.mean([gain.observed - gain.corrected for gain in best]) > 0.04


@pytest.mark.parametrize(("threshold", "worthwhile"), [(0.02, True), (0.39, True), (0.41, False)])
def test_a_clear_winner_keeps_its_gain_and_meets_the_threshold(threshold, worthwhile):
    baseline, winner = np.arange(100) < 40, np.arange(100) < 80
    result = find_headroom([baseline, winner, baseline], baseline, np.random.default_rng(0), None, threshold)
    assert (result.worthwhile, result.best) == (worthwhile, 1)
    assert result.gains[1].corrected == pytest.approx(0.4)


def test_gains_inside_a_few_groups_are_a_few_observations():
    baseline, winner = np.zeros(60), np.arange(60) < 20
    rng = np.random.default_rng(0)
    assert find_headroom([winner], baseline, rng).worthwhile
    assert not find_headroom([winner], baseline, rng, [str(row // 10) for row in range(60)]).worthwhile


def test_candidates_that_were_screened_out_still_count():
    baseline, winner = np.zeros(100), np.arange(100) < 7
    rng = np.random.default_rng(0)
    assert find_headroom([winner], baseline, rng).worthwhile
    field = [winner[:20], *np.zeros((11, 20))]
    assert not find_headroom([winner], baseline, rng, screened=field).worthwhile
    assert find_headroom([winner], baseline, rng, screened=field, favourite=0).worthwhile
