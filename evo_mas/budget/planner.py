"""Sizes work to its budget, and keeps count of what is left."""

import asyncio
import math
from dataclasses import replace

from evo_mas.budget.limits import Limits, allowance, times
from evo_mas.budget.work import Ledger, Meter
from evo_mas.config.models import ModelSettings
from evo_mas.config.search import SearchSettings
from evo_mas.errors import BudgetSpent
from evo_mas.models.call import Reply, Request
from evo_mas.models.gateway import Gateway
from evo_mas.store.records import Outlook, Plan
from evo_mas.usage import Usage

PAPER_INITIAL, PAPER_CHILDREN, PAPER_GENERATIONS = 16, 8, 21
FEWEST_ROWS = 30  # of dev and of audit, where the data has them
RESCORED = 2  # finalists that get a fresh sample before the choice
AUDIT_SHARE = 0.2
CHOICE_SHARE = 0.1  # of a time limit, for completing the leaders
CHARS_A_TOKEN = 4
DEV_PASSES = 25  # dev is cut until the budget buys this many passes of the baseline over it
FIRST_BLOCKS, BLOCK_ROWS = 200, (12, 50)  # the budget buys so many first blocks, within these sizes
SAMPLE_ROWS = 5000  # of the budget, for each team of the first Latin hypercube sample
FEWEST_PROPOSALS = 5  # a search with fewer means little
PLATEAU = 150  # proposals without a gain, after which more are unlikely to pay
SAFETY = 1.5  # audit rows may cost this much more than dev rows did


class Planner:
    """Plans by work, in which stored calls count like fresh ones, so that a replay makes the same choices."""

    def __init__(
        self, gateway: Gateway, model: ModelSettings, limits: Limits, spent_before: Usage, purpose: str = ""
    ) -> None:
        """`purpose` books every call under one heading."""
        self.limits, self.spent_before = limits, spent_before
        self.minutes = limits.get("minutes")
        self.began = 0.0  # where the time limit starts, on the gateway's clock
        self.unit = Usage()  # what the baseline uses on a row
        self.ledger = Ledger(spent_before)
        self.meter = self.new_meter()  # for steps that are taken one after another
        self.outlook = Outlook()
        self.reserved = Usage()  # for the final choice and the audit
        self.kept_back = Usage()  # for a later phase
        self.cut_short = False  # time or the hard cap has acted, so what follows could not be replayed
        self._gateway, self._model, self._purpose = gateway, model, purpose

    def new_meter(self, slots: asyncio.Semaphore | None = None) -> Meter:
        """For work that runs beside other work. It counts once the ledger settles it."""
        return Meter(self._call, slots)

    @property
    def allowance(self) -> Usage:
        """The budget in force, less slack."""
        return allowance(self.limits, self._model, self.unit)

    @property
    def total(self) -> Usage:
        """The work that the allowance buys in time, given the calls that get lost."""
        total = self.allowance - self.outlook.lost
        return (
            total
            if self.outlook.calls is None
            else replace(total, calls=min(total.calls, self.outlook.calls))
        )

    @property
    def work(self) -> Usage:
        self.ledger.settle(self.meter)
        return self.ledger.work

    @property
    def unspent(self) -> Usage:
        return self.total - self.work

    def count_from(self, work: Usage, lost: Usage) -> None:
        """Forget which calls are behind `work`. Its `lost` part stays out of the total, as in the search."""
        self.ledger.waive(self.meter)
        self.ledger, self.outlook = Ledger(work - lost), Outlook(lost=lost)

    def left(self) -> Usage:
        """What the search may still use, with the final choice and the audit provided for."""
        return self.unspent - self.reserved - self.kept_back

    def affords(self, unit: Usage) -> float:
        """How many times `unit` fits into what is left. Zero once time or the hard cap has acted."""
        if self.minutes and not self._gateway.replay_only:
            self.cut_short |= self._gateway.seconds + self._seconds_for(self.reserved) >= self.minutes * 60
        return 0.0 if self.cut_short else times(self.left(), unit)

    @property
    def share_used(self) -> float | None:
        """How much of the search's allowance is behind us; None without a limit."""
        more = times(self.left(), self.work - self.spent_before)
        return None if math.isinf(more) else 1 / (1 + more)

    @property
    def share_of_time(self) -> float | None:
        return (self._gateway.seconds - self.began) / (self.minutes * 60) if self.minutes else None

    def reserve(self, usage: Usage, held: Usage) -> None:
        """Keeps `usage` out of the search's plans. The hard cap also closes the part of it that is `held`."""
        self.reserved = usage
        self._gateway.hold_back, self._gateway.hold_back_seconds = held, self._seconds_for(usage)

    def release(self, share_of_time: float, held: Usage | None = None) -> None:
        """For a step of the ending, which gets its share of the time even if that is up."""
        limit, held = (self.minutes or math.inf) * 60, held or Usage()
        self._gateway.hold_back = held
        self._gateway.hold_back_seconds = min(
            self._seconds_for(held), limit * (1 - share_of_time) - self._gateway.seconds
        )

    def assured(self, unit: Usage, most: int) -> int:
        """How often `unit` fits under the hard cap with room to spare. Nothing is sure of a time limit."""
        return (
            0 if self.minutes else int(min(times(self.allowance - self._gateway.spent, unit) / SAFETY, most))
        )

    def _seconds_for(self, usage: Usage) -> float:
        """At the speed so far, which early on is mostly start-up, and so at most the ending's share."""
        seconds = self._gateway.seconds * usage.tokens / max(1.0, self._gateway.spent.tokens)
        return min(seconds, (self.minutes or 0.0) * 60 * (CHOICE_SHARE + AUDIT_SHARE))

    async def _call(self, request: Request) -> Reply:
        try:
            return await self._gateway.call(
                replace(request, purpose=self._purpose) if self._purpose else request
            )
        except BudgetSpent:
            self.cut_short = True
            raise


def audit_rows(total: Usage, row_cost: Usage, available: int) -> int:
    """Audit rows to set money aside for, at `row_cost` for all finalists together."""
    affordable = times(total, row_cost)
    return int(min(available, max(AUDIT_SHARE * affordable, min(FEWEST_ROWS, affordable / 2))))


def make_plan(settings: SearchSettings, total: Usage, unit: Usage, dev: int) -> Plan:
    """`unit` is what the baseline uses on one row."""
    rows, generations = times(total, unit), settings.generations
    if settings.protocol == "paper":
        dev = int(max(1, min(dev, rows / 4)))
        generations = PAPER_GENERATIONS if generations is None else generations
        return Plan(dev_rows=dev, block=dev, initial=PAPER_INITIAL, generations=generations)
    dev = int(max(1, min(dev, max(rows / DEV_PASSES, min(FEWEST_ROWS, rows / 4)))))
    return Plan(
        dev_rows=dev,
        block=min(dev, int(_clip(rows / FIRST_BLOCKS, *BLOCK_ROWS))) if settings.uses("racing") else dev,
        initial=int(_clip(rows / SAMPLE_ROWS, 1, 12)) if settings.uses("cheap_start") else PAPER_INITIAL,
        generations=generations,
    )


def _clip(value: float, low: float, high: float) -> float:
    return max(low, min(value, high))
