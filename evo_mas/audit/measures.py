"""Intervals, paired comparisons and floor checks on a task's objective, for the audit and for `eval`."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from evo_mas.tasks.metrics.classes import Classes, Prediction
from evo_mas.tasks.metrics.objective import FloorCheck, Objective, Scored, is_by_class, row_value
from landscape import audit_statistics
from landscape.audit_statistics import Comparison, Gains
from landscape.bounded_mean import Groups
from landscape.class_statistics import ClassRatios, class_gains, class_interval
from landscape.points import ROUNDING


def interval(
    objective: Objective, outcomes: Sequence[Scored], groups: Groups = None, alpha: float = 0.05
) -> tuple[float, float]:
    """Holds the objective's true value with probability 1 - alpha."""
    return _interval(objective, objective.name, outcomes, groups, alpha)[0]


def compare(
    objective: Objective,
    outcomes: Sequence[Scored],
    baseline: Sequence[Scored],
    groups: Groups = None,
    alpha: float = 0.05,
    comparisons: int = 1,
) -> Comparison:
    """Two teams on the same rows. Two-sided, and corrected for the number of comparisons."""
    return gains(objective, outcomes, baseline, groups).compared(alpha, comparisons)


def gains(
    objective: Objective, outcomes: Sequence[Scored], baseline: Sequence[Scored], groups: Groups = None
) -> Gains:
    if objective.name == "accuracy":
        scores = objective.contributions(outcomes), objective.contributions(baseline)
        return Gains(audit_statistics.differences(*scores, groups))
    ours, theirs = objective.predictions(outcomes), objective.predictions(baseline)
    columns = _columns([*ours, *theirs])
    true = {label for labels, _ in ours for label in labels}
    present = np.array([label in true for label in columns], dtype=float)
    team, other = (_ratios(objective.name, side, columns) for side in (ours, theirs))
    return class_gains(team, other, present, groups)


def floor_checks(
    objective: Objective, outcomes: Sequence[Scored], groups: Groups = None, alpha: float = 0.05
) -> list[FloorCheck]:
    """A floor that no row tests is not held."""
    checks = []
    for measure, floor in objective.floors.items():
        value = objective.measure(measure, outcomes)
        limits, rows = _interval(objective, measure, outcomes, groups, alpha)
        held = value is not None and value >= floor - ROUNDING
        checks.append(FloorCheck(measure, floor, value, limits, rows, held))
    return checks


def _interval(
    objective: Objective, measure: str, outcomes: Sequence[Scored], groups: Groups, alpha: float
) -> tuple[tuple[float, float], int]:
    """With the number of rows that it rests on."""
    kind, _, label = measure.partition(":")
    values: list[float | None]
    if not is_by_class(measure):
        values = [row_value(measure, outcome.score) for outcome in outcomes]
    elif not label:
        predictions = objective.predictions(outcomes)
        return class_interval(_ratios(kind, predictions, _columns(predictions)), groups, alpha), len(outcomes)
    else:
        values = [
            float(label in true and label in given)
            if label in (true if kind == "recall" else given)
            else None
            for true, given in objective.predictions(outcomes)
        ]
    # A user's named metric may stray outside 0 to 1, where floors lie.
    known = {row: min(1.0, max(0.0, value)) for row, value in enumerate(values) if value is not None}
    if not known:
        return (0.0, 1.0), 0
    their_groups = None if groups is None else [groups[row] for row in known]
    return audit_statistics.interval(list(known.values()), their_groups, alpha), len(known)


def _columns(predictions: Sequence[Prediction]) -> dict[str, int]:
    labels = sorted({label for true, given in predictions for label in (*true, *given)})
    return {label: column for column, label in enumerate(labels)}


def _ratios(name: str, predictions: Sequence[Prediction], columns: dict[str, int]) -> ClassRatios:
    def matrix(rows: Sequence[Classes]) -> csr_array:
        cells = [(row, columns[label]) for row, labels in enumerate(rows) for label in labels]
        places = np.array(cells, dtype=int).reshape(-1, 2).T
        return csr_array((np.ones(len(cells)), tuple(places)), shape=(len(rows), len(columns)))

    true, given = (matrix(side) for side in zip(*predictions, strict=True))
    return ClassRatios(true * given, (true + given) / 2 if name == "macro_f1" else true)
