"""Intervals and paired comparisons for means over classes, such as macro-F1 and balanced accuracy.

Each is the mean over classes of a ratio of two sums over rows. Linearized, it is a mean over rows in which
those of a rare class weigh much. `bounded_mean` then imagines one more row of the heaviest kind, so a few
lucky rows of a rare class are not taken for a gain.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from landscape.audit_statistics import Gains
from landscape.bounded_mean import Floats, GroupedSample, Groups


@dataclass(frozen=True)
class ClassRatios:
    """Rows by classes. A class's score is the sum of its `hits` over the sum of its `chances`."""

    hits: csr_array
    chances: csr_array

    @property
    def totals(self) -> Floats:
        return np.asarray(self.chances.sum(axis=0), dtype=float)

    @property
    def scores(self) -> Floats:
        return _ratio(self.hits.sum(axis=0), self.totals)

    @property
    def mean(self) -> float:
        return float(self.scores.sum() / max(1, np.count_nonzero(self.totals)))

    def residuals(self, scores: Floats, weights: Floats) -> Floats:
        """By row, the weighted hits beyond those that classes with these `scores` would have."""
        return np.asarray(self.hits @ weights - self.chances @ (scores * weights), dtype=float)


def class_interval(team: ClassRatios, groups: Groups = None, alpha: float = 0.05) -> tuple[float, float]:
    weights = _weights(team.totals, team.hits.shape[0])
    # About the overall mean: about its own, a class of one row would seem to be known exactly.
    residuals = team.residuals(np.full(len(weights), team.mean), weights)
    low, high = _gains(residuals, weights, groups).compared(alpha).interval
    return max(0.0, team.mean + low), min(1.0, team.mean + high)


def class_gains(team: ClassRatios, baseline: ClassRatios, present: Floats, groups: Groups = None) -> Gains:
    """`present` is 1 for each class that some row has, and 0 for those that were only predicted."""
    totals = (team.totals + baseline.totals) / 2
    weights, scores = _weights(totals * present, team.hits.shape[0]), (team.scores + baseline.scores) / 2
    # Taken at the midpoint of the two teams, these have exactly the difference as their mean.
    gains = team.residuals(scores, weights) - baseline.residuals(scores, weights)
    # The midpoint is itself an estimate, which counts where one team gives a class more often.
    excess = weights * (team.totals - baseline.totals) / 2
    for one in (team, baseline):
        gains -= one.residuals(one.scores, _ratio(excess, one.totals))
    return _gains(gains, weights, groups, shift=team.mean - baseline.mean - float(gains.mean()))


def _gains(values: Floats, weights: Floats, groups: Groups, shift: float = 0.0) -> Gains:
    reach = max(1.0, weights.max(initial=0), np.abs(values).max())
    return Gains(GroupedSample.of(values, groups), float(reach), shift)


def _weights(totals: Floats, rows: int) -> Floats:
    return _ratio(np.full(len(totals), rows / max(1, int(np.count_nonzero(totals)))), totals)


def _ratio(above: Floats, below: Floats) -> Floats:
    return np.asarray(np.divide(above, below, out=np.zeros(len(below)), where=below > 0), dtype=float)
