"""How many rows an edit fixes, judged by a few scores with it and without it on each.

A row's chance of a right answer is drawn from a beta distribution, and an edit either leaves it or draws it
anew. Being Bayesian, this is not misled by rows having been picked because they failed.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import exp, lgamma
from statistics import fmean

AFFECTED = 0.3  # the chance, beforehand, that an edit matters to a row that it is tried on
CONCENTRATIONS = (0.15, 0.3, 0.6, 1.0, 2.0, 4.0)
# Counted with the real rows, so that a few repeats cannot make a model look certain or random.
_IMAGINED = ((1.0, 1.0), (0.0, 0.0), (1.0, 1.0), (0.0, 0.0), (1.0, 0.0))


@dataclass(frozen=True)
class RowModel:
    accuracy: float = 0.5
    concentration: float = 1.0  # low: a row that fails once always fails

    @staticmethod
    def fit(rows: Iterable[Sequence[float]]) -> "RowModel":
        """From each row's repeated scores under one team."""
        seen = [*_IMAGINED, *(scores for scores in rows if scores)]
        accuracy = min(0.8, max(0.2, fmean(map(fmean, seen))))
        repeated = [scores for scores in seen if len(scores) > 1]
        models = (RowModel(accuracy, concentration) for concentration in CONCENTRATIONS)
        return max(models, key=lambda model: sum(map(model._log_likelihood, repeated)))

    def expected(self, scores: Sequence[float]) -> float:
        return (sum(scores) + self.concentration * self.accuracy) / (len(scores) + self.concentration)

    def gain(self, with_edit: Sequence[float], without: Sequence[float]) -> float:
        """The expected change of the row's score, from -1 to 1."""
        if not (with_edit and without):
            return 0.0
        apart = self._log_likelihood(with_edit) + self._log_likelihood(without)
        odds = (
            AFFECTED / (1 - AFFECTED) * exp(min(30.0, apart - self._log_likelihood([*with_edit, *without])))
        )
        return odds / (1 + odds) * (self.expected(with_edit) - self.expected(without))

    def _log_likelihood(self, scores: Sequence[float]) -> float:
        right, wrong = self.concentration * self.accuracy, self.concentration * (1 - self.accuracy)
        return _log_beta(right + sum(scores), wrong + len(scores) - sum(scores)) - _log_beta(right, wrong)


def _log_beta(first: float, second: float) -> float:
    return lgamma(first) + lgamma(second) - lgamma(first + second)
