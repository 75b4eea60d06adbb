"""Calls under way. Identical ones are merged, and one that is being paid for outlives its callers."""

import asyncio
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Any

from evo_mas.models.attempt import Call
from evo_mas.models.call import Reply

DRAIN_SECONDS = 30.0

Fetch = Callable[[Call], Coroutine[Any, Any, Reply]]


@dataclass(slots=True)
class _Pending:
    call: Call
    task: asyncio.Task[None]
    callers: list[asyncio.Future[Reply]]


class InFlight:
    def __init__(self) -> None:
        self._flights: dict[bytes, _Pending] = {}

    def __contains__(self, key: bytes) -> bool:
        return key in self._flights

    def __len__(self) -> int:
        return len(self._flights)

    async def join(self, call: Call, fetch: Fetch) -> Reply:
        loop = asyncio.get_running_loop()
        flight = self._flights.get(call.key)
        if flight is None:
            flight = self._flights[call.key] = _Pending(call, loop.create_task(self._fly(call, fetch)), [])
        caller = loop.create_future()
        flight.callers.append(caller)
        flight.call.wanted = True
        try:
            reply: Reply = await caller
        except asyncio.CancelledError:
            if not flight.task.done() and all(other.done() for other in flight.callers):
                self._abandon(flight)
            raise
        return reply

    async def drain(self) -> None:
        """Drops what has not been sent, and gives what has some time to arrive."""
        flights = list(self._flights.values())
        for flight in flights:
            self._abandon(flight)
        tasks = [flight.task for flight in flights]
        try:
            if tasks:
                await asyncio.wait(tasks, timeout=DRAIN_SECONDS)
        finally:
            for flight in flights:
                flight.task.cancel()
                for caller in flight.callers:
                    caller.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    def _abandon(self, flight: _Pending) -> None:
        flight.call.wanted = False
        if not flight.call.on_wire and self._flights.get(flight.call.key) is flight:
            del self._flights[flight.call.key]
            flight.task.cancel()

    async def _fly(self, call: Call, fetch: Fetch) -> None:
        flight = self._flights[call.key]
        try:
            reply = await fetch(call)
            for caller in flight.callers:
                if not caller.done():
                    caller.set_result(reply)
        except Exception as error:
            for caller in flight.callers:
                if not caller.done():
                    caller.set_exception(error)
        finally:
            if self._flights.get(call.key) is flight:
                del self._flights[call.key]
