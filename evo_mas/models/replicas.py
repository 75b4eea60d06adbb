"""Spreads calls over the addresses of one model, and rests an address that fails."""

import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

from evo_mas.models.faults import Fault, Kind
from evo_mas.models.streaming import OnContent

Transport = Callable[[dict[str, Any]], Awaitable[Any]]  # chat-completion JSON in and out

_LONGEST_REST = 30.0


@runtime_checkable
class Streaming(Protocol):
    """A transport that can also report a reply's content while it arrives."""

    async def stream(self, body: dict[str, Any], on_content: OnContent) -> Any: ...


def send_to(transport: Transport, body: dict[str, Any], on_content: OnContent | None) -> Awaitable[Any]:
    if on_content is not None and isinstance(transport, Streaming):
        return transport.stream(body, on_content)
    return transport(body)


@dataclass(slots=True)
class _Replica:
    send: Transport
    busy: int = 0
    sent: int = 0
    rest: float = 0.0  # doubles with each failed trial; zero while it answers
    resting_until: float = 0.0


class Replicas:
    def __init__(self, transports: Sequence[Transport]) -> None:
        self._replicas = [_Replica(transport) for transport in transports]

    async def __call__(self, body: dict[str, Any]) -> Any:
        return await self.stream(body, None)

    async def stream(self, body: dict[str, Any], on_content: OnContent | None) -> Any:
        replica = self._choose()
        replica.busy += 1
        replica.sent += 1
        try:
            answer = await send_to(replica.send, body, on_content)
        except Fault as fault:
            if fault.kind not in (Kind.OVERFLOW, Kind.CUT_OFF):
                replica.rest = replica.rest or 0.5
                replica.resting_until = time.monotonic() + max(replica.rest, fault.wait)
            raise
        finally:
            replica.busy -= 1
        replica.rest = replica.resting_until = 0.0
        return answer

    def _choose(self) -> _Replica:
        now = time.monotonic()
        awake = [replica for replica in self._replicas if replica.resting_until <= now]
        if not awake:  # in turn, so that whichever comes back is found
            return self._replicas[sum(replica.sent for replica in self._replicas) % len(self._replicas)]
        chosen = min(awake, key=lambda replica: (replica.busy, replica.sent))
        if chosen.rest:  # one trial call; the others stay away until it succeeds
            chosen.rest = min(2 * chosen.rest, _LONGEST_REST)
            chosen.resting_until = now + chosen.rest
        return chosen
