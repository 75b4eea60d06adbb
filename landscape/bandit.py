"""Shares a budget among operators by the hypervolume that each has lately bought."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

MEMORY = 0.5  # what an operator's results count for after each later generation in which it was used
LEAST_GAIN = 1e-9  # so that, where nothing has paid, the operator that has wasted least leads


class Payoff(NamedTuple):
    operator: str
    generation: int
    gain: float
    cost: float


def shares(rates: Mapping[str, float], payoffs: Iterable[Payoff]) -> dict[str, float]:
    """Each operator's rate times the square of its yield, scaled to sum to 1.

    Every operator is also credited with one average trial at the average yield. So one that is untried, or
    has been unlucky, keeps a share, and the others take over as the leader's gains dry up.
    """
    gains, costs, trials = defaultdict[str, float](float), defaultdict[str, float](float), 0.0
    generations: defaultdict[str, set[int]] = defaultdict(set)
    for operator, generation, gain, cost in sorted(payoffs, key=lambda payoff: -payoff.generation):
        generations[operator].add(generation)
        weight = MEMORY ** (len(generations[operator]) - 1)
        gains[operator] += weight * max(0.0, gain) * (cost > 0)  # a free trial needs no share
        costs[operator] += weight * cost
        trials += weight * (cost > 0)
    gain, cost = max(sum(gains.values()), LEAST_GAIN), sum(costs.values())
    weights = {
        name: rate * ((gain / trials + gains[name]) / (cost / trials + costs[name])) ** 2 if cost else rate
        for name, rate in rates.items()
    }
    return {name: weight / sum(weights.values()) for name, weight in weights.items()}
