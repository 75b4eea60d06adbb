"""Runs jobs at once, and hands them back in an order that owes nothing to timing."""

import asyncio
from collections import deque
from collections.abc import Coroutine, Iterable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from evo_mas.budget.work import Meter
from evo_mas.errors import InputError
from evo_mas.models.gateway import DIVERGED
from evo_mas.sync import cancel

Result = TypeVar("Result")


@dataclass(frozen=True)
class _Running(Generic[Result]):
    began: int
    meter: Meter
    task: asyncio.Task[Result]

    @property
    def due(self) -> int:
        """Never falls, and is final once the task is done."""
        return self.began + self.meter.rounds


class Overlap(Generic[Result]):
    """Time is counted in rounds of calls, and the job that ends first by that clock comes out first.

    In the order of starting, every quick job would wait behind a slow one while the endpoint stood idle.
    """

    def __init__(self, recorded: Iterable[int] = ()) -> None:
        """`recorded`: the order in which jobs came out before a resume. The others wait for the replay."""
        self._recorded = deque(recorded)
        self._running: dict[int, _Running[Result]] = {}
        self._now = 0

    def start(self, number: int, meter: Meter, job: Coroutine[Any, Any, Result]) -> None:
        task = asyncio.create_task(job)
        task.add_done_callback(lambda _: meter.moved.set())
        self._running[number] = _Running(self._now, meter, task)

    async def take(self, *, oldest: bool = False) -> Result:
        if self._recorded:
            number = self._recorded.popleft()
        else:
            number = min(self._running) if oldest else await self._first_to_end()
        if number not in self._running or self._running[number].meter.held:
            raise InputError(DIVERGED)
        result = await self._running[number].task
        self._now = max(self._now, self._running.pop(number).due)
        return result

    async def stop(self) -> None:
        await cancel([running.task for running in self._running.values()])

    async def _first_to_end(self) -> int:
        while True:
            number = min(self._running, key=lambda number: (self._running[number].due, number))
            first = self._running[number]
            if first.task.done() or first.meter.held:
                return number
            first.meter.moved.clear()
            await first.meter.moved.wait()
