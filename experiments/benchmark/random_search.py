"""Random search: teams from the product's sampler, each scored once on the whole dev split."""

import asyncio

import numpy as np

from evo_mas.budget.planner import PAPER_INITIAL
from evo_mas.evaluation.evaluator import Evaluator
from evo_mas.search.space import search_space
from experiments.benchmark.trial import Result, Scored, direct_caller, judge, loaded_task
from experiments.simulator.service import Simulator
from experiments.simulator.worlds import World
from genomes.named import named_team
from landscape.operating_point import operating_point
from landscape.points import Point, non_dominated
from operators.sampling import latin_hypercube


def run_random(world: World, seed: int, budget: int) -> Result:
    return asyncio.run(_search(world, seed, budget))


async def _search(world: World, seed: int, budget: int) -> Result:
    simulator, (config, task) = Simulator(world, seed), loaded_task(world, seed)
    evaluator, space = Evaluator(task, direct_caller(simulator)), search_space(config, task)
    rng = np.random.default_rng(seed)
    waiting = [named_team("zero-shot", task.interface.description, task.interface)]
    teams, points = [], []
    while simulator.tokens < budget:
        waiting = waiting or latin_hypercube(PAPER_INITIAL, space, rng)
        team = waiting.pop()
        outcomes = await evaluator.evaluate(team, task.dev)
        accuracy, tokens = np.mean([(o.score.value, o.trace.tokens) for o in outcomes], axis=0).tolist()
        teams.append(Scored(team, accuracy))
        points.append(Point(accuracy, tokens, team.complexity))
    selected = teams[operating_point(points, config.search.tolerance)]
    return judge(simulator, [teams[place] for place in non_dominated(points)], selected)
