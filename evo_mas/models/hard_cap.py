"""The hard cap. A call goes out only if the most that it can cost still fits."""

import asyncio
import math
from collections.abc import Collection

from evo_mas.config.models import BudgetSettings, ModelSettings
from evo_mas.errors import BudgetSpent, InputError, RequestRejected
from evo_mas.models.spend import Spend
from evo_mas.usage import Usage


class TooDear(RequestRejected):
    """By us and not by the service, so it holds only under this budget."""

    def __init__(self, size: int) -> None:
        super().__init__(f"a request of {size:,} bytes could cost over half the budget")
        self.size = size


class HardCap:
    def __init__(self, settings: BudgetSettings, ledger: Spend) -> None:
        self.ledger = ledger
        self.hold_back = Usage()
        self.hold_back_seconds = 0.0
        self._cap = Usage(settings.calls or math.inf, settings.tokens or math.inf, settings.usd or math.inf)
        self._cap_seconds = (settings.minutes or math.inf) * 60
        self._released = asyncio.Event()

    def try_reserve(self, purpose: str, tokens: int, usd: float) -> bool:
        total = self.ledger.total
        if self._overrun(total.reserved_calls + 1, total.reserved_tokens + tokens, total.reserved_usd + usd):
            return False
        self.ledger.reserve(purpose, 1, tokens, usd)
        return True

    async def reserve(self, purpose: str, tokens: int, usd: float) -> None:
        """Waits while only calls in flight are in the way, as they usually cost less than they reserved."""
        while not self.try_reserve(purpose, tokens, usd):
            self.require_room(Usage(1, tokens, usd))
            self._released.clear()
            await self._released.wait()

    def settle(self, purpose: str, tokens: int, usd: float, bill: tuple[int, float] | None) -> None:
        """Frees a reservation. `bill` is the tokens and money that the call did cost, or may have."""
        self.ledger.reserve(purpose, -1, -tokens, -usd)
        if bill is not None:
            self.ledger.charge(purpose, 1, *bill)
        self._released.set()

    def require_room(self, usage: Usage) -> None:
        if unit := self._overrun(usage.calls, usage.tokens, usage.usd):
            raise BudgetSpent(f"The budget of {unit} has no room for another call.")

    def takes_most(self, size: int, model: ModelSettings) -> bool:
        """Whether a prompt of so many bytes may cost over half of the whole budget."""
        return 2 * size > self._cap.tokens or 2 * model.most_usd(size, 0) > self._cap.usd

    def _overrun(self, calls: float, tokens: float, usd: float) -> str:
        total, cap, held = self.ledger.total, self._cap, self.hold_back
        if total.calls + calls > cap.calls - held.calls:
            return "calls"
        if total.tokens + tokens > cap.tokens - held.tokens:
            return "tokens"
        if total.usd + usd > cap.usd - held.usd:
            return "usd"
        return "minutes" if self.ledger.seconds >= self._cap_seconds - self.hold_back_seconds else ""


def check_prices(budget: BudgetSettings, models: Collection[ModelSettings]) -> None:
    """A money cap must be able to see every call that can cost money."""
    unpriced = [model for model in models if model.prices is None]
    blind = unpriced if len(unpriced) == len(models) else [model for model in unpriced if not model.local]
    if budget.usd and blind:
        raise InputError(
            f"budget.usd needs prices for {blind[0].name}, and none are listed. Give it a [[model]] table "
            "with prices = { input = ..., output = ... }, in USD per million tokens, "
            "or set a budget of tokens."
        )
