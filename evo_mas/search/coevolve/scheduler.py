"""Shares a generation's budget among the operators, in the controller's mix."""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping
from statistics import fmean
from typing import NamedTuple

from evo_mas.search.coevolve.trials import Trial

FREE_TRIALS = 8  # a generation; they cost no call, but each is a chance to be lucky


class Offer(NamedTuple):
    """What an operator would do next."""

    trial: Trial
    cost: float
    promise: float | None = None  # in hypervolume; None where the child is not known beforehand


class Scheduler:
    """Weighted fair queueing. An operator saves up its share, so a dear trial waits but is not shut out."""

    def __init__(self) -> None:
        self._saved: defaultdict[str, float] = defaultdict(float)

    async def fill(
        self,
        mix: Mapping[str, float],
        offer: Callable[[str], Awaitable[Offer | None]],
        take: Callable[[Offer], bool],
        budget: float,
        most: float,
    ) -> float:
        """Takes offers until they pass `budget`, and never past `most`. Returns their cost."""
        offers = {name: found for name in mix if (found := await offer(name))}
        usual = fmean([one.promise for one in offers.values() if one.promise] or [1.0])
        used, free = 0.0, 0
        while offers and used < budget:
            speeds = {name: mix[name] * (one.promise or usual) / usual for name, one in offers.items()}
            waits = {
                name: max(0.0, one.cost - self._saved[name]) / speeds[name] for name, one in offers.items()
            }
            name = min(waits, key=waits.__getitem__)
            chosen = offers.pop(name)
            if used + chosen.cost > most or (not chosen.cost and free == FREE_TRIALS):
                continue
            for other, speed in speeds.items():
                self._saved[other] += speed * waits[name]
            if take(chosen):
                self._saved[name] = max(0.0, self._saved[name] - chosen.cost)
                used, free = used + chosen.cost, free + (not chosen.cost)
            if found := await offer(name):
                offers[name] = found
        return used
