"""A diagnosis's own budget, and how much of it is used."""

import math
import time
from dataclasses import replace

import numpy as np

from evo_mas.budget.work import Ledger, Meter
from evo_mas.config.models import BudgetSettings
from evo_mas.models.call import Caller, Reply, Request
from evo_mas.usage import Usage
from landscape.bounded_mean import Floats

PURPOSE = "diagnose"
TIME_SLACK = 0.1


def share_of(budget: BudgetSettings, share: float) -> BudgetSettings:
    limits = {name: limit * share for name, limit in budget.model_dump(exclude_none=True).items()}
    counts = {name: math.ceil(limits[name]) for name in limits.keys() & {"tokens", "calls"}}
    return BudgetSettings.model_validate(limits | counts)


def hard_cap(budget: BudgetSettings, spent: Usage, seconds: float) -> BudgetSettings:
    """The gateway guards a folder's whole spend, so the cap starts from what is there already."""
    before = {
        "calls": int(spent.calls),
        "tokens": int(spent.tokens),
        "usd": spent.usd,
        "minutes": seconds / 60,
    }
    limits = budget.model_dump(exclude_none=True)
    return BudgetSettings.model_validate({name: limit + before[name] for name, limit in limits.items()})


class Purse:
    """Counts stored calls like fresh ones, so that a repeated diagnosis makes the same choices for free."""

    def __init__(self, call: Caller, total: Usage, minutes: float | None) -> None:
        self.total = total
        self._seconds = 60 * (1 - TIME_SLACK) * (minutes or math.inf)
        self._began = time.monotonic()
        self._meter = Meter(call)
        self._ledger = Ledger(Usage())

    async def call(self, request: Request) -> Reply:
        return await self._meter(replace(request, purpose=PURPOSE))

    @property
    def work(self) -> Usage:
        self._ledger.settle(self._meter)
        return self._ledger.work

    @property
    def used(self) -> Floats:
        """The share gone of each limit: calls, tokens, money and time."""
        work, total = self.work, self.total
        gone = np.array([work.calls, work.tokens, work.usd, time.monotonic() - self._began])
        shares: Floats = gone / np.array([total.calls, total.tokens, total.usd, self._seconds])
        return shares
