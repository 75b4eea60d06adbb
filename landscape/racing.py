"""Racing: teams meet the dev rows in doubling blocks, for as long as they may still add to the front."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from landscape.front import Bounds, hypervolume
from landscape.points import Point

# A normal distribution's upper half, as standard deviations above the mean and their weights.
OUTLOOKS = ((2.0, 0.07), (1.0, 0.24), (0.0, 0.38))
LEAST_PROMISE = 2e-5  # in hypervolume; a point of accuracy at the front's top is about 0.005


def checkpoints(block: int, rows: int) -> Iterator[int]:
    """Row counts at which a race is judged: doubling, and ending at `rows`."""
    while block * 1.5 <= rows:
        yield block
        block *= 2
    yield rows


def contribution(point: Point, rivals: Sequence[Point], bounds: Bounds) -> float:
    """The hypervolume that `point` adds."""
    if any(rival.dominates(point) for rival in rivals):
        return 0.0
    return max(0.0, hypervolume([*rivals, point], bounds) - hypervolume(rivals, bounds))


def promise(point: Point, doubt: float, rivals: Sequence[Point], bounds: Bounds) -> float:
    """The hypervolume that it is expected to add once it has met all rows; 0 if that is not worth them."""
    expected = 0.0
    for deviations, weight in OUTLOOKS:
        hoped = replace(point, accuracy=min(1.0, point.accuracy + deviations * doubt))
        if not (added := contribution(hoped, rivals, bounds)):
            break
        expected += weight * added
    return expected if expected >= LEAST_PROMISE else 0.0
