"""One stage of a run, from the baseline to the verdict."""

from collections.abc import Mapping

from evo_mas.budget.planner import FEWEST_PROPOSALS, Planner, make_plan
from evo_mas.errors import BudgetSpent, Paused
from evo_mas.evaluation.dev import DevScorer, score_baseline
from evo_mas.evaluation.evaluated import Evaluated
from evo_mas.evaluation.evaluator import Evaluator
from evo_mas.runtime.system.runner import PROBE_ROWS
from evo_mas.search.cepo.search import cepo_search
from evo_mas.search.coevolve.loop import coevolve
from evo_mas.search.context import SearchContext
from evo_mas.search.finalists import choose, judge
from evo_mas.search.journal import Journal
from evo_mas.search.leaderboard import Leaderboard
from evo_mas.search.optimizer_model import OptimizerModel
from evo_mas.search.reserve import Reserve
from evo_mas.store.audit import AuditRecord
from evo_mas.store.records import Plan, ProposalRecord
from evo_mas.store.rows import RowBook
from evo_mas.store.run_store import RunStore
from evo_mas.sync import gather
from evo_mas.usage import Usage
from genomes.genome import Candidate

POLISH_SHARE = 0.25


async def run_stage(
    context: SearchContext,
    planner: Planner,
    evaluator: Evaluator,
    journal: Journal,
    store: RunStore,
    book: RowBook,
) -> None:
    stage = journal.stage
    journal.tell("measuring the baseline")
    try:
        scorer = await _begin(context, planner, evaluator, journal)
    except BudgetSpent:
        raise Paused("the budget ran out on the baseline. Raise [budget] and run again.") from None
    reserve = Reserve(context, planner, scorer)
    leaderboard = Leaderboard(context.settings, scorer, reserve, journal)
    if not journal.run.front:  # so that there is something to show and export from here on
        journal.front([scorer.baseline], scorer.baseline)
        journal.write()
    if stage.phase == "search":
        await _search(context, planner, reserve, scorer, leaderboard, journal)
        stage.contenders = {team.id: team.rows for team in leaderboard.leaders()}
        stage.phase, stage.work, stage.reason = "choice", planner.work, journal.run.reason
        journal.end_search()
    # A resume comes here without having searched, so both ways go on from the record alone.
    planner.count_from(stage.work)
    contenders = await _recall(stage.contenders, planner, scorer, journal)
    archive = await choose(contenders, planner, reserve, scorer, leaderboard, journal)
    journal.write()  # the finalists are on record before the audit split is read
    for team in archive.members:  # from stored calls, here and below
        book.keep("dev", team.id, await scorer.evaluate(team.team, scorer.rows))
    look = await judge(archive, store.read(AuditRecord), context, planner, evaluator, journal)
    looked_at = set(look.row_ids)
    audited = [row for row in context.task.audit if row.id in looked_at]
    for result in (look.baseline, *look.finalists):
        genome = journal.teams[result.id].team
        book.keep(
            "audit", result.id, await evaluator.evaluate(genome, audited, sample="audit", purpose="audit")
        )
    journal.run.recommended, journal.run.status, stage.phase = look.recommended, "finished", "done"
    journal.run.reason = stage.reason
    _warn_of_weak_search(journal, store.read(ProposalRecord))
    journal.write(look)


async def _begin(
    context: SearchContext, planner: Planner, evaluator: Evaluator, journal: Journal
) -> DevScorer:
    """Size the plan, and measure the baseline."""
    team, dev, judged = context.starts[0], context.task.dev, "judge" in context.config.task.metrics
    probe, _ = await score_baseline(evaluator, planner.meter, team, dev[:PROBE_ROWS], judged=judged)
    planner.unit = probe.row_cost
    journal.stage.plan = journal.stage.plan or _new_plan(context, planner, journal)
    planned = dev[: journal.plan.dev_rows]
    baseline, rows = await score_baseline(evaluator, planner.meter, team, planned, judged=judged)
    answered = {row.id for row in rows}
    journal.run.set_aside = [row.id for row in planned if row.id not in answered]
    return DevScorer(
        evaluator, planner.meter, rows, baseline, shared_calls=context.settings.uses("shared_calls")
    )


def _new_plan(context: SearchContext, planner: Planner, journal: Journal) -> Plan:
    stage = journal.stage
    room = planner.total - stage.spent_before
    plan = make_plan(context.settings, room, planner.unit, len(context.task.dev), stage.concurrency)
    # However little a budget is raised by, teams are never judged on fewer rows than before.
    rows = max([plan.dev_rows, *(met + len(journal.run.set_aside) for met in stage.seeds.values())])
    whole = [size for size in ("dev_rows", "first_rows", "block") if getattr(plan, size) == plan.dev_rows]
    return plan.model_copy(update=dict.fromkeys(whole, rows))


async def _search(
    context: SearchContext,
    planner: Planner,
    reserve: Reserve,
    scorer: DevScorer,
    leaderboard: Leaderboard,
    journal: Journal,
) -> None:
    settings = context.settings
    model = OptimizerModel(planner.meter, settings.seed, context.stage)
    recalled = await _recall(journal.stage.seeds, planner, scorer, journal)
    seeds = [scorer.baseline if seed.id == scorer.baseline.id else seed for seed in recalled]
    try:
        if settings.mode == "cepo":
            for seed in seeds:
                leaderboard.record(await scorer.measure(seed))
            leaderboard.close_generation(phase="start")
            start = seeds[0].team if seeds else context.starts[-1]
        else:
            if settings.polish and planner.share_used is not None:
                planner.kept_back = planner.left() * POLISH_SHARE
            await coevolve(seeds, context, planner, reserve, scorer, model, leaderboard, journal)
            if not settings.polish:
                return
            planner.kept_back = Usage()
            chosen = await scorer.measure(leaderboard.leaders()[0])
            leaderboard.record(chosen)
            start = chosen.team
        await cepo_search(start, context, planner, scorer, model, leaderboard, journal)
    except BudgetSpent:
        journal.run.reason = "The budget is spent."


async def _recall(
    known: Mapping[str, int], planner: Planner, scorer: DevScorer, journal: Journal
) -> list[Evaluated[Candidate]]:
    """Rebuilt from stored calls, which the work already includes."""
    records = [journal.teams[team] for team in known]
    blank = [Evaluated(team.team, team.operator, tuple(team.parents), team.generation) for team in records]
    meter = planner.new_meter()
    teams = await gather(*(scorer.measure(team, known[team.id], call=meter) for team in blank))
    planner.ledger.waive(meter)
    return teams


def _warn_of_weak_search(journal: Journal, proposals: list[ProposalRecord]) -> None:
    scored = [proposal for proposal in proposals if proposal.decision != "rejected"]
    if len(scored) < FEWEST_PROPOSALS:
        journal.warn(
            f"Too few proposals were scored ({len(scored)}) for the search to mean much. "
            "A larger budget, or more generations, continues the run."
        )
    # CEPO's first coordinator has a text of ours to fall back on.
    rewrites = [p for p in proposals if p.target and not p.operator.endswith("coordinator")]
    if rewrites and all(proposal.decision == "rejected" for proposal in rewrites):
        journal.warn("None of the optimizer model's rewrites was usable. Try a stronger [optimizer].")
