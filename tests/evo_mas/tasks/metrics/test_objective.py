import random
from statistics import fmean
from types import SimpleNamespace

import pytest
from sklearn import metrics

from evo_mas.errors import InputError
from evo_mas.tasks.metrics.objective import Objective
from genomes.trace import Score

LABELS = ("a", "b", "c", "d")


def outcomes_of(golds, answers):
    return [
        SimpleNamespace(gold=gold, score=Score(float(gold == answer), answer))
        for gold, answer in zip(golds, answers, strict=True)
    ]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("seed", range(12))
def test_measures_equal_scikit_learn(seed):
    rng = random.Random(seed)
    golds = rng.choices(LABELS, [20, 5, 1, 1], k=rng.choice([6, 40, 300]))
    answers = [gold if rng.random() < 0.6 else rng.choice([*LABELS, None]) for gold in golds]
    outcomes, given = outcomes_of(golds, answers), [answer or "" for answer in answers]
    present = sorted({*golds, *given} - {""})
    expected = {
        "accuracy": metrics.accuracy_score(golds, given),
        "macro_f1": metrics.f1_score(golds, given, labels=present, average="macro"),
        "balanced_accuracy": metrics.balanced_accuracy_score(golds, given),
    }
    for name, value in expected.items():
        objective = Objective(name, labels=LABELS)
        assert objective.value(outcomes) == pytest.approx(value)
        assert fmean(objective.contributions(outcomes)) == pytest.approx(value)
    columns = metrics.precision_recall_fscore_support(golds, given, labels=present, zero_division=0)
    for line, theirs in zip(objective.by_class(outcomes), zip(*columns, strict=True), strict=True):
        assert (line.precision, line.recall, line.f1, line.support) == pytest.approx(theirs)
    ours, names = objective.confusion(outcomes), [*LABELS, ""]
    matrix = [[ours.get(true, {}).get(answer, 0) for answer in names] for true in names]
    assert matrix == metrics.confusion_matrix(golds, given, labels=names).tolist()


def test_macro_f1_of_sets_equals_scikit_learn():
    rng = random.Random(0)
    true, given = ([[rng.random() < 0.4 for _ in LABELS] for _ in range(60)] for _ in range(2))
    golds, answers = (
        [", ".join(label for label, has in zip(LABELS, row, strict=True) if has) for row in rows]
        for rows in (true, given)
    )
    value = Objective("macro_f1", labels=LABELS, multi_label=True).value(outcomes_of(golds, answers))
    assert value == pytest.approx(metrics.f1_score(true, given, average="macro"))


def test_shortfall_sums_the_floors_missed():
    outcomes = outcomes_of("aaabb", "aabba")
    floors = {"recall:b": 0.9, "precision:a": 2 / 3, "recall:c": 0.9, "accuracy": 0.7}
    assert Objective(floors=floors, labels=LABELS).shortfall(outcomes) == pytest.approx(0.4 + 0.1)
    assert Objective(floors={"precision:b": 0.5}, labels=LABELS).shortfall(outcomes_of("ab", "aa")) == 0.5


def test_a_row_without_an_answer_scores_0_on_every_named_metric():
    scores = [Score(1, "x", parts={"tone": 1.0}), Score(0, None), Score(1, "x")]
    outcomes = [SimpleNamespace(gold="", score=score) for score in scores]
    assert Objective().named(outcomes) == {"tone": 0.5}
    assert Objective(floors={"tone": 0.75}).shortfall(outcomes) == 0.25


@pytest.mark.parametrize(
    ("objective", "message"),
    [
        (Objective("macro_f1"), "needs classes"),
        (Objective(floors={"recall:frud": 0.9}, labels=("fraud", "ok")), "fraud"),
        (Objective(floors={"tome": 0.9}), "tone"),
    ],
)
def test_a_measure_that_the_task_lacks_is_refused(objective, message):
    with pytest.raises(InputError, match=message):
        objective.check(["tone"])
