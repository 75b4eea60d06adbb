"""Tests for headroom and coupling before paying for a search."""

from collections.abc import Callable
from dataclasses import replace

from evo_mas.budget.billing import DIAGNOSIS
from evo_mas.budget.planner import Planner
from evo_mas.diagnosis import findings
from evo_mas.diagnosis.design import Shape, written_design
from evo_mas.diagnosis.learning import operator_variants
from evo_mas.diagnosis.measuring import measure
from evo_mas.diagnosis.rewording import Rewriter
from evo_mas.diagnosis.sizing import SMALLEST, DiagnosisSize
from evo_mas.evaluation.evaluator import Evaluator
from evo_mas.evaluation.paired import score_together
from evo_mas.search.context import SearchContext
from evo_mas.search.optimizer_model import OptimizerModel
from evo_mas.store.diagnosis import DiagnosisRecord

TRAIN_ROWS = 2  # for each candidate; the baseline's failures on them guide some of the rewordings
UNREADABLE = 0.2  # a share of the baseline's replies that deserves a warning


async def examine(
    context: SearchContext,
    size: DiagnosisSize,
    evaluator: Evaluator,
    planner: Planner,
    tell: Callable[[str], None],
) -> DiagnosisRecord:
    settings = context.config.diagnose
    tell("writing candidates")
    train = context.task.train[: TRAIN_ROWS * size.shape.candidates]
    tried = await score_together(evaluator, context.starts[:1], train, sample="", purpose=DIAGNOSIS)
    failures = [outcome for outcome in tried.outcomes[context.starts[0].id] if outcome.score.value < 1]
    model = OptimizerModel(planner.meter)
    rewriter = Rewriter(context, model, failures)
    learnt, tested_lessons = await operator_variants(context, planner, evaluator, model)
    others = replace(size.shape, candidates=max(SMALLEST.candidates, size.shape.candidates - len(learnt)))
    design = await written_design(context, others, rewriter)
    design = replace(design, variants=[*learnt, *design.variants])
    scored = await measure(design, context.task.dev[: settings.rows], evaluator, planner, tell)
    headroom = findings.headroom(design, scored, settings.threshold)
    coupling = findings.coupling(design, scored.grid)
    usable = rewriter.usable >= rewriter.asked / 2
    advice, agent = findings.advise(headroom, coupling, tested_lessons=tested_lessons)
    baseline = scored.finalists.outcomes[design.baseline.id]
    unreadable = sum(outcome.score.answer is None for outcome in baseline) / len(baseline)
    warnings = {
        f"To fit the budget, this tried {len(design.variants)} candidates and {size.shape.grid} prompts for "
        "each agent of the grid.": size.shape != Shape(settings.candidates, settings.grid),
        "This diagnosis needed the whole of [budget]; raise it before a run in the same folder.": (
            size.budget.limited and size.budget == context.config.budget and not settings.budget
        ),
        f"{rewriter.usable} of the optimizer model's {rewriter.asked} rewrites were usable, so stock "
        "rewordings stood in. A stronger [optimizer] may find more.": not usable and not model.trouble,
        str(model.trouble): bool(model.trouble),
        f"{unreadable:.0%} of the baseline's replies held no readable answer.": unreadable > UNREADABLE,
    }
    return DiagnosisRecord(
        advice=advice,
        agent=agent,
        headroom=headroom,
        coupling=coupling,
        baseline=design.baseline.id,
        data_hash=context.task.data_hash,
        cost=planner.work,
        spent=planner.work,
        warnings=[text for text, applies in warnings.items() if applies],
    )
