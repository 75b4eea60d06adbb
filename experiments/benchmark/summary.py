"""Means over seeds with intervals, and verdicts on targets."""

from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import Any, NamedTuple

from scipy import stats

TOLERANCE = 0.005  # this close to a target counts: the truth itself is known to about 0.004


class Estimate(NamedTuple):
    mean: float
    margin: float  # half of Student's 95% interval

    def __format__(self, sign: str) -> str:
        return f"{self.mean:{sign}.3f} ± {self.margin:.3f}"

    @property
    def below_zero(self) -> bool:
        """Beyond noise."""
        return self.mean + self.margin < 0


def estimate(values: Iterable[float]) -> Estimate:
    sample = list(values)
    return Estimate(fmean(sample), float(stats.t.ppf(0.975, len(sample) - 1) * stats.sem(sample)))


def figures(runs: Iterable[Mapping[str, Any]], measure: str) -> list[float]:
    return [run[measure] for run in runs]


def difference(ours: Sequence[float], theirs: Sequence[float]) -> Estimate:
    """Paired by seed, since a seed fixes the rows."""
    return estimate(a - b for a, b in zip(ours, theirs, strict=True))


def verdict(gap: Estimate) -> str:
    if gap.mean >= -TOLERANCE:
        return "met"
    return "missed" if gap.below_zero else "missed, within noise"


def short(tokens: int) -> str:
    return f"{tokens / 1e6:g}M" if tokens >= 1e6 else f"{tokens / 1e3:g}k"
