"""One stage of a run, from the baseline to the verdict."""

from evo_mas.budget.billing import Billing
from evo_mas.budget.planner import FEWEST_PROPOSALS, Planner
from evo_mas.database import Database
from evo_mas.errors import BudgetSpent
from evo_mas.evaluation.dev import DevScorer
from evo_mas.evaluation.evaluated import Evaluated
from evo_mas.evaluation.evaluator import Evaluator
from evo_mas.runs.changes import Changes
from evo_mas.runs.opening import open_stage, recall
from evo_mas.search.cepo.search import cepo_search
from evo_mas.search.coevolve.loop import coevolve
from evo_mas.search.context import SearchContext
from evo_mas.search.finalists import choose, judge
from evo_mas.search.journal import Journal
from evo_mas.search.leaderboard import Leaderboard
from evo_mas.search.optimizer_model import ENOUGH_FAILURES, OptimizerModel
from evo_mas.search.reserve import Reserve
from evo_mas.store.audit import AuditRecord
from evo_mas.store.records import GenerationRecord, ProposalRecord
from evo_mas.store.rows import RowStore, read_audit_rows
from evo_mas.store.run_store import RunStore
from evo_mas.usage import Usage
from genomes.genome import Candidate
from operators.prompts import executors

POLISH_SHARE = 0.25


async def run_stage(
    context: SearchContext,
    changes: Changes,
    planner: Planner,
    billing: Billing,
    evaluator: Evaluator,
    journal: Journal,
    database: Database,
) -> None:
    stage, store, book = journal.stage, RunStore(database), RowStore(database)
    is_new = stage.opening is None
    opening = await open_stage(context, planner, billing, evaluator, journal)
    scorer = opening.scorer
    if changes.alter_figures:
        journal.outdate_teams()
    reserve = Reserve(context, planner, scorer, opening.references)
    leaderboard = Leaderboard(context.settings, scorer, reserve, journal)
    if stage.phase == "search":
        for team in (*opening.seeds, *opening.references):
            leaderboard.record(team)
    if is_new:  # so that there is something to show and export from here on
        journal.front(leaderboard.complete.front, leaderboard.complete.selected)
        journal.run.leaders = list(stage.seeds)
        book.keep_pool(context.task.pool.examples)
        journal.write()
    if stage.phase == "search":
        leaderboard.teams |= {seed.id: seed for seed in opening.seeds}
        await _search(opening.seeds, context, planner, reserve, scorer, leaderboard, journal)
        stage.contenders = {team.id: team.rows for team in (*leaderboard.leaders(), *opening.references)}
        stage.cut_short, stage.phase, stage.reason = planner.cut_short, "choice", journal.run.reason
        stage.work = billing.spent if stage.cut_short else planner.work + billing.outlook(stage, planner).lost
        journal.end_search()
    # A resume comes here without having searched, so both ways go on from the record alone.
    generations = store.read(GenerationRecord)[stage.first_generation :]
    planner.count_from(
        stage.work, billing.lost_in_search((generations[-1] if generations else stage).outlook)
    )
    contenders = await recall(stage.contenders, planner, scorer, journal)
    archive = await choose(contenders, planner, reserve, scorer, leaderboard, journal)
    journal.write()  # the finalists are on record before the audit split is read
    for team in archive.members:  # from stored calls, here and below
        book.keep("dev", team.id, await scorer.evaluate(team.team, scorer.rows))
    looks, shown = store.read(AuditRecord), read_audit_rows(database)
    look = await judge(archive, contenders[0].id, looks, shown, context, planner, evaluator, journal)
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


async def _search(
    seeds: list[Evaluated[Candidate]],
    context: SearchContext,
    planner: Planner,
    reserve: Reserve,
    scorer: DevScorer,
    leaderboard: Leaderboard,
    journal: Journal,
) -> None:
    settings = context.settings
    free = context.config.optimizer.local

    def on_trouble(trouble: str, all_failed: bool) -> None:
        journal.optimizer_trouble(trouble, pause=all_failed and not free)

    model = OptimizerModel(planner.meter, settings.seed, context.stage, on_trouble=on_trouble)
    try:
        if settings.mode == "cepo":
            for seed in seeds:
                leaderboard.record(await scorer.measure(seed))
            leaderboard.close_generation(phase="start")
            start = next((seed.team for seed in seeds if executors(seed.team)), context.starts[-1])
        else:
            if settings.polish and planner.share_used is not None:
                planner.kept_back = planner.left() * POLISH_SHARE
            await coevolve(seeds, context, planner, reserve, scorer, model, leaderboard, journal)
            if not settings.polish:
                return
            planner.kept_back = Usage()
            with_prompts = (team for team in leaderboard.leaders() if executors(team.team))
            chosen = await scorer.measure(next(with_prompts, scorer.baseline))
            leaderboard.record(chosen)
            start = chosen.team
        await cepo_search(start, context, planner, scorer, model, leaderboard, journal)
    except BudgetSpent:
        journal.run.reason = "The budget is spent."
    finally:
        if model.trouble:
            journal.warn(model.trouble)


def _warn_of_weak_search(journal: Journal, proposals: list[ProposalRecord]) -> None:
    scored = [proposal for proposal in proposals if proposal.decision != "rejected"]
    if len(scored) < FEWEST_PROPOSALS and journal.teams[journal.run.selected].accuracy < 1:
        journal.warn(
            f"Too few proposals were scored ({len(scored)}) for the search to mean much. "
            "A larger budget, or more generations, continues the run."
        )
    # CEPO's first coordinator has a text of ours to fall back on.
    rewrites = [p for p in proposals if p.target and not p.operator.endswith("coordinator")]
    explained = any("optimizer model failed" in warning for warning in journal.run.warnings)
    if (
        len(rewrites) >= ENOUGH_FAILURES
        and not explained
        and all(proposal.decision == "rejected" for proposal in rewrites)
    ):
        journal.warn("None of the optimizer model's rewrites was usable. Try a stronger [optimizer].")
