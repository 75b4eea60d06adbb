"""One look at the audit split: score the fixed finalists, and say what the scores warrant."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import TYPE_CHECKING

from evo_mas.config.audit import AuditSettings
from evo_mas.errors import BudgetSpent, Paused
from evo_mas.evaluation.paired import score_together
from evo_mas.store.audit import AuditRecord, FinalistAudit, Verdict
from evo_mas.store.records import TeamRecord
from evo_mas.tasks.rows import Row
from genomes.trace import Outcome
from landscape.audit_statistics import Comparison, differences, interval, paired, rows_to_show, saving_p_value
from landscape.bounded_mean import GroupedSample
from landscape.bounds import finite_class_bound

if TYPE_CHECKING:
    from evo_mas.evaluation.evaluator import Evaluator

LEAST_SAVING = 0.05  # a smaller share of the cost is no reason to change teams
LEAST_GAIN = 0.02  # nobody is told to label rows in order to show less
WARRANTS_A_CHANGE: tuple[Verdict, ...] = ("better", "as good and cheaper")


async def audit(
    evaluator: Evaluator,
    rows: Sequence[Row],
    *,
    baseline: TeamRecord,
    selected: TeamRecord,
    others: Sequence[TeamRecord],
    settings: AuditSettings,
    look: int,
    exploratory: bool,
    assured: int = 0,
) -> AuditRecord:
    """The verdict on the rows that every finalist completed; BudgetSpent if the cap allowed none.

    `finalists` in the result has the selected team first, and never holds the baseline.
    """
    teams = list({team.id: team for team in (baseline, selected, *others)}.values())
    scored = await score_together(
        evaluator, [team.team for team in teams], rows, sample="audit", purpose="audit", assured=assured
    )
    if not scored.rows and scored.cut_short:
        raise BudgetSpent("the budget ran out before every finalist had answered one audit row")
    if not scored.rows:
        raise Paused("the service rejected every audit row; check the endpoint, then run again")
    outcomes = {team.id: scored.outcomes[team.team.id] for team in teams}
    judge = _Judge(outcomes[baseline.id], scored.groups, settings, comparisons=max(1, len(teams) - 1))
    results = {team.id: judge.assess(team, outcomes[team.id]) for team in teams}
    start = results[baseline.id].model_copy(update={"difference_interval": (0.0, 0.0)})
    chosen = results[selected.id]
    sizes = GroupedSample.of(scored.scores(baseline.team), scored.groups)
    unsettled = chosen.verdict == "no clear gain" and len(teams) > 1
    return AuditRecord(
        look=look,
        verdict=chosen.verdict,
        exploratory=exploratory,
        accuracy=chosen.accuracy,
        baseline_accuracy=start.accuracy,
        selected=selected.id,
        recommended=selected.id if chosen.verdict in WARRANTS_A_CHANGE else baseline.id,
        baseline=start,
        finalists=[results[team.id] for team in teams[1:]],
        row_ids=[row.id for row in scored.rows],
        groups=len(sizes.sizes),
        margin=settings.margin,
        alpha=settings.alpha,
        # Hoeffding's inequality for unequal weights counts rows / typical size independent samples.
        finite_class_bound=finite_class_bound(
            len(teams), int(sizes.rows / sizes.typical_size), settings.alpha
        ),
        rows_to_settle=judge.rows_to_settle(outcomes[teams[1].id]) if unsettled else None,
    )


@dataclass(frozen=True)
class _Judge:
    """Holds a finalist's outcomes against the baseline's."""

    baseline: Sequence[Outcome]
    groups: Sequence[str]
    settings: AuditSettings
    comparisons: int

    def assess(self, team: TeamRecord, outcomes: Sequence[Outcome]) -> FinalistAudit:
        scores, alpha = _scores(outcomes), self.settings.alpha
        comparison = paired(scores, _scores(self.baseline), self.groups, alpha, self.comparisons)
        return FinalistAudit(
            id=team.id,
            accuracy=fmean(scores),
            interval=interval(scores, self.groups, alpha),
            tokens=fmean(outcome.trace.tokens for outcome in outcomes),
            usd=fmean(outcome.trace.usd for outcome in outcomes),
            dev_accuracy=team.accuracy,
            difference=comparison.difference,
            difference_interval=comparison.interval,
            p_value=comparison.p_value,
            verdict=self._verdict(comparison, outcomes),
            unreadable=fmean(outcome.score.answer is None for outcome in outcomes),
        )

    def rows_to_settle(self, outcomes: Sequence[Outcome]) -> int:
        """Rows for the nearest clear verdict, if the difference seen is the true one."""
        gains = differences(_scores(outcomes), _scores(self.baseline), self.groups)
        slack = gains.mean + self.settings.margin if self._cheaper(outcomes) else 0.0
        distance = max(abs(gains.mean), slack, LEAST_GAIN)
        rows = rows_to_show(
            distance, gains.variance, self.settings.alpha, self.comparisons, gains.typical_size
        )
        return max(rows, gains.rows + 1)

    def _verdict(self, comparison: Comparison, outcomes: Sequence[Outcome]) -> Verdict:
        low, high = comparison.interval
        if low > 0:
            return "better"
        if high < 0:
            return "worse"
        if low > -self.settings.margin and self._cheaper(outcomes):
            return "as good and cheaper"
        return "no clear gain"

    def _cheaper(self, outcomes: Sequence[Outcome]) -> bool:
        # A team on a model without prices shows no money, which is not the same as costing none.
        priced = all(any(outcome.trace.usd for outcome in team) for team in (outcomes, self.baseline))
        costs, baseline = (
            [outcome.trace.usd if priced else outcome.trace.tokens for outcome in team]
            for team in (outcomes, self.baseline)
        )
        p_value = saving_p_value(costs, baseline, self.groups, LEAST_SAVING)
        return p_value < self.settings.alpha / (2 * self.comparisons)


def _scores(outcomes: Sequence[Outcome]) -> list[float]:
    return [outcome.score.value for outcome in outcomes]
