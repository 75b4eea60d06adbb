"""Scoring several teams on the same rows, so that a spent budget still leaves a fair comparison."""

from __future__ import annotations

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from evo_mas.errors import BudgetSpent
from evo_mas.tasks.rows import Row
from genomes.genome import Candidate
from genomes.trace import Outcome

if TYPE_CHECKING:
    from evo_mas.evaluation.evaluator import Evaluator

FIRST_BATCH = 8
LARGEST_BATCH = 512


@dataclass
class PairedRows:
    teams: Sequence[Candidate]
    sample: str
    purpose: str
    rows: list[Row] = field(default_factory=list)  # those that every team completed
    outcomes: dict[str, list[Outcome]] = field(default_factory=lambda: defaultdict(list))  # by team id
    tried: int = 0  # rows, the rejected and the unfinished included
    cut_short: bool = False  # the hard cap stopped it

    @property
    def groups(self) -> list[str]:
        return [row.group for row in self.rows]

    def scores(self, team: Candidate) -> list[float]:
        return [outcome.score.value for outcome in self.outcomes[team.id]]

    def narrowed(self, teams: Sequence[Candidate]) -> PairedRows:
        """A copy for some of the teams to go on with."""
        outcomes = {team.id: list(self.outcomes[team.id]) for team in teams}
        return replace(self, teams=teams, rows=list(self.rows), outcomes=outcomes)

    async def add(self, evaluator: Evaluator, batch: Sequence[Row]) -> None:
        teams = {team.id: team for team in self.teams}
        results = await asyncio.gather(
            *(
                evaluator.evaluate(team, [row], sample=self.sample, purpose=self.purpose)
                for row in batch
                for team in teams.values()
            ),
            return_exceptions=True,  # calls in flight are paid for, so let them land
        )
        for result in results:
            if isinstance(result, BudgetSpent):
                self.cut_short = True
            elif isinstance(result, BaseException):
                raise result
        self.tried += len(batch)
        for place, row in enumerate(batch):
            of_row = results[place * len(teams) : (place + 1) * len(teams)]
            outcomes = [result[0] for result in of_row if isinstance(result, list) and result]
            if len(outcomes) == len(teams):
                self.rows.append(row)
                for team, outcome in zip(teams, outcomes, strict=True):
                    self.outcomes[team].append(outcome)


async def score_together(
    evaluator: Evaluator,
    teams: Sequence[Candidate],
    rows: Sequence[Row],
    *,
    sample: str,
    purpose: str,
    assured: int = 0,
) -> PairedRows:
    """Batches grow with the rows done, so a stop strands at most a third of the work after the first.

    `assured` rows surely fit the budget, and go in one batch.
    """
    scored = PairedRows(teams, sample, purpose)
    while scored.tried < len(rows) and not scored.cut_short:
        size = min(max(FIRST_BATCH, assured - scored.tried, scored.tried // 2), LARGEST_BATCH)
        await scored.add(evaluator, rows[scored.tried : scored.tried + size])
    return scored
