"""One paid attempt: reserve the most that it can cost, send it, and book what it did cost."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from evo_mas.config.models import ModelSettings
from evo_mas.errors import InputError
from evo_mas.models.call_store import CallStore
from evo_mas.models.completion import Completion, read_completion
from evo_mas.models.constraint import Constraint
from evo_mas.models.faults import Fault, Kind
from evo_mas.models.hard_cap import HardCap
from evo_mas.models.output_cap import OutputCap
from evo_mas.models.prompt_bound import PromptBound
from evo_mas.models.replicas import Transport, send_to
from evo_mas.models.streaming import TextStream
from evo_mas.models.tokens import PromptSize, estimate_prompt_tokens, prompt_size
from evo_mas.models.unanswered import Charge, Unanswered


@dataclass(slots=True)
class Call:
    settings: ModelSettings
    body: dict[str, Any]  # before any adaptation to the service
    purpose: str
    cap: OutputCap
    key: bytes = b""  # empty: the reply is not stored
    constraint: Constraint | None = None
    stream: TextStream | None = None
    on_wire: bool = False  # sent and not yet stored, so cancelling it would throw money away
    wanted: bool = True
    unanswered: Unanswered = field(default_factory=Unanswered)  # the store's, if its reply is stored


class GatewayState:
    """What all of a gateway's services share."""

    def __init__(self, hard_cap: HardCap, store: CallStore | None, notice: Callable[[str], None]) -> None:
        self.hard_cap = hard_cap
        self.store = store
        self.notice = notice
        self.halt: Exception | None = None  # once set, nothing more is sent
        self.resumed = store is not None and store.has_replies()

    def raise_if_halted(self) -> None:
        if self.halt is not None:
            raise self.halt.with_traceback(None)


class Attempts:
    def __init__(self, transport: Transport, state: GatewayState) -> None:
        self.in_flight = 0
        self.longest_served = 0  # of the prompts, in bytes
        self._transport = transport
        self._state = state
        self._prompts = PromptBound()
        self._past_cap = 0  # the longest reply that was written in spite of a lower cap
        self._markup = 1.0  # the most by which a cost that the service states has passed our prices

    async def make(self, call: Call, body: dict[str, Any]) -> tuple[Completion, float]:
        """The completion and its price. Nothing is awaited after the charge, so both join one commit."""
        state, settings, purpose = self._state, call.settings, call.purpose
        hard_cap, size = state.hard_cap, prompt_size(body)
        prompt, cap = self._prompts.most(size), call.cap.tokens or settings.output_cap
        most = max(cap, self._past_cap)
        tokens, usd = prompt + most, settings.most_usd(prompt, most) * self._markup
        if not hard_cap.try_reserve(purpose, tokens, usd):
            await hard_cap.reserve(purpose, tokens, usd)
        bill, is_lost = None, False
        charge = Charge(purpose, size.total, prompt, settings.most_usd(prompt, 0))
        call.unanswered.add(call.key, charge)
        self.in_flight += 1
        try:
            if state.store is not None:
                await state.store.saved()  # so that a kill from here on is charged
            state.raise_if_halted()
            call.on_wire, bill, is_lost = True, (tokens, usd), True
            try:
                on_content = call.stream.attempt() if call.stream and "stream" in body else None
                answer = await send_to(self._transport, body, on_content)
                completion = read_completion(answer, body, call.cap.tokens)
            except Fault as fault:
                if fault.kind is not Kind.CUT_OFF:
                    raise
                completion = Completion("", estimate_prompt_tokens(body), cap, "truncated", True, True, True)
            else:
                self._note_oddities(call, completion)
            price = self._price(settings, completion)
            bill, is_lost = (completion.prompt_tokens + completion.completion_tokens, price), False
        except Fault as fault:
            call.on_wire = False
            if fault.maybe_billed:
                call.cap.note_loss()
                call.unanswered.ever_lost = True
            else:
                bill, is_lost = None, False
            raise
        finally:
            self.in_flight -= 1
            hard_cap.settle(purpose, tokens, usd, bill)
            if not is_lost:
                call.unanswered.remove(call.key, charge)
        self.longest_served = max(self.longest_served, size.total)
        lost = call.unanswered.take(call.key)
        if not completion.estimated:
            self._learn_prompt(call, body, size, completion)
            self._refund(lost, size, completion.prompt_tokens)
        return completion, price

    def _price(self, settings: ModelSettings, completion: Completion) -> float:
        usage = (completion.prompt_tokens, completion.completion_tokens)
        if completion.cost is None:
            return settings.usd(*usage, completion.cached_tokens, completion.cache_write_tokens)
        if expected := settings.most_usd(*usage):
            self._markup = max(self._markup, completion.cost / expected)
        return completion.cost

    def _note_oddities(self, call: Call, completion: Completion) -> None:
        name, cap = call.settings.name, call.cap.tokens
        if completion.estimated:
            self._state.notice(f"{name} reports no usage, so its tokens are estimated.")
        if cap and completion.completion_tokens > cap + 1:
            self._past_cap = max(self._past_cap, completion.completion_tokens)
            self._state.notice(f"{name} writes past max_tokens, so the budget may be overrun.")

    def _learn_prompt(self, call: Call, body: dict[str, Any], size: PromptSize, reply: Completion) -> None:
        tokens = reply.prompt_tokens
        if self._prompts.was_cut(body, size, tokens):
            raise InputError(
                f"{call.settings.name} read only {tokens:,} tokens of a prompt of {size.total:,} bytes, so "
                "its server cuts long prompts without saying so. Give it a longer context "
                "(for Ollama, set OLLAMA_CONTEXT_LENGTH), then run the same command again."
            )
        self._prompts.record(size, tokens)

    def _refund(self, lost: list[Charge], size: PromptSize, tokens: int) -> None:
        for charge in lost:
            if charge.size == size.total and (excess := charge.tokens - tokens) > 0:
                usd = charge.usd * excess / charge.tokens
                self._state.hard_cap.ledger.charge(charge.purpose, 0, -excess, -usd)
