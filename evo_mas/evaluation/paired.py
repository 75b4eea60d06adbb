"""Scoring several teams on the same rows, so that a spent budget still leaves a fair comparison."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from evo_mas.budget.ramp import RowProgress, work_through
from evo_mas.errors import BudgetSpent
from evo_mas.evaluation.evaluator import Evaluator
from evo_mas.tasks.rows import Row
from genomes.genome import Candidate
from genomes.trace import Outcome

RowScorer = Callable[[Row], Awaitable[list[Outcome]]]  # one outcome, or none if the service rejects the row

FIRST_ROWS = 8
MOST_AT_ONCE = 512


@dataclass
class PairedRows:
    scorers: Mapping[str, RowScorer]  # by a name for each team
    rows: list[Row] = field(default_factory=list)  # those that every team completed
    outcomes: dict[str, list[Outcome]] = field(default_factory=dict)  # on those rows, by name
    asked: list[dict[str, Outcome]] = field(default_factory=list)  # also the rows rejected for some team
    cut_short: bool = False  # the hard cap stopped it

    def __post_init__(self) -> None:
        self.outcomes = {name: list(self.outcomes.get(name, ())) for name in self.scorers}

    @classmethod
    def of(cls, evaluator: Evaluator, teams: Sequence[Candidate], *, sample: str, purpose: str) -> Self:
        """Each team goes by its id."""

        def scorer(team: Candidate) -> RowScorer:
            return lambda row: evaluator.evaluate(team, [row], sample=sample, purpose=purpose)

        return cls({team.id: scorer(team) for team in teams})

    @property
    def groups(self) -> list[str]:
        return [row.group for row in self.rows]

    def scores(self, team: Candidate) -> list[float]:
        return [outcome.score.value for outcome in self.outcomes[team.id]]

    def narrowed(self, teams: Sequence[Candidate]) -> Self:
        """A copy for some of the teams to go on with."""
        scorers = {team.id: self.scorers[team.id] for team in teams}
        return replace(self, scorers=scorers, rows=list(self.rows), asked=list(self.asked))

    async def add(
        self,
        rows: Sequence[Row],
        *,
        width: int = MOST_AT_ONCE,
        assured: int = 0,
        progress: RowProgress | None = None,
    ) -> None:
        """Scores them in order, until the budget is spent. `assured` rows surely fit it."""
        done: dict[int, dict[str, Outcome]] = {}

        async def score(place: int) -> None:
            done[place] = await self._score(rows[place])

        whole = await work_through(range(len(rows)), score, width=width, assured=assured, progress=progress)
        self.cut_short |= not whole
        for place, outcomes in sorted(done.items()):
            self.asked.append(outcomes)
            if len(outcomes) == len(self.scorers):
                self.rows.append(rows[place])
                for name, outcome in outcomes.items():
                    self.outcomes[name].append(outcome)

    async def _score(self, row: Row) -> dict[str, Outcome]:
        # Calls in flight are paid for, so let them land.
        results = await asyncio.gather(*(each(row) for each in self.scorers.values()), return_exceptions=True)
        if errors := [result for result in results if isinstance(result, BaseException)]:
            raise min(errors, key=lambda error: isinstance(error, BudgetSpent))
        named = zip(self.scorers, results, strict=True)
        return {name: result[0] for name, result in named if isinstance(result, list) and result}


async def score_together(
    evaluator: Evaluator,
    teams: Sequence[Candidate],
    rows: Sequence[Row],
    *,
    sample: str,
    purpose: str,
    assured: int = 0,
) -> PairedRows:
    scored = PairedRows.of(evaluator, teams, sample=sample, purpose=purpose)
    await scored.add(rows, assured=max(FIRST_ROWS, assured))
    return scored
