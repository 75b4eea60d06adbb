import pytest
from scipy.stats import binomtest

from evo_mas.audit.measures import compare, floor_checks, interval
from evo_mas.tasks.metrics.objective import Objective
from experiments.objective_calibration import WORLDS, Scored, rates
from genomes.trace import Score

LABELS = ("a", "b", "c")


def scored(golds, answers):
    return [Scored(gold, Score(float(gold == one), one)) for gold, one in zip(golds, answers, strict=True)]


@pytest.mark.parametrize("world", ["95/5, equal teams, 300 rows", "95/5, equal teams, 100 groups of 5"])
def test_false_wins_on_macro_f1_stay_rare(world):
    wins, losses, misses = rates(WORLDS[world], "macro_f1", trials=60)
    assert wins + losses <= 0.05
    assert misses <= 0.1


@pytest.mark.parametrize("name", ["macro_f1", "balanced_accuracy"])
def test_a_gain_on_the_rare_class_is_shown_where_accuracy_falls(name):
    golds = "a" * 380 + "b" * 20
    team, lazy = scored(golds, "b" * 22 + "a" * 358 + "b" * 20), scored(golds, "a" * 400)
    objective = Objective(name, labels=LABELS)
    comparison = compare(objective, team, lazy)
    assert comparison.difference == pytest.approx(objective.value(team) - objective.value(lazy))
    assert 0 < comparison.interval[0] < comparison.difference < comparison.interval[1]
    assert comparison.p_value < 0.05
    assert compare(Objective(), team, lazy).difference < 0
    low, high = interval(objective, team)
    assert low < objective.value(team) < high


def test_one_stray_label_is_no_evidence():
    golds = "ab" * 100
    comparison = compare(
        Objective("macro_f1", labels=LABELS), scored(golds, golds), scored(golds, "c" + golds[1:])
    )
    assert comparison.difference > 0.3
    assert comparison.interval[0] < 0
    assert comparison.p_value > 0.05


def test_a_floor_has_the_exact_interval_of_its_own_rows():
    objective = Objective(floors={"recall:b": 0.8, "precision:b": 0.8, "recall:c": 0.5}, labels=LABELS)
    recall, precision, untested = floor_checks(
        objective, scored("b" * 20 + "a" * 80, "a" * 2 + "b" * 28 + "a" * 70)
    )
    assert (recall.value, recall.rows, recall.held) == (0.9, 20, True)
    assert recall.interval == pytest.approx(tuple(binomtest(18, 20).proportion_ci()), abs=0.005)
    assert (precision.rows, precision.held) == (28, False)
    assert (untested.value, untested.held) == (None, False)
