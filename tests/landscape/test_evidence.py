import math

import numpy as np
import pytest

from landscape.evidence import RowModel, chance

STEADY = RowModel.fit([(1.0, 1.0), (0.0, 0.0)] * 20)
ERRATIC = RowModel.fit([(1.0, 0.0), (1.0, 1.0), (0.0, 1.0), (0.0, 0.0)] * 10)


def test_a_mended_row_says_more_where_failures_repeat():
    assert STEADY.expected([0.0]) < ERRATIC.expected([0.0])
    assert STEADY.effect([1.0], [0.0], 0.5).log_odds > ERRATIC.effect([1.0], [0.0], 0.5).log_odds > 0


def test_mending_and_breaking_both_show_an_effect_and_no_change_speaks_against_one():
    mended, broken = STEADY.effect([1.0] * 2, [0.0] * 2, 0.5), STEADY.effect([0.0] * 2, [1.0] * 2, 0.5)
    assert mended.gain > 0.5 and broken.gain < -0.4 and min(mended.log_odds, broken.log_odds) > 0
    assert STEADY.effect([0.0] * 2, [0.0] * 2, 0.5).log_odds < 0
    assert STEADY.effect([1.0], [0.0], 0.0) == (0, 0)


def test_partial_credit_counts_by_its_size():
    whole, part = STEADY.effect([1.0], [0.0], 0.5), STEADY.effect([0.6], [0.4], 0.5)
    assert part == pytest.approx((whole.log_odds, whole.gain / 5))


def test_repeats_of_one_row_cannot_prove_an_edit():
    assert STEADY.effect([1.0] * 50, [0.0] * 50, 0.5) == STEADY.effect([1.0] * 20, [0.0] * 20, 0.5)


def test_the_share_of_edits_that_work_is_learnt_from_their_tests():
    assert STEADY.calibrated([]).log_odds == 0
    assert STEADY.calibrated([-5.0] * 30).log_odds < -1 < 1 < STEADY.calibrated([5.0] * 30).log_odds
    assert (chance(-1e6), chance(0), chance(1e6)) == (0, 0.5, 1)


def test_rows_picked_for_failing_do_not_make_an_idle_edit_look_good():
    rng = np.random.default_rng(0)
    chances = rng.beta(1, 1, 2000)
    runs = (rng.random((2000, 3)) < chances[:, None]).astype(float)
    model = RowModel.fit(runs[:, :2].tolist())
    failed = runs[runs[:, 0] == 0]
    assert failed[:, 2].mean() > 0.25
    assert sum(model.effect([row[2]], [row[0]], 0.5).log_odds for row in failed) < 0


def test_any_scores_give_finite_effects():
    rng = np.random.default_rng(0)
    for _ in range(300):
        new, old, other = (rng.choice([0, 0.3, 1], rng.integers(1, 7)).tolist() for _ in range(3))
        effect = RowModel.fit([old, other, []]).effect(new, old, rng.random())
        assert math.isfinite(effect.log_odds) and -1 <= effect.gain <= 1
