"""One model behind its addresses: gives a call a slot, and retries it until its outcome is known."""

import asyncio
import time
from dataclasses import dataclass

import orjson

from evo_mas.config.models import ModelSettings
from evo_mas.errors import RequestRejected
from evo_mas.models.attempt import Books, Call, Sender
from evo_mas.models.call import Reply
from evo_mas.models.faults import Fault, Kind
from evo_mas.models.health import PROBE_TOKENS, Health, backoff
from evo_mas.models.replicas import Transport
from evo_mas.models.slots import Slots

# Long waits belong to Health, which holds every call back while the service is down.
_LONGEST_BACKOFF = 1.0
_REFUSALS_TO_REJECT = 3
# llama.cpp gets one slot, as each slot would read every prefix anew. The second call waits at its door.
_LOCAL_CONCURRENCY = 2


@dataclass(slots=True)
class _Setbacks:
    """One call's failures since the last outage. Those during an outage say nothing about the request."""

    outages: int
    since: float
    tries: int = 0
    errors: int = 0
    refusals: int = 0
    vouched: bool = False  # the service has since been seen to work


class Service:
    def __init__(self, settings: ModelSettings, transport: Transport, books: Books, patience: float) -> None:
        self._books = books
        self._by_prefix = settings.local
        self._slots = Slots(_LOCAL_CONCURRENCY if settings.local else settings.concurrency)
        self._sender = Sender(settings.name, transport, books)
        self.health = Health(settings, self._sender, patience, books.resumed)

    async def answer(self, call: Call) -> Reply:
        group = hash(orjson.dumps(call.body["messages"][:-1])) if self._by_prefix else None
        setbacks = None
        while True:
            await self._slots.acquire(group, first=setbacks is not None)
            try:
                return await self._try(call, first_try=setbacks is None)
            except Fault as fault:
                if setbacks is None or setbacks.outages != self.health.outages:
                    setbacks = _Setbacks(self.health.outages, time.monotonic())
                # In the call's slot, so that a failing service is not handed the next call at once.
                await self._back_off(call, fault, setbacks)
                await self._reject_if_hopeless(call, fault, setbacks)
            finally:
                self._slots.release()

    async def _try(self, call: Call, first_try: bool) -> Reply:
        self._books.raise_if_halted()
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

    async def _back_off(self, call: Call, fault: Fault, setbacks: _Setbacks) -> None:
        self.health.refuse_if_final(fault)
        if not call.wanted:
            raise asyncio.CancelledError
        if fault.kind is Kind.RATE_LIMIT:
            self.health.refuse_if_starved(fault, setbacks.since)
            self._slots.narrow()
            delay = backoff(setbacks.tries + 1)
        else:
            delay = backoff(setbacks.tries, _LONGEST_BACKOFF)
        setbacks.tries += 1
        await asyncio.sleep(max(fault.wait, delay))

    async def _reject_if_hopeless(self, call: Call, fault: Fault, setbacks: _Setbacks) -> None:
        """The last try comes after proof that the service works, so no outage is blamed on the request."""
        if fault.kind is Kind.INVALID:
            setbacks.refusals += 1
            # With the call's own cap, in case that is what the service objects to.
            last_try_due, cap = setbacks.refusals + 1 >= _REFUSALS_TO_REJECT, call.body["max_tokens"]
        elif fault.kind is Kind.TRANSIENT:
            setbacks.errors += 1
            last_try_due, cap = self.health.beyond_luck(setbacks.errors + 1), PROBE_TOKENS
        else:
            return
        if not last_try_due:
            return
        if setbacks.vouched:
            raise RequestRejected(str(fault)) from None
        await self.health.vouch(call, cap)
        setbacks.vouched = True
