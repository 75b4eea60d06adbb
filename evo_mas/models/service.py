"""One model behind its addresses: gives a call a slot, and retries it until its outcome is known."""

import asyncio
import time
from dataclasses import dataclass

import orjson

from evo_mas.config.models import ModelSettings
from evo_mas.errors import RequestRejected
from evo_mas.models.attempt import Call, GatewayState
from evo_mas.models.call import Reply
from evo_mas.models.faults import Fault, Kind
from evo_mas.models.health import PROBE_TOKENS, Health, backoff
from evo_mas.models.replicas import Transport
from evo_mas.models.sender import Sender
from evo_mas.models.slots import Slots

# Long waits belong to Health, which holds every call back while the service is down.
_LONGEST_BACKOFF = 1.0
_REFUSALS_TO_REJECT = 3
# llama.cpp gets one slot, as each slot would read every prefix anew. The second call waits at its door.
_LOCAL_CONCURRENCY = 2


@dataclass(slots=True)
class _Failures:
    """One call's failures since the last outage. Those during an outage say nothing about the request."""

    outages: int
    since: float
    tries: int = 0
    errors: int = 0
    refusals: int = 0
    service_works: bool = False  # the service has since been seen to work


class Service:
    def __init__(
        self, settings: ModelSettings, transport: Transport, state: GatewayState, patience: float
    ) -> None:
        self._state = state
        self._by_prefix = settings.local
        self._slots = Slots(_LOCAL_CONCURRENCY if settings.local else settings.concurrency)
        self._sender = Sender(settings.name, transport, state)
        self.health = Health(settings, self._sender, patience, state.resumed)

    async def answer(self, call: Call) -> Reply:
        group = hash(orjson.dumps(call.body["messages"][:-1])) if self._by_prefix else None
        failures = None
        while True:
            await self._slots.acquire(group, first=failures is not None)
            try:
                return await self._try(call, first_try=failures is None)
            except Fault as fault:
                if failures is None or failures.outages != self.health.outages:
                    failures = _Failures(self.health.outages, time.monotonic())
                # In the call's slot, so that a failing service is not handed the next call at once.
                await self._back_off(call, fault, failures)
                await self._reject_if_at_fault(call, fault, failures)
            finally:
                self._slots.release()

    async def _try(self, call: Call, first_try: bool) -> Reply:
        self._state.raise_if_halted()
        if self.health.suspect:
            await self.health.confirm(call)
        sent_at = time.monotonic()
        try:
            reply = await self._sender.send(call)
        except Fault as fault:
            self.health.record(fault, sent_at, first_try=first_try)
            raise
        self.health.record(None, sent_at, first_try=first_try)
        self._slots.widen()
        return reply

    async def _back_off(self, call: Call, fault: Fault, failures: _Failures) -> None:
        self.health.refuse_if_final(fault)
        if not call.wanted:
            raise asyncio.CancelledError
        if fault.kind is Kind.RATE_LIMIT:
            self.health.pause_if_always_limited(fault, failures.since)
            self._slots.narrow()
            delay = backoff(failures.tries + 1)
        else:
            delay = backoff(failures.tries, _LONGEST_BACKOFF)
        failures.tries += 1
        await asyncio.sleep(max(fault.wait, delay))

    async def _reject_if_at_fault(self, call: Call, fault: Fault, failures: _Failures) -> None:
        """The last try comes after proof that the service works, so no outage is blamed on the request."""
        if fault.kind is Kind.INVALID:
            failures.refusals += 1
            # With the call's own cap, in case that is what the service objects to.
            last_try_due, cap = failures.refusals + 1 >= _REFUSALS_TO_REJECT, call.cap.tokens or PROBE_TOKENS
        elif fault.kind is Kind.TRANSIENT:
            failures.errors += 1
            last_try_due, cap = self.health.beyond_chance(failures.errors + 1), PROBE_TOKENS
        else:
            return
        if not last_try_due:
            return
        if failures.service_works:
            raise RequestRejected(str(fault)) from None
        await self.health.prove_working(call, cap)
        failures.service_works = True
