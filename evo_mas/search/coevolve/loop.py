"""The generation loop, for both protocols."""

from collections.abc import Mapping, Sequence
from typing import Protocol, cast

from evo_mas.budget.planner import Planner
from evo_mas.evaluation.dev import DevScorer
from evo_mas.evaluation.evaluated import Evaluated
from evo_mas.evaluation.evaluator import ROWS_AT_ONCE
from evo_mas.search.coevolve.efficient import EfficientStrategy
from evo_mas.search.coevolve.paper import PaperStrategy
from evo_mas.search.coevolve.population import Member, Population
from evo_mas.search.coevolve.termination import Termination
from evo_mas.search.coevolve.trials import Trial, TrialRunner
from evo_mas.search.coevolve.variation import Variation
from evo_mas.search.context import SearchContext
from evo_mas.search.journal import Journal
from evo_mas.search.leaderboard import Leaderboard
from evo_mas.search.optimizer_model import OptimizerModel
from evo_mas.search.reserve import Reserve
from genomes.genome import Candidate
from landscape.control import Control, Controller


class Strategy(Protocol):
    """How a protocol spends a generation, and what it makes of the scores."""

    tolerance: float  # how far under the best accuracy a team may still breed

    async def plan(self, control: Control | None, done: float) -> list[Trial]:
        """Empty when nothing is left to try or to pay with. `done` is the share of the search behind us."""

    def judge(self, trials: Sequence[Trial]) -> Mapping[str, str]:
        """Ranks the population anew. Returns why children go no further, by id."""

    def leaders(self) -> list[Member]:
        """The teams that the ending is to choose among."""


async def coevolve(
    seeds: Sequence[Evaluated[Candidate]],
    context: SearchContext,
    planner: Planner,
    reserve: Reserve,
    scorer: DevScorer,
    model: OptimizerModel,
    leaderboard: Leaderboard,
    journal: Journal,
) -> None:
    population = Population(leaderboard, len(scorer.rows))
    for seed in cast(Sequence[Member], seeds):
        population.add(seed)
    controller = Controller(population.archive.bounds, adaptive=context.settings.uses("control"))
    variation = Variation(context, planner, reserve, scorer, model, population)
    kind = PaperStrategy if context.settings.protocol == "paper" else EfficientStrategy
    strategy: Strategy = kind(context, planner, journal, population, variation, controller)
    # A local model serves the requests that share a prefix together, so it gets them all at once.
    slots = sum(model.concurrency * (ROWS_AT_ONCE if model.local else 1) for model in context.config.model)
    runner, termination = (
        TrialRunner(planner, scorer, journal, population, slots),
        Termination(planner, journal),
    )
    control: Control | None = None
    while not (control and termination.reached()):
        trials = await strategy.plan(control, termination.done)
        if control and not trials:
            termination.run_dry()
            break
        await runner.run(trials)
        runner.record(trials, strategy.judge(trials))
        population.select(
            journal.generation, strategy.tolerance, control.diversity_deficit if control else 0.0
        )
        controller.probe(*population.measured(population.members.values()))
        control = controller.update(*population.measured(population.parents), termination.done)
        termination.observe(population.archive)
        journal.run.fdc = controller.fdc
        _close_generation(strategy.leaders(), population, control, leaderboard)


def _close_generation(
    leaders: list[Member], population: Population, control: Control, leaderboard: Leaderboard
) -> None:
    leaderboard.teams, leaderboard.believed = {team.id: team for team in leaders}, population.archive.believed
    numbers = {name: value for name, value in control.as_dict().items() if name != "failure_mode"}
    leaderboard.close_generation(
        leaderboard.archive(leaders, None, leaderboard.believed),
        population.parents,
        control=numbers,
        injection=control.failure_mode or "",
    )
