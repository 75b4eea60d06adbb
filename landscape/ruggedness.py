"""Cheap signs of the landscape's shape, read off recently measured teams."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from genomes.distance import distance
from genomes.genome import Genome
from landscape.points import Point

NEIGHBOURS = 3
NEUTRAL_CHANGE = 0.01


@dataclass(frozen=True)
class LandscapeShape:
    """Each from 0 to 1."""

    neutrality: float = 0.0  # the share of teams that score like their nearest neighbour
    multimodality: float = 0.0  # local peaks beyond the first, of as many as there could be
    ruggedness: float = 0.0  # how much nearest neighbours differ, against how much any two teams do


def survey(genomes: Sequence[Genome], points: Sequence[Point]) -> LandscapeShape:
    count = len(genomes)
    if count < 2:
        return LandscapeShape()
    apart = np.full((count, count), np.inf)
    for first, second in combinations(range(count), 2):
        apart[first, second] = apart[second, first] = distance(genomes[first], genomes[second])
    nearest = np.argsort(apart, axis=1, kind="stable")[:, : min(NEIGHBOURS, count - 1)]
    accuracy = np.array([point.accuracy for point in points])
    steps = np.abs(accuracy - accuracy[nearest[:, 0]])
    typical_step = np.abs(accuracy[:, None] - accuracy).sum() / (count * (count - 1))
    peaks = int((accuracy > accuracy[nearest].max(axis=1)).sum())
    return LandscapeShape(
        neutrality=float((steps < NEUTRAL_CHANGE).mean()),
        multimodality=min(1.0, max(0, peaks - 1) * (NEIGHBOURS + 1) / count),
        ruggedness=min(1.0, float(steps.mean() / typical_step)) if typical_step else 0.0,
    )
