"""One look at the audit split: score the fixed finalists, and say what the scores warrant."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from typing import TYPE_CHECKING, NoReturn

from evo_mas.audit.measures import interval
from evo_mas.audit.recommendation import recommend
from evo_mas.audit.verdicts import AuditedTeams
from evo_mas.config.audit import AuditSettings
from evo_mas.errors import BudgetSpent, Paused
from evo_mas.evaluation.paired import score_together
from evo_mas.store.audit import WARRANTS_A_CHANGE, AuditRecord, CommonestLabel, FinalistAudit, Verdict
from evo_mas.store.records import TeamRecord
from evo_mas.tasks.rows import Row
from genomes.trace import Outcome
from landscape.bounded_mean import GroupedSample
from landscape.bounds import finite_class_bound

if TYPE_CHECKING:
    from evo_mas.evaluation.evaluator import Evaluator
    from evo_mas.models.call import Request
    from evo_mas.tasks.task import Task

_WEAKEST_FIRST: tuple[Verdict, ...] = ("worse", "no clear gain", "as good and cheaper", "better")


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
    deployed: Sequence[TeamRecord] = (),
    selected_only: bool = False,
) -> AuditRecord:
    """The verdict on the rows that every finalist completed; BudgetSpent if the cap allowed none.

    A winner has to beat the baseline and the `deployed` teams. With `selected_only`, as in the paper, none
    of the `others` can be recommended. `finalists` has the selected team first, and never the baseline.
    """
    teams = {team.id: team for team in (baseline, selected, *deployed, *others)}
    candidates = [team.team for team in teams.values()]
    scored = await score_together(
        evaluator, candidates, rows, sample="audit", purpose="audit", assured=assured
    )
    if not scored.rows and scored.cut_short:
        raise BudgetSpent("the budget ran out before every finalist had answered one audit row")
    if not scored.rows:
        raise Paused("the service rejected every audit row; check the endpoint, then run again")
    outcomes = {name: scored.outcomes[team.team.id] for name, team in teams.items()}
    evidence = AuditedTeams(outcomes, scored.groups, evaluator.task.objective, settings)
    commonest = await _commonest_label(evaluator.task, scored.rows, outcomes[baseline.id])
    in_use = list(dict.fromkeys(team.id for team in (baseline, *deployed)))
    results = {
        name: _assess(team, [baseline.id] if name in in_use else in_use, commonest, evidence)
        for name, team in teams.items()
    }
    new = [team for name, team in results.items() if name not in in_use]
    warranted = [
        team
        for team in new
        if team.verdict in WARRANTS_A_CHANGE and (team.id == selected.id or not selected_only)
    ]
    subject = recommend(warranted, evidence) if warranted else results[selected.id]
    kept = next((name for name in in_use[1:] if results[name].verdict != "worse"), baseline.id)
    unsettled = [one for one in subject.versus if one.verdict == "no clear gain" and not one.floors]
    needed = [evidence.rows_to_settle(subject.id, one.id) or 0 for one in unsettled]
    verdict = "no clear gain" if subject.id in in_use else subject.verdict
    sizes = GroupedSample.of(scored.scores(baseline.team), scored.groups)
    return AuditRecord(
        look=look,
        verdict=verdict,
        exploratory=exploratory,
        accuracy=subject.accuracy,
        baseline_accuracy=results[baseline.id].accuracy,
        selected=selected.id,
        recommended=subject.id if warranted else kept,
        baseline=results[baseline.id],
        finalists=list(results.values())[1:],
        row_ids=[row.id for row in scored.rows],
        groups=len(sizes.sizes),
        margin=settings.margin,
        alpha=settings.alpha,
        # Hoeffding's inequality for unequal weights counts rows / typical size independent samples.
        finite_class_bound=finite_class_bound(
            len(teams), int(sizes.rows / sizes.typical_size), settings.alpha
        ),
        rows_to_settle=max(needed) if verdict == "no clear gain" and needed and all(needed) else None,
        objective=evidence.objective.name,
        deployed=in_use[1:],
        commonest=commonest,
    )


def _assess(
    team: TeamRecord, rivals: Sequence[str], commonest: CommonestLabel | None, evidence: AuditedTeams
) -> FinalistAudit:
    """`rivals` begin with the baseline."""
    objective, outcomes = evidence.objective, evidence.outcomes[team.id]
    value = objective.value(outcomes)
    versus = [evidence.versus(team.id, rival) for rival in rivals if rival != team.id]
    verdicts: list[Verdict] = [one.verdict for one in versus]
    if not versus or (commonest and value <= commonest.accuracy):
        verdicts.append("no clear gain")
    return FinalistAudit(
        id=team.id,
        accuracy=value,
        interval=interval(objective, outcomes, evidence.groups, evidence.settings.alpha),
        tokens=fmean(outcome.trace.tokens for outcome in outcomes),
        usd=fmean(outcome.trace.usd for outcome in outcomes),
        calls=fmean(outcome.trace.calls for outcome in outcomes),
        dev_accuracy=team.accuracy,
        difference=versus[0].difference if versus else 0.0,
        difference_interval=versus[0].interval if versus else (0.0, 0.0),
        p_value=versus[0].p_value if versus else 1.0,
        verdict=min(verdicts, key=_WEAKEST_FIRST.index),
        unreadable=fmean(outcome.score.answer is None for outcome in outcomes),
        versus=versus,
        floors=evidence.floors[team.id],
        metrics=objective.named(outcomes),
        classes=objective.by_class(outcomes),
        confusion=objective.confusion(outcomes),
        scores=[outcome.score.value for outcome in outcomes],
    )


async def _commonest_label(
    task: Task, rows: Sequence[Row], outcomes: Sequence[Outcome]
) -> CommonestLabel | None:
    """`outcomes` are any team's on these rows."""
    metric = task.metric
    if metric.extractor not in ("label", "tags") or metric.slow or metric.judge_calls:
        return None
    label = Counter(metric.demonstration(row) or "" for row in rows).most_common(1)[0][0]
    constant = [
        replace(outcome, score=await metric.score(label, row, _no_model))
        for row, outcome in zip(rows, outcomes, strict=True)
    ]
    if task.objective.shortfall(constant):
        return None
    return CommonestLabel(label=label, accuracy=task.objective.value(constant))


async def _no_model(request: Request) -> NoReturn:
    raise AssertionError("only a judge calls a model")
