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
        self._pending: dict[bytes, _Pending] = {}

    def __contains__(self, key: bytes) -> bool:
        return key in self._pending

    def __len__(self) -> int:
        return len(self._pending)

    async def join(self, call: Call, fetch: Fetch) -> Reply:
        loop = asyncio.get_running_loop()
        pending = self._pending.get(call.key)
        if pending is None:
            pending = self._pending[call.key] = _Pending(
                call, loop.create_task(self._fetch_for_callers(call, fetch)), []
            )
        caller = loop.create_future()
        pending.callers.append(caller)
        pending.call.wanted = True
        try:
            reply: Reply = await caller
        except asyncio.CancelledError:
            if not pending.task.done() and all(other.done() for other in pending.callers):
                self._abandon(pending)
            raise
        return reply

    async def drain(self) -> None:
        """Drops what has not been sent, and gives what has some time to arrive."""
        unfinished = list(self._pending.values())
        for pending in unfinished:
            self._abandon(pending)
        tasks = [pending.task for pending in unfinished]
        try:
            if tasks:
                await asyncio.wait(tasks, timeout=DRAIN_SECONDS)
        finally:
            for pending in unfinished:
                pending.task.cancel()
                for caller in pending.callers:
                    caller.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    def _abandon(self, pending: _Pending) -> None:
        pending.call.wanted = False
        if not pending.call.on_wire and self._pending.get(pending.call.key) is pending:
            del self._pending[pending.call.key]
            pending.task.cancel()

    async def _fetch_for_callers(self, call: Call, fetch: Fetch) -> None:
        pending = self._pending[call.key]
        try:
            reply = await fetch(call)
            for caller in pending.callers:
                if not caller.done():
                    caller.set_result(reply)
        except Exception as error:
            for caller in pending.callers:
                if not caller.done():
                    caller.set_exception(error)
        finally:
            if self._pending.get(call.key) is pending:
                del self._pending[call.key]
