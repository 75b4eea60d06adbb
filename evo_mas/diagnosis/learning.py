"""Candidates made by the search's own operators: a few rounds of lessons, retrieval, and reasoning."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from evo_mas.budget.limits import times
from evo_mas.budget.planner import Planner
from evo_mas.diagnosis.design import Variant
from evo_mas.errors import BudgetSpent
from evo_mas.evaluation.evaluator import Evaluator
from evo_mas.search.cepo.inputs import load_guidance
from evo_mas.search.context import SearchContext
from evo_mas.search.optimizer_model import OptimizerModel
from evo_mas.search.space import search_space, train_record
from evo_mas.store.diagnosis import VariantKind
from genomes.genome import Genome
from genomes.trace import Outcome
from operators.context import OperatorContext, Propose, Training
from operators.learner import Learner
from operators.mutation.agent import reasoning
from operators.mutation.retrieval import retrieve

LEARNING_SHARE = 0.4  # of the diagnosis's budget
ROUNDS = 3
MOST_RUNS = 300  # of the team on a row, in one round
ASK_RUNS = 5  # what a call to the optimizer model costs, in such runs


async def operator_variants(
    context: SearchContext, planner: Planner, evaluator: Evaluator, model: OptimizerModel
) -> tuple[list[Variant], bool]:
    """With whether lessons were put to a test. None apply to a user's own system."""
    baseline, settings = context.starts[0], context.settings
    if not isinstance(baseline, Genome) or not (free := context.rules.free_agents(baseline)):
        return [], False
    rows = {row.id: row for row in context.task.train}

    async def evaluate(team: Genome, wanted: Sequence[str], sample: str) -> list[Outcome]:
        return await evaluator.evaluate(team, [rows[row] for row in wanted], sample=sample)

    learner = Learner(baseline, context.rules, train_record(context.task))
    training = Training(model.asker("diagnose/lessons"), evaluate, 0, ASK_RUNS, load_guidance(context.config))
    space, rng = search_space(context.config, context.task), context.rng("diagnose")
    given = OperatorContext(
        baseline, baseline, space, context.rules, rng, learner.lessons, learner.train, training
    )
    steps: dict[VariantKind, Propose] = {"reasoning": reasoning}
    if settings.uses("retrieval"):
        steps["retrieval"] = retrieve
    teams = {change: next((one.genome for one in await step(given)), None) for change, step in steps.items()}
    learns = settings.uses("lessons")
    if learns:
        with suppress(BudgetSpent):  # what was settled before that is kept
            await _learn(learner, given, planner)
        teams = {"lessons": learner.team, **teams}
    variants = [
        Variant(team, change, baseline.names[free[-1]])
        for change, team in teams.items()
        if team and team != baseline and not context.rules.violation(baseline, team)
    ]
    return variants, learns and bool(
        learner.findings.lessons or (learner.train.scores and not learner.train.failures())
    )


async def _learn(learner: Learner, given: OperatorContext, planner: Planner) -> None:
    began = planner.work
    for done in range(ROUNDS):
        used = planner.work - began
        run = used * (1 / used.calls) * planner.unit.calls if used.calls else planner.unit
        left = planner.total * LEARNING_SHARE - used
        runs = min(MOST_RUNS, times(left, run) / (ROUNDS - done), learner.useful_runs(ASK_RUNS))
        if runs < 1 or (planner.share_of_time or 0.0) > LEARNING_SHARE:
            return
        await learner.learn(replace(given, training=replace(given.training, allowance=runs)), done)
