"""Work: each distinct successful call, counted once, whether it was stored or fresh."""

import asyncio
from collections.abc import Collection
from contextlib import nullcontext
from math import fsum

from evo_mas.models.call import Caller, Reply, Request
from evo_mas.usage import Usage


class Meter:
    """A caller that notes what one job used.

    Jobs run at once and share calls, so who paid first is chance. Settling their meters in a fixed order
    keeps the work, and every decision made from it, independent of timing.
    """

    def __init__(self, call: Caller, slots: asyncio.Semaphore | None = None) -> None:
        """Meters that share `slots` have only so many calls under way together."""
        self._call, self._slots = call, slots or nullcontext()
        self.used: dict[bytes, tuple[int, float]] = {}

    async def __call__(self, request: Request) -> Reply:
        async with self._slots:
            reply = await self._call(request)
        billed = reply.failure != "overflow"
        self.used[reply.key] = (billed * (reply.prompt_tokens + reply.completion_tokens), billed * reply.usd)
        return reply

    @property
    def usage(self) -> Usage:
        """Shared calls included."""
        return _total(self.used.values())


class Ledger:
    def __init__(self, work: Usage) -> None:
        self.work = work
        self._counted: set[bytes] = set()

    def settle(self, meter: Meter) -> Usage:
        """Count the calls that are new, and return them."""
        usage = _total([cost for key, cost in meter.used.items() if key not in self._counted])
        self.waive(meter)
        self.work += usage
        return usage

    def waive(self, meter: Meter) -> None:
        """Note calls that the work already includes."""
        self._counted.update(meter.used)
        meter.used.clear()


def _total(calls: Collection[tuple[int, float]]) -> Usage:
    # fsum, because a plain sum of floats depends on its order.
    return Usage(len(calls), sum(tokens for tokens, _ in calls), fsum(usd for _, usd in calls))
