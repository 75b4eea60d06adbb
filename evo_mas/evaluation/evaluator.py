"""Scores a candidate on rows. Search modes and prompt optimizers see only this."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Protocol

from evo_mas.errors import RequestRejected
from evo_mas.models.call import Caller
from evo_mas.runtime.team import Team
from evo_mas.runtime.tools.toolbox import Toolbox
from evo_mas.sync import gather
from evo_mas.tasks.rows import Row
from evo_mas.tasks.task import Task
from genomes.genome import Candidate, Genome
from genomes.trace import Outcome, Score, Trace

RunSystem = Callable[[Candidate, Row, Caller, str, str], Awaitable[Trace]]

# Enough rows under way to fill any endpoint, without holding a huge split's requests in memory.
ROWS_AT_ONCE = 1024


class ScoreStore(Protocol):
    """Remembers scores that are slow to compute, or that could come out differently next time."""

    def score(self, row: str, reply: str) -> Score | None: ...

    def keep_score(self, row: str, reply: str, score: Score) -> Score: ...


class Evaluator:
    def __init__(
        self,
        task: Task,
        call: Caller,
        system: RunSystem | None = None,
        scores: ScoreStore | None = None,
        tools: Toolbox | None = None,
    ) -> None:
        self.task = task
        self._call = call
        self._system = system
        self._tools = tools
        self._scores = scores if task.metric.slow else None

    async def evaluate(
        self,
        candidate: Candidate,
        rows: Sequence[Row],
        *,
        sample: str = "",
        purpose: str = "search",
        call: Caller | None = None,
    ) -> list[Outcome]:
        """Outcomes in row order. Rows that the service rejects are left out."""
        caller = call or self._call
        team = self._team(candidate) if isinstance(candidate, Genome) else None
        outcomes: dict[int, Outcome] = {}
        waiting = enumerate(rows)

        async def answer(row: Row) -> Trace:
            if team:
                return await team.run(row.question, caller, sample=sample, purpose=purpose)
            assert self._system, "a prompt set needs the system that it belongs to"
            return await self._system(candidate, row, caller, sample, purpose)

        async def work() -> None:
            for position, row in waiting:
                try:
                    outcomes[position] = await self.scored(row, await answer(row), caller)
                except RequestRejected:
                    continue

        await gather(*(work() for _ in range(min(len(rows), ROWS_AT_ONCE))))
        return [outcomes[position] for position in sorted(outcomes)]

    async def scored(self, row: Row, trace: Trace, call: Caller | None = None) -> Outcome:
        return self.outcome(row, trace, await self._score(trace, row, call or self._call))

    def outcome(self, row: Row, trace: Trace, score: Score) -> Outcome:
        return Outcome(row.id, row.question.text(), self.task.metric.gold_text(row), trace, score)

    def _team(self, genome: Genome) -> Team:
        return Team(genome, self.task.interface, self.task.pool if genome.needs_pool else None, self._tools)

    async def _score(self, trace: Trace, row: Row, call: Caller) -> Score:
        if trace.failure:
            return Score(0.0, None, f"The team gave no answer: {trace.failure}.")
        if not self._scores:
            return await self.task.metric.score(trace.reply, row, call)
        scored = f"{row.id}/{row.gold!r}"  # copies of a question may have different answers
        if known := self._scores.score(scored, trace.reply):
            return known
        return self._scores.keep_score(
            scored, trace.reply, await self.task.metric.score(trace.reply, row, call)
        )
