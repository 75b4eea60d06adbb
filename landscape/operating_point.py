"""Choosing one team from a front."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from landscape.points import ROUNDING, Point, accuracy_floor, non_dominated

TAIL_QUANTILE = 0.8
CHEAPER_SHARE = 0.8
MEANINGFUL_GAIN = 0.015
SEVERAL_TIMES, SURE = 4, 1.645


def operating_point(points: Sequence[Point], tolerance: float) -> int:
    """The most accurate team that does not pay much more for a marginal gain (TCP-MCP, appendix H)."""
    floor = accuracy_floor(points, tolerance)
    pool = {place: points[place] for place in non_dominated(points) if points[place].accuracy >= floor}
    tail = np.quantile([point.cost for point in pool.values()], TAIL_QUANTILE)

    def wasteful(point: Point) -> bool:
        return point.cost >= tail and any(_nearly_as_good(other, point) for other in pool.values())

    return min((point.losses, place) for place, point in pool.items() if not wasteful(point))[1]


def _nearly_as_good(cheap: Point, dear: Point) -> bool:
    # The strict test keeps a free team from replacing itself.
    cheaper = cheap.cost < dear.cost and cheap.cost <= CHEAPER_SHARE * dear.cost + ROUNDING
    return cheaper and cheap.accuracy >= dear.accuracy - MEANINGFUL_GAIN - ROUNDING


def supported_point(points: Sequence[Point], scores: Sequence[NDArray[np.float64]], tolerance: float) -> int:
    """The cheapest team that no dearer one beats by enough for its price.

    A gain has to be shown more surely the more it costs: a small premium needs little evidence, and four
    times the cost needs what a one-sided test at 5% would. `scores` are on the first of the same rows.
    """

    def is_outbid(cheap: int, dear: int) -> bool:
        rows = min(len(scores[cheap]), len(scores[dear]))
        error = (scores[dear][:rows] - scores[cheap][:rows]).std() / np.sqrt(rows)
        ratio = points[dear].cost / points[cheap].cost if points[cheap].cost else np.inf
        needed = min(tolerance, error * SURE * min(1.0, np.log(ratio) / np.log(SEVERAL_TIMES)))
        return bool(points[dear].accuracy - points[cheap].accuracy > needed + ROUNDING)

    order = sorted(range(len(points)), key=lambda at: (points[at].cost, *points[at].losses))
    return next(
        at for rank, at in enumerate(order) if not any(is_outbid(at, dear) for dear in order[rank + 1 :])
    )


def knee(points: Sequence[Point]) -> int:
    """The team furthest above the line from the cheapest to the most accurate; that one if none is."""
    front = non_dominated([Point(point.accuracy, point.cost, 0) for point in points])
    front.sort(key=lambda place: points[place].losses)
    best, cheapest = points[front[0]], points[front[-1]]
    if best.cost == cheapest.cost:
        return front[0]
    slope = (best.accuracy - cheapest.accuracy) / (best.cost - cheapest.cost)
    return max(front, key=lambda place: round(points[place].accuracy - slope * points[place].cost, 9))
