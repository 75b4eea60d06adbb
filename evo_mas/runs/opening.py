"""The start of a stage: size its plan, and measure the baseline and the teams that it is seeded with."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from evo_mas.budget.billing import Billing
from evo_mas.budget.planner import Planner, make_plan
from evo_mas.errors import BudgetSpent, Paused
from evo_mas.evaluation.dev import DevScorer, score_baseline
from evo_mas.evaluation.evaluated import Evaluated
from evo_mas.evaluation.evaluator import Evaluator
from evo_mas.runtime.system.runner import PROBE_ROWS
from evo_mas.search.context import SearchContext
from evo_mas.search.journal import Journal
from evo_mas.store.records import Plan, StageRecord
from evo_mas.sync import gather
from genomes.genome import Candidate


@dataclass(frozen=True)
class Opening:
    scorer: DevScorer
    seeds: list[Evaluated[Candidate]]  # the most promising first
    references: list[Evaluated[Candidate]]  # complete; a winner has to beat them as well as the baseline


async def open_stage(
    context: SearchContext, planner: Planner, billing: Billing, evaluator: Evaluator, journal: Journal
) -> Opening:
    stage = journal.stage
    journal.tell("measuring the baseline")
    try:
        scorer = await _measure_baseline(context, planner, billing, evaluator, journal)
        references = [await scorer.measure(Evaluated(team, "start")) for team in context.references]
        seeds = await _measure_seeds(context, scorer, journal)
    except BudgetSpent:
        changed = f"These have changed: {stage.changes}. Undo that, or raise" if stage.changes else "Raise"
        raise Paused(f"the budget ran out on the starting teams. {changed} [budget] and run again.") from None
    work = planner.work
    if stage.opening is None:
        stage.opening = billing.paid_work(stage) if stage.spent_before.calls else work
        planner.ledger.work = stage.opening
        stage.outlook = billing.outlook(stage, planner)
    planner.ledger.work, planner.outlook = stage.opening, stage.outlook
    return Opening(scorer, seeds, references)


async def recall(
    known: Mapping[str, int], planner: Planner, scorer: DevScorer, journal: Journal
) -> list[Evaluated[Candidate]]:
    """Recorded teams on that many rows, rebuilt from stored calls that the work already includes."""
    meter = planner.new_meter()
    blank = [Evaluated.unscored(journal.teams[team]) for team in known]
    teams = await gather(*(scorer.measure(team, known[team.id], call=meter) for team in blank))
    planner.ledger.waive(meter)
    return teams


async def _measure_baseline(
    context: SearchContext, planner: Planner, billing: Billing, evaluator: Evaluator, journal: Journal
) -> DevScorer:
    team, dev, stage = context.starts[0], context.task.dev, journal.stage
    judged = bool(context.task.metric.judge_calls)
    probe, _ = await score_baseline(evaluator, planner.meter, team, dev[:PROBE_ROWS], judged=judged)
    planner.unit = probe.row_cost
    if stage.plan is None:
        stage.speed = billing.start_clock(probe.seconds / max(1.0, probe.usage.calls), stage.concurrency)
        planner.outlook = billing.outlook(stage, planner)
        stage.plan = _new_plan(context, planner, stage)
    planned = dev[: stage.plan.dev_rows]
    baseline, rows = await score_baseline(evaluator, planner.meter, team, planned, judged=judged)
    # A user's own metric shows its names only by scoring.
    if context.task.metric.names is None and (named := baseline.objective.named(baseline.marks[0])):
        baseline.objective.check(named)
    answered = {row.id for row in rows}
    journal.run.set_aside = [row.id for row in planned if row.id not in answered]
    shared_calls = context.settings.uses("shared_calls")
    return DevScorer(evaluator, planner.meter, rows, baseline, shared_calls=shared_calls)


def _new_plan(context: SearchContext, planner: Planner, stage: StageRecord) -> Plan:
    room, dev = planner.total - stage.spent_before, len(context.task.dev)
    plan = make_plan(context.settings, room, planner.unit, dev)
    # However little budget is left, teams are never judged on fewer rows than before.
    rows = max(plan.dev_rows, min(stage.least_dev_rows, dev))
    whole = [size for size in ("dev_rows", "block") if getattr(plan, size) == plan.dev_rows]
    return plan.model_copy(update=dict.fromkeys(whole, rows))


async def _measure_seeds(
    context: SearchContext, scorer: DevScorer, journal: Journal
) -> list[Evaluated[Candidate]]:
    """The first has to be paid for. Those after it are left out once the budget is spent."""
    stage, seeds = journal.stage, list[Evaluated[Candidate]]()
    for name, rows in stage.seeds.items():
        if team := stage.newcomers.get(name):
            blank = Evaluated(
                team, "start" if team in context.starts else "diagnosis", (), stage.first_generation
            )
        else:
            blank = Evaluated.unscored(journal.teams[name])
        with suppress(*[BudgetSpent] if seeds else []):
            is_baseline = name == scorer.baseline.id
            seeds.append(
                scorer.baseline if is_baseline else await scorer.measure(blank, rows or journal.plan.block)
            )
    stage.seeds = {seed.id: seed.rows for seed in seeds}
    return seeds
