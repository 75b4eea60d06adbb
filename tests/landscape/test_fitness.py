import numpy as np
import pytest

from landscape.fitness import Design, FitnessModel

ROWS = 200


def scores(accuracy, rows, rng):
    return (rng.random(rows) < accuracy).astype(float)


def test_a_lucky_first_block_is_discounted_and_only_unmet_rows_leave_doubt():
    rng = np.random.default_rng(0)
    known, lucky = Design("known", {}), Design("lucky", {})
    model = FitnessModel([known, lucky], [scores(0.6, ROWS, rng), np.array([1.0] * 7 + [0.0])], ROWS)
    assert model.predict(known) == pytest.approx((0.6, 0), abs=0.08) and model.predict(known).doubt == 0
    assert model.predict(lucky).accuracy < 0.75 and model.predict(lucky).doubt > 0


@pytest.mark.parametrize("seed", range(5))
def test_a_child_is_forecast_from_its_genes_and_a_new_gene_adds_doubt(seed):
    rng = np.random.default_rng(seed)
    designs = [Design("plain", {}), Design("good", {"good": 1}), Design("bad", {"bad": 1})]
    model = FitnessModel(designs, [scores(p, ROWS, rng) for p in (0.5, 0.85, 0.2)], ROWS)
    good, plain, bad = (model.predict(Design("child", genes)) for genes in ({"good": 1}, {}, {"bad": 1}))
    assert good.accuracy - 0.15 > plain.accuracy > bad.accuracy + 0.15
    novel = model.predict(Design("child", {"new": 1}))
    assert novel.accuracy == plain.accuracy and novel.doubt > plain.doubt


def test_easy_first_rows_do_not_flatter_a_team_that_has_met_only_them():
    full = np.array([1.0] * 20 + [0.0, 1.0, 0.0] * 60)
    designs = [Design(name, {}) for name in "abc"]
    model = FitnessModel(designs, [full, full, full[:20]], ROWS)
    assert model.predict(designs[2]).accuracy == pytest.approx(full.mean(), abs=0.05)


def test_accuracy_known_from_elsewhere_moves_a_forecast():
    model = FitnessModel([Design("a", {})], [np.array([0.0, 1.0] * 100)], ROWS)
    assert model.predict(Design("b", {}, 0.2)).accuracy == pytest.approx(0.7, abs=0.01)


def test_beliefs_are_nearer_the_truth_than_raw_scores():
    believed, raw = [], []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        effects, genes = rng.normal(0, 0.05, 4), rng.integers(2, size=(16, 4))
        truth = 0.6 + genes @ effects
        designs = [Design(str(n), dict(enumerate(own))) for n, own in enumerate(genes)]
        seen = [scores(p, 25 if n else ROWS, rng) for n, p in enumerate(truth)]
        model = FitnessModel(designs, seen, ROWS)
        believed += [model.predict(one).accuracy - p for one, p in zip(designs, truth, strict=True)]
        raw += [own.mean() - p for own, p in zip(seen, truth, strict=True)]
    assert np.mean(np.square(believed)) < 0.6 * np.mean(np.square(raw))


@pytest.mark.parametrize("seen", [[[1.0]], [[0.0] * 9] * 3, [[1.0] * 9, [1.0]], [[-3.0, 4.0], [0.5]]])
def test_degenerate_scores_give_usable_figures(seen):
    designs = [Design(str(n), {"shared": 1}) for n in range(len(seen))]
    model = FitnessModel(designs, [np.array(own) for own in seen], len(seen[0]))
    for design in (*designs, Design("child", {"new": 1})):
        accuracy, doubt = model.predict(design)
        assert 0 <= accuracy <= 1 and 0 <= doubt < 1
