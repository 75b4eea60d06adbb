"""A generation's trials: each makes a child, or takes a known team, and scores it on dev rows."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from evo_mas.budget.planner import Planner
from evo_mas.budget.work import Meter
from evo_mas.errors import BudgetSpent
from evo_mas.evaluation.dev import DevScorer
from evo_mas.evaluation.evaluated import Evaluated
from evo_mas.search.coevolve.population import Member, Population
from evo_mas.search.journal import Journal
from evo_mas.sync import gather
from evo_mas.usage import Usage
from operators.context import Proposal

DUPLICATE = "a duplicate"


@dataclass
class Trial:
    operator: str
    rows: int  # the dev rows that its team is to have met
    proposal: Proposal | None = None
    propose: Callable[[Meter], Awaitable[Proposal | None]] | None = None  # where that takes calls
    team: Member | None = None  # a known one, or the child once it is scored
    used: Usage = field(default_factory=Usage)


class TrialRunner:
    def __init__(
        self, planner: Planner, scorer: DevScorer, journal: Journal, population: Population, slots: int
    ) -> None:
        self._slots = slots
        self._planner, self._scorer, self._journal, self._population = planner, scorer, journal, population

    async def run(self, trials: Sequence[Trial]) -> None:
        """All at once. They are booked in order, so that nothing depends on which reply came first."""
        # A trial that proposes makes its calls in many short steps. The others keep the queue short,
        # so that those steps run beside them, and not after them on an idle endpoint.
        slots = asyncio.Semaphore(self._slots)
        meters = [self._planner.new_meter(None if trial.propose else slots) for trial in trials]
        await gather(*(self._run(trial, meter) for trial, meter in zip(trials, meters, strict=True)))
        for trial, meter in zip(trials, meters, strict=True):
            trial.used = self._planner.ledger.settle(meter)
            if trial.proposal and trial.team and trial.team.id in self._population.known:
                trial.proposal, trial.team = replace(trial.proposal, reason=DUPLICATE), None
            if trial.team:
                self._population.add(trial.team)

    def record(self, trials: Sequence[Trial], reasons: Mapping[str, str]) -> None:
        """`reasons` say why children that were scored go no further."""
        for trial in trials:
            if trial.proposal:
                self._record(trial, trial.proposal, reasons.get(trial.team.id, "") if trial.team else "")

    def _record(self, trial: Trial, proposal: Proposal, reason: str) -> None:
        parent = self._population.members.get(proposal.parents[0].id if proposal.parents else "")
        fields: dict[str, Any] = {
            "decision": "dropped" if proposal.tried else "rejected",
            "reason": proposal.reason,
        }
        if child := trial.team:
            fields = {"decision": "dropped" if reason else "accepted", "reason": reason, "child": child.id}
            fields |= {"score": child.scores.mean(), "rows": child.rows}
            if parent and parent.rows >= child.rows:
                fields["parent_score"] = parent.scores[: child.rows].mean()
        self._journal.proposal(
            operator=proposal.name or trial.operator,
            target=proposal.target,
            text=proposal.text,
            parent=(parent or self._population.baseline).id,
            tokens=int(trial.used.tokens),
            **fields,
        )

    async def _run(self, trial: Trial, meter: Meter) -> None:
        # The other trials may have finished, and they are paid for.
        with suppress(BudgetSpent):
            if trial.propose:
                trial.proposal = await trial.propose(meter)
            team, proposal = trial.team, trial.proposal
            if proposal and proposal.genome and not proposal.reason:
                parents = tuple(dict.fromkeys(parent.id for parent in proposal.parents))
                team = Evaluated(
                    proposal.genome, proposal.name or trial.operator, parents, self._journal.generation
                )
            if team:
                trial.team = await self._scorer.measure(team, trial.rows, call=meter)
        if trial.proposal and not (trial.team or trial.proposal.reason):
            trial.proposal = replace(trial.proposal, reason="the budget ran out before it was judged")
