"""The half of a session that keeps count: work done, what is left, and what the ending needs."""

import math
from collections.abc import Sequence

from evo_mas.budget.planner import AUDIT_SHARE, RESCORED, allowance, audit_rows, make_plan, times
from evo_mas.budget.work import Ledger, Meter
from evo_mas.config.task_file import Config
from evo_mas.errors import BudgetSpent
from evo_mas.evaluation.evaluated import Evaluated, Kind
from evo_mas.models.call import Reply, Request
from evo_mas.models.gateway import Gateway
from evo_mas.search.archive import Archive
from evo_mas.search.journal import Journal
from evo_mas.store.records import Plan
from evo_mas.tasks.rows import Row
from evo_mas.tasks.task import Task
from evo_mas.usage import Usage
from genomes.genome import Candidate

RESCORING_SHARE = 0.1
SAFETY = 1.5  # audit rows may cost this much more than dev rows did


class Funds:
    plan: Plan
    dev: Sequence[Row]  # the planned dev rows, less any set aside
    baseline: Evaluated[Candidate]  # complete

    def __init__(self, config: Config, task: Task, gateway: Gateway, journal: Journal) -> None:
        self.config, self.settings, self.task = config, config.search, task
        self.gateway, self.journal = gateway, journal
        self.ledger = Ledger(journal.leg.spent_before)
        self.call = Meter(self._call)  # for the mode's own steps, taken one after another
        self.kept_back = Usage()  # for a later phase
        self._finishing = Usage()
        self._unit = Usage()  # what the baseline uses on a row

    @property
    def total(self) -> Usage:
        """The budget in force at this generation, less slack."""
        changes = self.journal.leg.budgets
        budget = [change for change in changes if change.generation <= self.journal.generation][-1].budget
        return allowance(budget, self.config.model[0], self._unit)

    @property
    def work(self) -> Usage:
        self.ledger.settle(self.call)
        return self.ledger.work

    def count_from(self, work: Usage) -> None:
        """Forget which calls are behind `work`."""
        self.ledger.waive(self.call)
        self.ledger = Ledger(work)

    def left(self) -> Usage:
        """What the search may still use, with the final choice and the audit provided for."""
        return self.total - self.work - self._finishing - self.kept_back

    def affords(self, unit: Usage) -> float:
        """How many times `unit` fits into what is left. Zero once time or the hard cap has acted."""
        return 0.0 if self.out_of_time or self.journal.cut_short else times(self.left(), unit)

    @property
    def out_of_time(self) -> bool:
        minutes = self.config.budget.minutes
        if not minutes or not self.journal.caught_up.is_set():
            return False
        self.journal.cut_short |= self.gateway.seconds + self._seconds_for(self._finishing) >= minutes * 60
        return self.journal.cut_short

    @property
    def budget_share_used(self) -> float | None:
        """How much of the search's allowance is behind us; None without a limit."""
        used = self.work - self.journal.leg.spent_before
        more = times(self.left(), used)
        return None if math.isinf(more) else 1 / (1 + more)

    @property
    def noisy(self) -> bool:
        """Whether asking again can give another reply."""
        return any(model.decoding.temperature != 0 for model in self.config.model)

    def audit_cost(self, selected: Usage, total: Usage | None = None) -> Usage:
        """`selected` is what that team uses on a row."""
        row_cost = self.baseline.row_cost + selected
        return row_cost * audit_rows(
            (total or self.total) - self.journal.leg.spent_before, row_cost, len(self.task.audit)
        )

    def finishable(
        self, teams: Sequence[Evaluated[Kind]], staked: Usage | None = None
    ) -> list[Evaluated[Kind]]:
        """Those of the ranked teams that the budget takes through dev, with the first one's audit."""
        left, kept = self.total - self.work - self.kept_back - (staked or Usage()), list[Evaluated[Kind]]()
        for team in teams:
            missing = len(self.dev) - team.rows
            cost = team.row_cost * missing + (Usage() if kept else self.audit_cost(team.row_cost))
            if not missing or times(left, cost) >= 1:
                kept.append(team)
                left -= cost
        return kept

    def provide_for(self, archive: Archive[Candidate]) -> None:
        rows = len(self.dev)
        contenders = self.finishable(archive.contenders(RESCORED)) or [self.baseline]
        completing = sum((team.row_cost * (rows - team.rows) for team in contenders), Usage())
        rivals = archive.finalists(RESCORED)
        rescoring = sum((team.row_cost * rows for team in rivals if len(rivals) > 1), Usage())
        if times(self.total * RESCORING_SHARE, rescoring) < 1:  # it then gets what happens to be left
            rescoring = Usage()
        auditing = self.audit_cost(contenders[0].row_cost)
        self._finishing = completing + auditing + rescoring * (self.noisy and self.settings.uses("racing"))
        self.gateway.hold_back, self.gateway.hold_back_seconds = auditing, self._seconds_for(auditing)

    def release_reserve(self) -> None:
        """For the audit. It gets its share of the time even if that is up: a verdict is worth the wait."""
        limit = (self.config.budget.minutes or math.inf) * 60
        self.gateway.hold_back = Usage()
        self.gateway.hold_back_seconds = min(0.0, limit * (1 - AUDIT_SHARE) - self.gateway.seconds)

    def assured(self, unit: Usage) -> int:
        """How often `unit` fits under the hard cap with room to spare. Nothing is sure of a time limit."""
        fits = times(self.total - self.gateway.spent, unit) / SAFETY
        return 0 if self.config.budget.minutes else int(min(fits, len(self.task.audit)))

    def _new_plan(self) -> Plan:
        leg = self.journal.leg
        room = self.total - leg.spent_before
        plan = make_plan(self.settings, room, self._unit, len(self.task.dev), leg.concurrency)
        # However little a budget is raised by, teams are never judged on fewer rows than before.
        rows = max([plan.dev_rows, *(met + len(self.journal.run.set_aside) for met in leg.seeds.values())])
        whole = [size for size in ("dev_rows", "first_rows", "block") if getattr(plan, size) == plan.dev_rows]
        return plan.model_copy(update=dict.fromkeys(whole, rows))

    def _seconds_for(self, usage: Usage) -> float:
        """At the pace so far, which early on is mostly start-up, and so at most half of the time limit."""
        seconds = self.gateway.seconds * usage.tokens / max(1.0, self.gateway.spent.tokens)
        return min(seconds, (self.config.budget.minutes or 0.0) * 60 / 2)

    def _share_done(self) -> float | None:
        generations, minutes = self.plan.generations, self.config.budget.minutes
        shares = [
            self.budget_share_used,
            (self.journal.generation - 1) / generations if generations else None,
            self.gateway.seconds / (minutes * 60) if minutes else None,
        ]
        return max((min(1.0, share) for share in shares if share is not None), default=None)

    async def _call(self, request: Request) -> Reply:
        try:
            return await self.gateway.call(request)
        except BudgetSpent:
            self.journal.cut_short = True
            raise
