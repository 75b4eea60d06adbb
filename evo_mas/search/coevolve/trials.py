"""Children under way: each is proposed, checked and raced by a job of its own."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from evo_mas.errors import BudgetSpent
from evo_mas.evaluation.evaluated import Evaluated
from evo_mas.search.coevolve.moves import Move
from evo_mas.search.coevolve.operator_context import TOO_COSTLY, Proposal, Workbench
from evo_mas.search.coevolve.scheduler import Overlap
from evo_mas.usage import Usage
from genomes.genome import Genome
from landscape.racing import beaten_by, checkpoints

RECENT = 10
CAUTION = 1.25


@dataclass(frozen=True)
class Job:
    number: int
    move: Move
    bench: Workbench
    known: frozenset[str]
    stake: Usage  # what it is expected to use
    head_start: float  # what its operator usually adds


@dataclass(frozen=True)
class Birth:
    job: Job
    proposal: Proposal
    child: Evaluated[Genome] | None = None  # None: it never met a dev row
    reason: str = ""  # why it goes no further, if so
    beaten: bool = False

    def record(self) -> dict[str, Any]:
        parent, child, proposal = self.job.bench.parent, self.child, self.proposal
        scored = child or proposal.gated
        return {
            "job": self.job.number,
            "operator": proposal.name or self.job.move.name,
            "target": proposal.target,
            "text": proposal.text,
            "parent": parent.id,
            "child": child.id if child else "",
            "parent_score": parent.scores[: child.rows].mean() if child else None,
            "score": child.scores.mean() if child else None,
            "rows": child.rows if child else 0,
            "decision": "accepted" if not self.reason else "dropped" if scored else "rejected",
            "reason": self.reason,
        }


class Nursery:
    def __init__(self, recorded: Iterable[int]) -> None:
        self._jobs: dict[int, Job] = {}
        self._overlap = Overlap[Birth](recorded)
        self._stakes_used: defaultdict[str, list[float]] = defaultdict(lambda: [1.0])  # by move

    def __len__(self) -> int:
        return len(self._jobs)

    @property
    def staked(self) -> Usage:
        """Scaled by what like jobs have lately used of their stakes: most children are dropped early."""
        shares = {move: CAUTION * fmean(used[-RECENT:]) for move, used in self._stakes_used.items()}
        return sum((job.stake * shares.get(job.move.name, 1.0) for job in self._jobs.values()), Usage())

    @property
    def under_way(self) -> set[tuple[str, str]]:
        """Each job's operator and parent."""
        return {(job.move.name, job.bench.parent.id) for job in self._jobs.values()}

    def book(self, job: Job, used: Usage) -> None:
        self._stakes_used[job.move.name].append(used.tokens / max(1.0, job.stake.tokens))

    def start(self, job: Job) -> None:
        self._jobs[job.number] = job
        self._overlap.start(job.number, job.bench.meter, _develop_within_budget(job))

    async def take(self, count: int, *, oldest: bool) -> list[Birth]:
        """The first to finish, unless the oldest are asked for, in the order they began."""
        births = [await self._overlap.take(oldest=oldest) for _ in range(count)]
        for birth in births:
            del self._jobs[birth.job.number]
        return sorted(births, key=lambda birth: birth.job.number)

    async def __aenter__(self) -> "Nursery":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._overlap.stop()


async def _develop_within_budget(job: Job) -> Birth:
    try:
        return await _develop(job)
    except BudgetSpent:  # its siblings may have finished, and they are paid for
        return Birth(job, Proposal(None), reason="the budget ran out before it was judged")


async def _develop(job: Job) -> Birth:
    bench, session = job.bench, job.bench.session
    proposal = await job.move.propose(bench)
    if not proposal.genome:
        return Birth(job, proposal, reason=proposal.reason)
    if objection := _objection(job, proposal.genome):
        return Birth(job, proposal, reason=objection)
    parents = (
        []
        if job.move.name in ("sample", "start", "injection")
        else [bench.parent, proposal.donor or bench.parent]
    )
    child = Evaluated(
        proposal.genome, proposal.name or job.move.name, tuple(dict.fromkeys(parent.id for parent in parents))
    )
    rivals = bench.archive
    racers = [rivals.racer(rival) for rival in rivals.front]
    for rows in checkpoints(session.plan.block, rivals.rows):
        child = await session.measure(child, rows, call=bench.meter)
        if rows == rivals.rows:
            break
        winner = beaten_by(rivals.racer(child), racers, job.head_start)
        if winner is not None and job.move.name != "start":
            return Birth(job, proposal, child, f"beaten by {rivals.front[winner].id} even at its best", True)
        if not bench.can_finish(child.row_cost, rows):
            return Birth(job, proposal, child, TOO_COSTLY)
    return Birth(job, proposal, child)


def _objection(job: Job, genome: Genome) -> str | None:
    bench = job.bench
    if genome.id in job.known:
        return "a duplicate"
    if job.move.name == "start":
        return None
    if len(genome.callers) > max(bench.space.max_agents, len(bench.parent.team.callers)):
        return "over search.max_agents"
    if bench.space.max_depth and genome.depth > bench.space.max_depth:
        return "over search.max_depth"
    if not bench.can_finish(bench.forecast(genome)):
        return TOO_COSTLY
    return bench.session.rules.violation(bench.parent.team, genome)
