"""Racing: teams meet the dev rows in doubling blocks, for as long as they may still add to the front."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from landscape.front import Bounds, hypervolume
from landscape.points import Point

# Standard deviations of optimism. Dropping a good team costs one proposal; keeping a bad one costs a race.
OPTIMISM = 1.0
LEAST_PROMISE = 3e-4  # in hypervolume: about a twentieth of a point of accuracy at the front's top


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
    """The hypervolume that it would add if its further rows went well; 0 if that is not worth them."""
    hoped = contribution(replace(point, accuracy=min(1.0, point.accuracy + OPTIMISM * doubt)), rivals, bounds)
    return hoped if hoped >= LEAST_PROMISE else 0.0
