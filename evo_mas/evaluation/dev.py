"""Scores teams on a stage's dev rows, and on any other rows that the search may read."""

from collections.abc import Sequence
from dataclasses import replace

from evo_mas.budget.work import Meter
from evo_mas.errors import InputError
from evo_mas.evaluation.evaluated import Evaluated, Kind
from evo_mas.evaluation.evaluator import Evaluator
from evo_mas.models.call import REJECTED
from evo_mas.tasks.rows import Row
from evo_mas.usage import Usage
from genomes.genome import Candidate
from genomes.trace import Outcome, Score, Trace

ALL_REJECTED = "the service rejected every dev row; check the model's settings and the data"


class DevScorer:
    """Calls go through `call`, or else through the meter of the search's sequential steps."""

    def __init__(
        self,
        evaluator: Evaluator,
        meter: Meter,
        rows: Sequence[Row],
        baseline: Evaluated[Candidate],
        *,
        shared_calls: bool = True,
    ) -> None:
        self.rows = rows  # those that the service answered for the baseline
        self.baseline = baseline  # complete
        self._evaluator, self._meter, self._shared_calls = evaluator, meter, shared_calls

    async def evaluate(
        self, team: Candidate, rows: Sequence[Row], *, call: Meter | None = None, sample: str = ""
    ) -> list[Outcome]:
        """Outcomes in row order, without the rows that the service rejects."""
        if not sample and not self._shared_calls and team is not self.baseline.team:
            sample = team.id
        purpose = "rescoring" if sample == "rescore" else "search"
        meter = call or self._meter
        return await self._evaluator.evaluate(team, rows, sample=sample, purpose=purpose, call=meter)

    async def measure(
        self, known: Evaluated[Kind], rows: int | None = None, *, call: Meter | None = None
    ) -> Evaluated[Kind]:
        """Extended to the first `rows` dev rows, or to all."""
        wanted = self.rows[known.rows : rows]
        if not wanted:
            return known
        outcomes = self._filled(wanted, await self.evaluate(known.team, wanted, call=call))
        return replace(known, scoring=self.baseline.scoring, objective=self.baseline.objective).extended(
            outcomes
        )

    async def rescore(self, known: Evaluated[Kind]) -> Evaluated[Kind]:
        outcomes = await self.evaluate(known.team, self.rows, sample="rescore")
        return known.resampled(self._filled(self.rows, outcomes))

    def narrow(self, rows: int) -> None:
        """From now on, dev ends after that many rows."""
        self.rows, self.baseline = self.rows[:rows], self.baseline.first(rows)

    def is_complete(self, known: Evaluated[Candidate]) -> bool:
        return known.rows == len(self.rows)

    def _filled(self, rows: Sequence[Row], outcomes: list[Outcome]) -> list[Outcome]:
        """The service answers the baseline on every dev row, so a rejection here is the team's doing."""
        if len(outcomes) == len(rows):
            return outcomes
        found = {outcome.row: outcome for outcome in outcomes}
        rejected = Trace("", failure=REJECTED), Score(0.0)
        return [found.get(row.id) or self._evaluator.outcome(row, *rejected) for row in rows]


async def score_baseline(
    evaluator: Evaluator, meter: Meter, team: Candidate, rows: Sequence[Row], *, judged: bool
) -> tuple[Evaluated[Candidate], list[Row]]:
    """With the rows that the service answered. `meter` must hold no other team's calls."""
    outcomes = await evaluator.evaluate(team, rows, call=meter)
    if not outcomes:
        raise InputError(ALL_REJECTED)
    baseline = Evaluated(team, objective=evaluator.task.objective).extended(outcomes)
    answered = {outcome.row for outcome in outcomes}
    if judged:  # all that was used beyond the team's own calls was the judge's
        more = meter.usage * (1 / len(outcomes)) - baseline.row_cost
        scoring = Usage(max(1.0, more.calls), max(0.0, more.tokens), max(0.0, more.usd))
        baseline = replace(baseline, scoring=scoring)
    return baseline, [row for row in rows if row.id in answered]
