"""Intervals, paired comparisons and sample sizes for scores between 0 and 1."""

from dataclasses import dataclass
from math import ceil, log, sqrt

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri, stdtr

from landscape.bounded_mean import Floats, GroupedSample, Groups

POWER = 0.8


@dataclass(frozen=True)
class Comparison:
    """A team's mean score minus the baseline's. Two-sided, and corrected for the number of comparisons."""

    difference: float
    interval: tuple[float, float]
    p_value: float


@dataclass(frozen=True)
class Gains:
    """What each row adds to one team's lead over another."""

    sample: GroupedSample
    reach: float = 1.0  # the most that one row can add or take away
    shift: float = 0.0  # a part of the lead that the rows cannot vouch for: it only widens the interval

    @property
    def lead(self) -> float:
        return self.sample.mean + self.shift

    def compared(self, alpha: float = 0.05, comparisons: int = 1) -> Comparison:
        tails = 2 * comparisons
        sides = (self.sample, max(0.0, -self.shift)), (-self.sample, max(0.0, self.shift))
        low, high = (max(-1.0, side.lower_limit(alpha / tails, -self.reach) - doubt) for side, doubt in sides)
        one_sided = min(side.p_above(doubt, -self.reach) for side, doubt in sides)
        return Comparison(self.lead, (low, -high), min(1.0, tails * one_sided))


def interval(scores: ArrayLike, groups: Groups = None, alpha: float = 0.05) -> tuple[float, float]:
    """An interval that holds the true mean score with probability at least 1 - alpha."""
    sample = GroupedSample.of(_checked(scores), groups)
    return sample.lower_limit(alpha / 2, floor=0.0), -(-sample).lower_limit(alpha / 2, floor=-1.0)


def paired(
    scores: ArrayLike, baseline: ArrayLike, groups: Groups = None, alpha: float = 0.05, comparisons: int = 1
) -> Comparison:
    """Compare two teams' scores on the same rows. `p_value < alpha` when the interval leaves out zero."""
    return Gains(differences(scores, baseline, groups)).compared(alpha, comparisons)


def differences(scores: ArrayLike, baseline: ArrayLike, groups: Groups = None) -> GroupedSample:
    first, second = _checked(scores), _checked(baseline)
    if first.shape != second.shape:
        raise ValueError(f"{first.size} scores cannot be paired with {second.size}")
    return GroupedSample.of(first - second, groups)


def saving_p_value(costs: ArrayLike, baseline: ArrayLike, groups: Groups = None, least: float = 0.0) -> float:
    """One-sided p-value for a mean cost more than the share `least` under the baseline's.

    Costs have no known upper bound, so this is a paired t-test over groups.
    """
    savings = GroupedSample.of((1 - least) * np.asarray(baseline) - np.asarray(costs), groups)
    units = len(savings.sizes)
    if savings.mean <= 0 or units < 2:
        return 1.0
    error = sqrt(savings.variance / savings.rows)
    return float(stdtr(units - 1, -savings.mean / error)) if error else 0.5**units


def rows_to_show(
    gain: float, variance: float, alpha: float = 0.05, comparisons: int = 1, group_size: float = 1.0
) -> int:
    """Rows that give `paired` about an 80% chance to show a true `gain`; `variance` is of one row's gain."""
    normal = (_z_sum(alpha, comparisons) / gain) ** 2 * variance
    # The imagined observation of `bounded_mean` must be outweighed even where the gain never varies.
    return ceil(normal + group_size * max(2.0, log(2 * comparisons / alpha) - normal * gain) / gain)


def detectable_gain(rows: int, disagreement: float = 0.2, alpha: float = 0.05, comparisons: int = 1) -> float:
    """The gain that `rows` rows show about 80% of the time, if the teams differ on a share `disagreement`."""
    z = _z_sum(alpha, comparisons)
    # Teams differ on at least as many rows as one of them gains.
    return min(1.0, max(z * sqrt(disagreement / rows) + 1 / rows, (z**2 + 2) / (rows + z**2)))


def _z_sum(alpha: float, comparisons: int) -> float:
    return float(ndtri(1 - alpha / (2 * comparisons)) + ndtri(POWER))


def _checked(scores: ArrayLike) -> Floats:
    values = np.asarray(scores, dtype=float)
    if not ((values >= 0) & (values <= 1)).all():
        raise ValueError("scores must lie between 0 and 1")
    return values
