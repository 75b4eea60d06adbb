"""Diagnostics of a Pareto front, in a unit cube that stays the same for a whole run."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from pymoo.indicators.hv import HV
from pymoo.indicators.spacing import SpacingIndicator

from genomes.genome import MAX_AGENTS
from landscape.points import Point

CHEAPEST_RATIO = 1 / 64
DEAREST_RATIO = 64
MOST_COMPLEX = MAX_AGENTS * (MAX_AGENTS + 1) // 2
# The regions of a front: the largest complexity of a small, and of a medium team.
REGION_LIMITS = (3, 8)
REGIONS = len(REGION_LIMITS) + 1


@dataclass(frozen=True)
class Bounds:
    """The costs at the cube's two faces. Cost is on a log scale: teams differ by factors."""

    least_cost: float
    most_cost: float

    @staticmethod
    def around(baseline_cost: float) -> "Bounds":
        cost = baseline_cost or 1.0
        return Bounds(cost * CHEAPEST_RATIO, cost * DEAREST_RATIO)

    def normalize(self, points: Sequence[Point]) -> NDArray[np.float64]:
        """One row of error, cost and complexity for each point: 0 is best and 1 worst."""
        accuracy, cost, size = np.array([(p.accuracy, p.cost, p.complexity) for p in points], dtype=float).T
        spent = np.log(np.maximum(cost / self.least_cost, 1)) / np.log(self.most_cost / self.least_cost)
        grown = np.log((1 + size) / 2) / np.log((1 + MOST_COMPLEX) / 2)
        return np.column_stack([1 - accuracy, spent, grown]).clip(0, 1)


def hypervolume(points: Sequence[Point], bounds: Bounds) -> float:
    """The share of the cube that the points dominate."""
    return float(HV(ref_point=np.ones(3))(bounds.normalize(points))) if points else 0.0


def spacing(front: Sequence[Point], bounds: Bounds) -> float:
    """The spread of nearest-neighbour distances; 0 for an even front."""
    distinct = list(dict.fromkeys(front))
    return float(SpacingIndicator()(bounds.normalize(distinct))) if len(distinct) > 1 else 0.0


def widest_gap(front: Sequence[Point], bounds: Bounds) -> tuple[float, int, int]:
    """The longest step between neighbours in cost, and the positions of its cheap and dear end."""
    order = sorted(range(len(front)), key=lambda place: front[place].cost)
    if len(order) == 1:
        return 0.0, 0, 0
    steps = np.linalg.norm(np.diff(bounds.normalize(front)[order], axis=0), axis=1)
    widest = int(steps.argmax())
    return float(steps[widest]), order[widest], order[widest + 1]


def region(complexity: float) -> int:
    return sum(complexity > limit for limit in REGION_LIMITS)


def missing_regions(front: Sequence[Point]) -> tuple[int, ...]:
    covered = {region(point.complexity) for point in front}
    return tuple(place for place in range(REGIONS) if place not in covered)
