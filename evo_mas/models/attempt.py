"""One paid attempt: reserve, send, then settle and store in one commit."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from evo_mas.config.models import ModelSettings
from evo_mas.models.call import Reply
from evo_mas.models.call_store import CallStore
from evo_mas.models.completion import Completion, read_completion
from evo_mas.models.dialect import Dialect, adapt, refused_part
from evo_mas.models.faults import Fault, Kind
from evo_mas.models.hard_cap import Budget
from evo_mas.models.replicas import Transport
from evo_mas.models.tokens import estimate_prompt_tokens, most_prompt_tokens


@dataclass(slots=True)
class Call:
    settings: ModelSettings
    body: dict[str, Any]  # before any adaptation to the service
    purpose: str
    key: bytes = b""  # empty: the reply is not stored
    on_wire: bool = False  # sent and not yet stored, so cancelling it would throw money away
    wanted: bool = True


class Books:
    """What all of a gateway's services share."""

    def __init__(self, budget: Budget, store: CallStore | None, notice: Callable[[str], None]) -> None:
        self.budget = budget
        self.store = store
        self.notice = notice
        self.halt: Exception | None = None  # once set, nothing more is sent
        self.resumed = store is not None and store.has_replies()

    def raise_if_halted(self) -> None:
        if self.halt is not None:
            raise self.halt.with_traceback(None)


class Sender:
    def __init__(self, name: str, transport: Transport, books: Books) -> None:
        self.in_flight = 0
        self._transport = transport
        self._books = books
        self._dialect = Dialect(name, books.notice)
        self._hidden_tokens = 0  # the most that the service has added to a prompt beyond our bound

    async def send(self, call: Call) -> Reply:
        """Raises Fault, unless the fault teaches us how to word the request."""
        refused = self._dialect.refused
        while True:
            body = adapt(call.body, refused)
            try:
                reply = await self._pay_for(call, body)
            except Fault as fault:
                if (part := refused_part(fault, body)) is None:
                    raise
                refused |= {part}
            else:
                if refused != self._dialect.refused:
                    self._dialect.learn(refused)
                return reply

    async def _pay_for(self, call: Call, body: dict[str, Any]) -> Reply:
        budget, store = self._books.budget, self._books.store
        bound, cap = most_prompt_tokens(body["messages"]), call.body["max_tokens"]
        tokens = bound + self._hidden_tokens + cap
        usd = call.settings.usd(tokens - cap, cap)
        await budget.reserve(call.purpose, tokens, usd)
        bill = (0, 0, 0.0)
        self.in_flight += 1
        try:
            if store is not None:
                await store.saved()  # so that a kill from here on is charged
            self._books.raise_if_halted()
            call.on_wire, bill = True, (1, tokens, usd)
            reply = await self._exchange(call, body)
            billed = reply.failure != "overflow"
            bill = (1, reply.prompt_tokens + reply.completion_tokens, reply.usd) if billed else (1, 0, 0.0)
        except Fault as fault:
            call.on_wire = False
            if not fault.maybe_billed:
                bill = (0, 0, 0.0)
            raise
        finally:
            self.in_flight -= 1
            budget.release(call.purpose, tokens, usd)
            budget.ledger.charge(call.purpose, *bill)
        self._hidden_tokens = max(self._hidden_tokens, reply.prompt_tokens - bound)
        if store is not None and call.key:
            store.add(reply)
            await store.saved()
        return reply

    async def _exchange(self, call: Call, body: dict[str, Any]) -> Reply:
        started, cap = time.monotonic(), call.body["max_tokens"]
        try:
            completion = read_completion(await self._transport(body), body["messages"], cap)
        except Fault as fault:
            if fault.kind is not Kind.OVERFLOW:
                raise
            # Not billed, but the prompt keeps its size, or a team that overflows would look cheap.
            completion = Completion("", estimate_prompt_tokens(body["messages"]), 0, "overflow", True)
        text, prompt_tokens, completion_tokens, failure, estimated = completion
        if estimated and failure != "overflow":
            self._books.notice(f"{call.settings.name} reports no usage, so its tokens are estimated.")
        if completion_tokens > cap + 1:
            self._books.notice(f"{call.settings.name} writes past max_tokens, so the budget may be overrun.")
        usd, seconds = call.settings.usd(prompt_tokens, completion_tokens), time.monotonic() - started
        return Reply(text, prompt_tokens, completion_tokens, failure, usd, seconds, estimated, call.key)
