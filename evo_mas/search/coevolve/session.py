"""The parts of a stage, under the names that this package calls them by."""

from evo_mas.budget.planner import Planner
from evo_mas.evaluation.dev import DevScorer
from evo_mas.search.context import SearchContext
from evo_mas.search.journal import Journal
from evo_mas.search.leaderboard import Leaderboard
from evo_mas.search.optimizer_model import OptimizerModel
from evo_mas.search.reserve import Reserve


class Session:
    def __init__(
        self,
        context: SearchContext,
        planner: Planner,
        reserve: Reserve,
        scorer: DevScorer,
        optimizer: OptimizerModel,
        leaderboard: Leaderboard,
        journal: Journal,
    ) -> None:
        self.setup, self.planner, self.leaderboard, self.journal = context, planner, leaderboard, journal
        self.config, self.task, self.rules, self.rng = (
            context.config,
            context.task,
            context.rules,
            context.rng,
        )
        self.settings, self.noisy, self.plan = context.settings, context.noisy, journal.plan
        self.dev, self.baseline, self.ask = scorer.rows, scorer.baseline, optimizer.asker
        self.evaluate, self.measure, self.archive = scorer.evaluate, scorer.measure, leaderboard.archive
        self.audit_cost, self.finishable = reserve.audit_cost, reserve.finishable
        self.provide_for = reserve.provide_for
