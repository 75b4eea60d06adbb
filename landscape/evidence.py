"""Whether an edit works, judged by a few scores with it and without it on each of a few rows.

A row's chance of a right answer is drawn from a beta distribution. An edit either does nothing, or on the
rows in its scope replaces that chance by a high one, or less often by a low one. Being Bayesian, this is not
misled by rows having been picked because they failed.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from math import exp, lgamma, log, tanh
from statistics import fmean
from typing import NamedTuple

CONCENTRATIONS = (0.15, 0.3, 0.6, 1.0, 2.0, 4.0)
# For a row in scope: the weight of each effect, and its beta distribution.
EFFECTS = ((0.75, 2.5, 0.8), (0.25, 0.8, 2.5))
# Repeats under one prompt share that prompt's luck with the row, so they count for no more than so many.
MOST_SAMPLES = 3
IMAGINED_EDITS, FITS = 8, 8
# Counted with the real rows, so that a few repeats cannot make a model look certain or random.
_IMAGINED = ((1.0, 1.0), (0.0, 0.0), (1.0, 1.0), (0.0, 0.0), (1.0, 0.0))


class RowEffect(NamedTuple):
    log_odds: float  # what the row adds to the odds that the edit does anything
    gain: float  # the expected change of its score, if the edit does


@dataclass(frozen=True)
class RowModel:
    accuracy: float = 0.5
    concentration: float = 1.0  # low: a row that fails once always fails
    log_odds: float = 0.0  # that an edit has any effect, before its test

    @staticmethod
    def fit(rows: Iterable[Sequence[float]]) -> "RowModel":
        """From each row's repeated scores under one team."""
        seen = [*_IMAGINED, *(_outcomes(scores)[0] for scores in rows if scores)]
        accuracy = min(0.8, max(0.2, fmean(map(fmean, seen))))
        repeated = [scores for scores in seen if len(scores) > 1]
        models = (RowModel(accuracy, concentration) for concentration in CONCENTRATIONS)
        return max(models, key=lambda model: sum(_log_likelihood(row, *model._prior) for row in repeated))

    def calibrated(self, findings: Sequence[float]) -> "RowModel":
        """With the share of edits that have an effect fitted to the log-odds that their tests added."""
        share = 0.5
        for _ in range(FITS):
            beliefs = [chance(log(share / (1 - share)) + finding) for finding in findings]
            share = (sum(beliefs) + IMAGINED_EDITS / 2) / (len(beliefs) + IMAGINED_EDITS)
        return replace(self, log_odds=log(share / (1 - share)))

    def expected(self, scores: Sequence[float]) -> float:
        return _mean(scores, *self._prior)

    def effect(self, with_edit: Sequence[float], without: Sequence[float], scope: float) -> RowEffect:
        """`scope` is the chance, beforehand, that the row is one that the edit is about."""
        both, span = _outcomes([*with_edit, *without])
        new, old = _capped(both[: len(with_edit)]), _capped(both[len(with_edit) :])
        unchanged = _log_likelihood(new + old, *self._prior) - _log_likelihood(old, *self._prior)
        odds = [scope * weight * exp(_log_likelihood(new, *beta) - unchanged) for weight, *beta in EFFECTS]
        changes = [_mean(new, *beta) - self.expected(old) for _, *beta in EFFECTS]
        total = 1 - scope + sum(odds)
        return RowEffect(log(total), span * sum(o * c for o, c in zip(odds, changes, strict=True)) / total)

    @property
    def _prior(self) -> tuple[float, float]:
        return self.concentration * self.accuracy, self.concentration * (1 - self.accuracy)


def chance(log_odds: float) -> float:
    return (1 + tanh(log_odds / 2)) / 2


def _outcomes(scores: Sequence[float]) -> tuple[list[float], float]:
    """A row's scores stretched to reach from 0 to 1, and their span, so that partial credit counts too."""
    low, high = min(scores), max(scores)
    if low == high:
        return [float(low >= 1)] * len(scores), 1.0 if low >= 1 else 1 - low
    return [(score - low) / (high - low) for score in scores], high - low


def _capped(scores: list[float]) -> list[float]:
    return scores if len(scores) <= MOST_SAMPLES else [fmean(scores)] * MOST_SAMPLES


def _mean(scores: Sequence[float], right: float, wrong: float) -> float:
    return (sum(scores) + right) / (len(scores) + right + wrong)


def _log_likelihood(scores: Sequence[float], right: float, wrong: float) -> float:
    return _log_beta(right + sum(scores), wrong + len(scores) - sum(scores)) - _log_beta(right, wrong)


def _log_beta(first: float, second: float) -> float:
    return lgamma(first) + lgamma(second) - lgamma(first + second)
