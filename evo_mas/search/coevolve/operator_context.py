"""What one job has at hand while it makes a child."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

import numpy as np

from evo_mas.budget.limits import times
from evo_mas.budget.planner import CHARS_A_TOKEN
from evo_mas.budget.work import Meter
from evo_mas.evaluation.evaluated import Evaluated
from evo_mas.search.archive import Archive
from evo_mas.search.coevolve.failures import Findings
from evo_mas.search.coevolve.session import Session
from evo_mas.tasks.rows import Row
from evo_mas.usage import Usage
from genomes.genome import Genome
from genomes.trace import Outcome
from landscape.control import Rates
from operators.guidance import Layer
from operators.lessons import held, taught, untaught
from operators.rewriting import Ask
from operators.space import SearchSpace

TRAIN_BATCH = 6
TOO_COSTLY = "too costly to finish within the budget"


@dataclass(frozen=True)
class Proposal:
    genome: Genome | None  # None: nothing came of it, and `reason` says why
    reason: str = ""
    target: str = ""  # set when the optimizer model wrote a prompt
    text: str = ""
    lessons: tuple[str, ...] = ()
    donor: Evaluated[Genome] | None = None
    gated: bool = False  # it was scored on train rows, and lost there
    name: str = ""  # what changed it, where that says more than the operator's name


@dataclass
class Workbench:
    """Everything here was fixed when the job began, so its child does not depend on other jobs' timing."""

    session: Session
    space: SearchSpace
    guidance: dict[Layer, str]
    parent: Evaluated[Genome]
    mate: Evaluated[Genome]
    archive: Archive[Genome]  # as it stood when the job began
    learnt: frozenset[str]  # every lesson that a rewrite has added so far
    rates: Rates
    train: list[Row]  # the parent's likeliest failures first
    rng: np.random.Generator
    meter: Meter
    ask: Ask
    allowance: Usage  # what this job may use
    purse: Usage  # and what is there for it and its child up to the audit, should the child win
    findings: Findings = field(default_factory=Findings)
    _tried: int = 0

    def __post_init__(self) -> None:
        self._total = self.session.planner.total  # a resume with a new budget may change it meanwhile

    async def try_rows(self, team: Genome, rows: list[Row]) -> list[Outcome]:
        outcomes = await self.session.evaluate(team, rows, call=self.meter)
        self.findings.scores.setdefault(team.id, {}).update({o.row: o.score.value for o in outcomes})
        return outcomes

    async def explore(self, team: Genome, failures: int, most_rows: int) -> list[Outcome]:
        """Run a team on train rows that this job has not used yet, until it has failed enough of them."""
        outcomes: list[Outcome] = []
        end = min(len(self.train), self._tried + most_rows)
        while self._tried < end and (missing := failures - len(failed(outcomes))) > 0:
            batch = self.train[self._tried : min(end, self._tried + max(TRAIN_BATCH // 2, missing + 1))]
            self._tried += len(batch)
            outcomes += await self.try_rows(team, batch)
        return outcomes

    def forecast(self, team: Genome) -> Usage:
        """What a row will cost, judged by the parent's cost and the two teams' texts."""
        parent, usage = self.parent.team, self.parent.usage
        scale = len(team.callers) / len(parent.callers)
        tokens = max(0.0, usage.tokens - _fixed_tokens(parent)) * scale + _fixed_tokens(team)
        return (
            Usage(usage.calls * scale, tokens, usage.usd * tokens / max(1.0, usage.tokens))
            + self.parent.scoring
        )

    def can_finish(self, row_cost: Usage, rows_met: int = 0) -> bool:
        """Whether the budget would take a team through its race, the rest of dev and the audit."""
        if times(self.allowance - self.meter.usage, row_cost * (self.archive.rows - rows_met)) < 1:
            return False
        needed = row_cost * (len(self.session.dev) - rows_met) + self.session.audit_cost(
            row_cost, self._total
        )
        return times(self.purse - self.meter.usage, needed) >= 1

    def rows_of(self, outcomes: list[Outcome]) -> list[Row]:
        rows = {row.id: row for row in self.train[: self._tried]}
        return [rows[outcome.row] for outcome in outcomes]

    def free_agents(self, team: Genome) -> list[int]:
        return self.session.rules.free_agents(team)

    def taught_by(self, donor: Genome, *, afresh: bool) -> Genome:
        """The parent with `donor`'s lessons in every agent: in place of its own, or beside them."""
        team = self.parent.team
        known, free = held(donor, self.learnt), self.free_agents(team)
        stale = self.learnt - set(known) if afresh and known else set()
        known += [lesson for lesson in held(team, self.learnt) if lesson not in stale]
        agents = [
            taught(untaught(a, stale), known, team.coordinator) if n in free else a
            for n, a in enumerate(team.agents)
        ]
        return Genome.build(agents, team.edges, team.coordinator)


Operator = Callable[[Workbench], Awaitable[Proposal]]


def _fixed_tokens(team: Genome) -> float:
    agents = [team.agents[node] for node in team.callers]
    turns = sum(len(example.input + example.output) for agent in agents for example in agent.examples)
    return (turns + sum(len(team.coordinator + agent.prompt) for agent in agents)) / CHARS_A_TOKEN


def failed(outcomes: list[Outcome]) -> list[Outcome]:
    return [outcome for outcome in outcomes if outcome.score.value < 1]
