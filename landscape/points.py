"""A team's place in objective space."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

# Accuracies are ratios, so a team exactly on a threshold may miss it by a rounding error.
ROUNDING = 1e-9


@dataclass(frozen=True, slots=True)
class Point:
    accuracy: float
    cost: float
    complexity: float

    def __post_init__(self) -> None:
        # pymoo would rank a NaN without a word.
        if not math.isfinite(self.accuracy + self.cost + self.complexity):
            raise ValueError(f"objectives must be finite numbers: {self}")

    @property
    def losses(self) -> tuple[float, float, float]:
        """The three objectives, each to be minimized."""
        return -self.accuracy, self.cost, math.log1p(self.complexity)

    def dominates(self, other: "Point") -> bool:
        return (
            self.accuracy >= other.accuracy
            and self.cost <= other.cost
            and self.complexity <= other.complexity
            and self != other
        )


def non_dominated(points: Sequence[Point]) -> list[int]:
    """Positions of the Pareto front, in order. Equal points all stay."""
    # Not pymoo's sort: deployment reads fronts too, and should not wait for its import.
    front: list[int] = []
    for position in sorted(range(len(points)), key=lambda position: points[position].losses):
        if not any(points[member].dominates(points[position]) for member in front):
            front.append(position)
    return sorted(front)


def without_near_copies(points: Sequence[Point], near: float) -> list[int]:
    """Positions, cheapest first, of the points that gain over `near` on all no dearer and no more complex."""
    kept: list[int] = []
    for place in sorted(
        range(len(points)), key=lambda at: (points[at].cost, points[at].complexity, points[at].losses)
    ):
        point, rivals = points[place], (points[other] for other in kept)
        if not any(r.complexity <= point.complexity and r.accuracy > point.accuracy - near for r in rivals):
            kept.append(place)
    return kept


def accuracy_floor(points: Sequence[Point], tolerance: float) -> float:
    """The least accuracy that counts as feasible."""
    return max(point.accuracy for point in points) - tolerance - ROUNDING
