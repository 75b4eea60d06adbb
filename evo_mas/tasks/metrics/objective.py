"""What a search maximizes over a set of rows, and the floors that a team must hold."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean
from typing import Protocol

from evo_mas.errors import InputError
from evo_mas.spelling import suggest
from evo_mas.tasks.metrics.classes import ClassScore, Prediction, class_table, confusion_matrix, label_joint
from genomes.trace import Score
from landscape.points import ROUNDING

TITLES = {"accuracy": "accuracy", "macro_f1": "macro-F1", "balanced_accuracy": "balanced accuracy"}


class Scored(Protocol):
    """All that an objective reads of an `Outcome`."""

    @property
    def gold(self) -> str: ...

    @property
    def score(self) -> Score: ...


@dataclass(frozen=True)
class FloorCheck:
    """A floor, held against some rows."""

    measure: str
    floor: float
    value: float | None  # None if no row tells
    interval: tuple[float, float]
    rows: int  # those that the value rests on
    held: bool  # the value reaches the floor; `interval` says how sure that is


@dataclass(frozen=True)
class Objective:
    """`name` and the keys of `floors` are measures: see `measure`."""

    name: str = "accuracy"
    floors: Mapping[str, float] = field(default_factory=dict)
    labels: tuple[str, ...] = ()  # empty unless the task has classes
    multi_label: bool = False  # a row has a set of labels

    @property
    def title(self) -> str:
        return TITLES[self.name]

    def check(self, named: Collection[str] | None) -> None:
        """Raise InputError for a measure that the task lacks. `named` metrics are None if not yet known."""
        for measure in (self.name, *self.floors):
            kind, colon, label = measure.partition(":")
            if is_by_class(measure) and not self.labels:
                raise InputError(f'{measure} needs classes, so the metric must be "label" or "tags".')
            if is_by_class(measure) and colon and label not in self.labels:
                raise InputError(f"The floor {measure!r} names no label.{suggest(label, self.labels)}")
            if not is_by_class(measure) and kind not in TITLES and named is not None and measure not in named:
                known = [*TITLES, *named]
                raise InputError(
                    f"The floor {measure!r} names no metric.{suggest(measure, known)} "
                    f'Use "recall:LABEL", "precision:LABEL" or one of {", ".join(known)}.'
                )

    def value(self, outcomes: Sequence[Scored]) -> float:
        return self.measure(self.name, outcomes) or 0.0

    def measure(self, measure: str, outcomes: Sequence[Scored]) -> float | None:
        """An objective's name, "recall:LABEL", "precision:LABEL" or a named metric. None if no row tells."""
        if not is_by_class(measure):
            values = [value for one in outcomes if (value := row_value(measure, one.score)) is not None]
            return fmean(values) if values else None
        kind, _, label = measure.partition(":")
        lines = [line for line in self.by_class(outcomes) if not label or line.label == label]
        if kind == "macro_f1":
            values = [line.f1 for line in lines]
        elif kind == "precision":
            values = [line.precision for line in lines]
        else:
            values = [line.recall for line in lines if line.support]
        return fmean(values) if values else None

    def contributions(self, outcomes: Sequence[Scored]) -> list[float]:
        """One number a row, whose mean is `value`. Only those of accuracy stay between 0 and 1.

        The others are a linearization, with the rows' true classes held fixed, as paired teams share them.
        """
        if self.name == "accuracy":
            return [one.score.value for one in outcomes]
        predictions = self.predictions(outcomes)
        table = {line.label: line for line in class_table(predictions)}
        is_f1 = self.name == "macro_f1"
        scale = len(outcomes) / max(1, sum(is_f1 or line.support > 0 for line in table.values()))

        def effect(line: ClassScore, right: bool) -> float:
            if is_f1:
                return (2 * right - line.f1) / (line.support + line.predicted)
            return right / max(1, line.support)

        effects = [
            scale * sum(effect(table[one], one in true) for one in given) for true, given in predictions
        ]
        offset = self.value(outcomes) - fmean(effects or [0])
        return [one + offset for one in effects]

    def shortfall(self, outcomes: Sequence[Scored]) -> float:
        """How far the floors are missed, summed; 0 when all hold, as far as these rows tell."""
        values = ((floor, self.measure(measure, outcomes)) for measure, floor in self.floors.items())
        return sum(
            (floor - value for floor, value in values if value is not None and value < floor - ROUNDING), 0.0
        )

    def by_class(self, outcomes: Sequence[Scored]) -> list[ClassScore]:
        """Empty for a task without classes."""
        return class_table(self.predictions(outcomes)) if self.labels else []

    def confusion(self, outcomes: Sequence[Scored]) -> dict[str, dict[str, int]]:
        """Empty unless each row has one label."""
        return confusion_matrix(self.predictions(outcomes)) if self.labels and not self.multi_label else {}

    def named(self, outcomes: Sequence[Scored]) -> dict[str, float]:
        """The mean of each named metric."""
        names = dict.fromkeys(name for one in outcomes for name in one.score.parts)
        return {
            name: fmean(value for one in outcomes if (value := part(name, one.score)) is not None)
            for name in names
        }

    def predictions(self, outcomes: Sequence[Scored]) -> list[Prediction]:
        return [self._prediction(one.gold, one.score) for one in outcomes]

    def _prediction(self, gold: str, score: Score) -> Prediction:
        known = self._known
        if self.multi_label:
            true, given = (
                tuple(filter(known.__contains__, text.split(self._joint)))
                for text in (gold, score.answer or "")
            )
            return true, given
        # Of several accepted labels the first is the row's class, and any of them counts as giving it.
        accepted = [gold] if gold in known else gold.split(" | ")
        if score.answer in accepted or (score.answer not in known and score.value == 1):
            return (accepted[0],), (accepted[0],)
        return (accepted[0],), (score.answer,) if score.answer in known else ()

    @cached_property
    def _known(self) -> frozenset[str]:
        return frozenset(self.labels)

    @cached_property
    def _joint(self) -> str:
        return label_joint(self.labels)


def is_by_class(measure: str) -> bool:
    """A user's own metric may be named "recall"."""
    return measure in ("macro_f1", "balanced_accuracy") or measure.startswith(("recall:", "precision:"))


def row_value(measure: str, score: Score) -> float | None:
    """One row's score or named metric."""
    return score.value if measure == "accuracy" else part(measure, score)


def part(name: str, score: Score) -> float | None:
    """A row without an answer scores 0. A user's metric may leave out a key that does not apply."""
    return score.parts.get(name, 0.0 if score.answer is None else None)
