"""Sends a call until its reply is final: in a form that the service takes, and with room enough."""

import asyncio
import math
import time
from typing import Any

from evo_mas.errors import BudgetSpent, RequestRejected
from evo_mas.models.attempt import Attempts, Call, GatewayState
from evo_mas.models.call import Reply
from evo_mas.models.completion import Completion
from evo_mas.models.constraint import FORMATS
from evo_mas.models.dialect import Dialect, adapt
from evo_mas.models.faults import Fault, Kind
from evo_mas.models.hard_cap import TooDear
from evo_mas.models.replicas import Streaming, Transport
from evo_mas.models.tokens import estimate_prompt_tokens, prompt_size

_NOTHING = frozenset[str]()
_HUGE_PROMPT = 100_000  # bytes
_ABOUT_AS_LONG = 0.8


class Sender:
    def __init__(self, name: str, transport: Transport, state: GatewayState) -> None:
        self._attempts = Attempts(transport, state)
        self._streams = isinstance(transport, Streaming)
        self._state = state
        self._dialect = Dialect(name, state.notice)
        self._shortest_overflow = math.inf  # in bytes

    @property
    def in_flight(self) -> int:
        return self._attempts.in_flight

    async def send(self, call: Call) -> Reply:
        """Raises Fault, unless the fault teaches us how to word the request."""
        dialect, cap = self._dialect, call.cap
        cap.begin()
        left_out = blamed = dialect.refused
        guess = _NOTHING  # of several, only the last is known to have mattered
        while True:
            body, added = self._body(call, left_out)
            started = time.monotonic()
            try:
                completion, usd = await self._attempts.make(call, body)
            except BudgetSpent:
                if cap.shrink_for_budget():
                    continue
                if reply := self._too_long(call, body):
                    return await self._keep(call, reply)
                raise
            except Fault as fault:
                if fault.blames_cap and cap.shrink_for(fault):
                    if fault.over_model_limit and call.settings.max_tokens:
                        self._state.notice(
                            f"max_tokens is above the limit of {call.settings.name}; lower it."
                        )
                    continue
                if fault.kind is Kind.OVERFLOW:
                    self._state.hard_cap.ledger.charge(call.purpose, 1, 0, 0.0)
                    self._shortest_overflow = min(self._shortest_overflow, prompt_size(body).total)
                    return await self._keep(call, _overflow(call, body))
                part, named = dialect.refused_part(fault, body, added)
                if part is None:
                    self._note_limit(call, fault)
                    raise
                left_out |= {part}
                blamed, guess = (blamed | {part}, _NOTHING) if named else (blamed, frozenset({part}))
                continue
            if added or left_out is not dialect.refused:
                dialect.learn(blamed | guess, accepted=added)
            text, confidence = completion.text, None
            if call.constraint is not None:
                text, confidence, honoured = call.constraint.read(completion, added)
                if honoured is not None:
                    dialect.count_format(honoured=honoured)
                if honoured is False and call.constraint.needs_fallback(call.body):
                    left_out |= FORMATS
                    self._before_repeat(call)
                    continue
            if completion.wants_room and cap.grow(reasoned=completion.reasoned):
                self._before_repeat(call)
                continue
            if completion.wants_room and cap.rate_limit is not None:
                raise RequestRejected(str(cap.rate_limit))  # the team is not to blame for this cut
            if call.stream is not None and call.stream.showed_reasoning:
                dialect.learn(frozenset({"stream"}))
            cap.record(completion.completion_tokens, reasoned=completion.reasoned)
            seconds = time.monotonic() - started
            return await self._keep(call, _reply(completion, text, confidence, usd, seconds, call.key))

    def _body(self, call: Call, left_out: frozenset[str]) -> tuple[dict[str, Any], tuple[str, ...]]:
        """What goes over the wire, and the optional parts that we added to it."""
        body, added = dict(call.body), tuple[str, ...]()
        if call.cap.tokens is None:
            body.pop("max_tokens")
        else:
            body["max_tokens"] = call.cap.tokens
        if call.constraint is not None:
            added = call.constraint.add_to(body, left_out, grammar=call.settings.local)
        elif call.stream is not None and self._streams and "tools" not in body and "stream" not in left_out:
            body |= {"stream": True, "stream_options": {"include_usage": True}}
            added = ("stream",) if "stream_options" in left_out else ("stream_options", "stream")
        return adapt(body, left_out) if left_out else body, added

    def _too_long(self, call: Call, body: dict[str, Any]) -> Reply | None:
        """A few long rows must not end a run while its budget has room for all the others."""
        size, hard_cap = prompt_size(body).total, self._state.hard_cap
        if size >= _ABOUT_AS_LONG * self._shortest_overflow and size > self._attempts.longest_served:
            return _overflow(call, body)
        if size >= _HUGE_PROMPT and hard_cap.takes_most(size, call.settings):
            self._state.notice("Some requests could each cost over half the budget. They are not scored.")
            raise TooDear(size)
        return None

    def _note_limit(self, call: Call, fault: Fault) -> None:
        if fault.over_rate_limit:
            self._state.notice(
                f"Some requests are larger than the rate limit of {call.settings.name} allows in a minute. "
                "They are not scored. Raise that limit, or shorten the rows."
            )

    def _before_repeat(self, call: Call) -> None:
        call.on_wire = False
        if not call.wanted:
            raise asyncio.CancelledError

    async def _keep(self, call: Call, reply: Reply) -> Reply:
        if (store := self._state.store) is not None and call.key:
            call.on_wire = True
            store.add(reply)
            await store.saved()
        return reply


def _overflow(call: Call, body: dict[str, Any]) -> Reply:
    """Not billed, but the prompt keeps its size, or a team that overflows would look cheap."""
    tokens = estimate_prompt_tokens(body)
    return Reply("", tokens, 0, "overflow", call.settings.usd(tokens, 0), 0.0, True, call.key)


def _reply(
    completion: Completion, text: str, confidence: float | None, usd: float, seconds: float, key: bytes
) -> Reply:
    return Reply(
        text,
        completion.prompt_tokens,
        completion.completion_tokens,
        completion.failure,
        usd,
        seconds,
        completion.estimated,
        key,
        confidence,
        completion.cached_tokens,
        completion.message,
    )
