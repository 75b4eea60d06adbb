"""Whether the best of several candidates beats the baseline by more than luck would give it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from landscape.audit_statistics import differences
from landscape.bounded_mean import GroupedSample, Groups

RESAMPLES = 2000


@dataclass(frozen=True)
class Gain:
    observed: float
    corrected: float  # less what picking the best of many adds
    p_value: float  # one-sided, corrected for the number of candidates
    at_most: float  # one-sided upper confidence limit


@dataclass(frozen=True)
class Headroom:
    worthwhile: bool
    best: int  # the highest-scoring candidate of those that pass, or of all when none does
    gains: list[Gain]


def find_headroom(
    candidates: Sequence[ArrayLike],
    baseline: ArrayLike,
    rng: np.random.Generator,
    groups: Groups = None,
    threshold: float = 0.02,
    alpha: float = 0.05,
    screened: Sequence[ArrayLike] = (),
    favourite: int | None = None,
) -> Headroom:
    """A candidate passes when its gain is significant, and reaches `threshold` once luck is taken off.

    If the candidates were picked from a larger field on the first rows, `screened` has the whole field's
    scores on those rows. Dropping candidates cannot cause a false pass, as long as they are counted.
    A `favourite`, named before any score was seen, gets half of `alpha`, and the others share the rest.
    """
    samples = [differences(scores, baseline, groups) for scores in candidates]
    luck = _winners_luck(samples, rng)
    if len(screened) > len(samples):
        rows = np.size(screened[0])
        early = np.asarray(baseline)[:rows]
        field = [differences(scores, early, groups and groups[:rows]) for scores in screened]
        luck = max(luck, _winners_luck(field, rng) * rows / samples[0].rows)
    tried = max(len(samples), len(screened))
    others = tried if favourite is None else 2 * (tried - 1)
    gains = [
        Gain(
            observed=sample.mean,
            corrected=sample.mean - luck,
            p_value=min(
                1.0, (min(2, tried) if place == favourite else others) * sample.p_above(0.0, floor=-1.0)
            ),
            # The truly best candidate is fixed, so the greatest of these needs no correction.
            at_most=-(-sample).lower_limit(alpha, floor=-1.0),
        )
        for place, sample in enumerate(samples)
    ]
    passing = [
        place for place, gain in enumerate(gains) if gain.p_value < alpha and gain.corrected >= threshold
    ]
    best = max(passing or range(len(gains)), key=lambda place: gains[place].observed)
    return Headroom(bool(passing), best, gains)


def _winners_luck(samples: Sequence[GroupedSample], rng: np.random.Generator) -> float:
    """The bootstrap's estimate of how far the top score overstates its own candidate."""
    residuals = np.array([(sample.totals - sample.mean * sample.sizes) / sample.rows for sample in samples])
    noise = rng.standard_normal((RESAMPLES, residuals.shape[1])) @ residuals.T
    noise = np.vstack([noise, -noise])  # so that a clear winner's luck is exactly zero
    winners = np.argmax(noise + [sample.mean for sample in samples], axis=1)
    return max(0.0, float(noise[np.arange(len(noise)), winners].mean()))
