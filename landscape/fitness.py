"""What the dev scores so far say of each team's accuracy, with the luck taken out.

A Bayesian linear model. A score is the sum of the effects of a team's genes, a term of the team's own, the
ease of the rows, and noise. So teams that share a gene lend each other evidence, and a team that has met no
row has a forecast. Effects have a heavy-tailed prior: most are small, and the data may show any to be large.
"""

from collections.abc import Hashable, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from landscape.bounded_mean import Floats

# The scales of the Student-t priors, which are the same for every gene and every task.
GENE_SCALE, OWN_SCALE = 0.05, 0.025
IMAGINED_EFFECTS = 2  # of that size; the run's own effects narrow the priors where they are smaller
LARGE = 1.5  # scales; an effect past it is an outlier, and says nothing of the usual size
DEGREES = 2
FITS = 6
FIRST_NOISE, FIRST_NOISE_ROWS = 0.125, 16  # two teams that differ on one row in four, until measured


class Design(NamedTuple):
    """A team as the model sees it."""

    id: str
    genes: Mapping[Hashable, float]
    offset: float = 0.0  # accuracy that is known from elsewhere


class Fitness(NamedTuple):
    accuracy: float  # on all dev rows
    doubt: float  # how far, as a standard deviation, the rows that it has yet to meet would move that


class FitnessModel:
    def __init__(self, designs: Sequence[Design], scores: Sequence[Floats], dev_rows: int) -> None:
        """`scores` are on the first dev rows, which all teams meet in one order."""
        self._dev_rows = dev_rows
        self._rows = {design.id: len(own) for design, own in zip(designs, scores, strict=True)}
        self.noise = _noise(scores)
        blocks = list(pairwise(sorted({0, *self._rows.values()})))
        sizes = np.array([end - start for start, end in blocks], dtype=float)
        effects = dict.fromkeys(name for design in designs for name in _terms(design))
        self._columns = {name: column for column, name in enumerate(effects, start=1 + len(blocks))}
        self._level = np.concatenate([[1.0], sizes / sizes.sum(), np.zeros(len(effects))])
        lines, means, weights = [], [], []
        for design, own in zip(designs, scores, strict=True):
            for column, (start, end) in enumerate(blocks, start=1):
                if end <= len(own):
                    line = self._vector(design)
                    line[1 : 1 + len(blocks)], line[column] = 0.0, 1.0
                    lines.append(line)
                    means.append(own[start:end].mean() - design.offset - 0.5)
                    weights.append((end - start) / self.noise)
        ease = max(self.noise / 4, max(scores, key=len).var() - self.noise)
        scales = np.array([_scale(name) for name in effects])
        self._mean, self._covariance, self._stretch = _fit(
            np.array(lines), np.array(means), np.array(weights), np.append(1.0, ease / sizes), scales
        )

    def predict(self, design: Design) -> Fitness:
        vector = self._vector(design)
        unseen = sum(
            (self._stretch * _scale(n) * value) ** 2
            for n, value in _terms(design).items()
            if n not in self._columns
        )
        variance = float(vector @ self._covariance @ vector) + unseen
        unmet = self._dev_rows - self._rows.get(design.id, 0)
        doubt = variance / np.sqrt(variance + self.noise / unmet) if unmet > 0 else 0.0
        return Fitness(float(np.clip(0.5 + design.offset + vector @ self._mean, 0, 1)), float(doubt))

    def _vector(self, design: Design) -> Floats:
        vector = self._level.copy()
        for name, value in _terms(design).items():
            if name in self._columns:
                vector[self._columns[name]] = value
        return vector


def _terms(design: Design) -> dict[tuple[bool, Hashable], float]:
    return {(False, gene): value for gene, value in design.genes.items()} | {(True, design.id): 1.0}


def _scale(term: tuple[bool, Hashable]) -> float:
    return OWN_SCALE if term[0] else GENE_SCALE


def _noise(scores: Sequence[Floats]) -> float:
    """The variance of one score, from how teams of like accuracy disagree row by row."""
    total, rows = FIRST_NOISE * FIRST_NOISE_ROWS, FIRST_NOISE_ROWS
    for first, second in pairwise(sorted(scores, key=np.mean)):
        shared = min(len(first), len(second))
        total += float((first[:shared] - second[:shared]).var()) / 2 * shared
        rows += shared
    return total / rows


def _fit(
    lines: Floats, means: Floats, weights: Floats, fixed: Floats, scales: Floats
) -> tuple[Floats, Floats, float]:
    """Iterates to each effect's variance, from wide priors inwards, and to their common scale."""
    information, pull = (lines.T * weights) @ lines, lines.T @ (weights * means)
    variances, stretch = (4 * scales) ** 2, 1.0
    for _ in range(FITS):
        covariance = np.linalg.inv(information + np.diag(1 / np.concatenate([fixed, variances])))
        mean = covariance @ pull
        squares, doubts = mean[len(fixed) :] ** 2, np.diag(covariance)[len(fixed) :]
        # MacKay's update, in which an effect counts as far as the data have determined it.
        determined, small = 1 - doubts / variances, np.minimum(squares / scales**2, (LARGE * stretch) ** 2)
        stretch = float(
            np.sqrt((small.sum() + IMAGINED_EFFECTS) / (determined.sum() + IMAGINED_EFFECTS)).clip(max=1)
        )
        variances = (DEGREES * (stretch * scales) ** 2 + squares + doubts) / (DEGREES + 1)
    return mean, covariance, stretch
