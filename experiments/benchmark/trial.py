"""One method's run on one world and seed, and the true quality of what it returned."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypedDict

import numpy as np
from pymoo.indicators.hv import HV

import evo_mas
from evo_mas.config.task_file import Config, load_config
from evo_mas.models.call import Caller, Reply, Request
from evo_mas.tasks.task import Task, load_task
from experiments.simulator.service import Simulator
from experiments.simulator.task import write_task
from experiments.simulator.truth import true_accuracy, true_tokens
from experiments.simulator.worlds import LARGE, World
from genomes.genome import Candidate, Genome

# Hypervolume counts the box from no accuracy, these tokens a question and this K, scaled to 1.
WORST_TOKENS, WORST_COMPLEXITY = 5000, 22
MEASURES = {"accuracy": "True accuracy", "hypervolume": "True hypervolume"}


class Team(TypedDict):
    dev: float  # all that a user could choose by
    accuracy: float
    tokens: float
    complexity: int


class Result(TypedDict):
    spent: int  # as the simulator billed it
    accuracy: float  # of the selected team
    tokens: float
    hypervolume: float
    front: list[Team]


class Scored(NamedTuple):
    team: Candidate
    dev: float


def judge(simulator: Simulator, front: Sequence[Scored], selected: Scored) -> Result:
    teams, chosen = [_truth(simulator.world, team) for team in front], _truth(simulator.world, selected)
    corners = [
        (1 - t["accuracy"], t["tokens"] / WORST_TOKENS, t["complexity"] / WORST_COMPLEXITY) for t in teams
    ]
    return Result(
        spent=simulator.tokens,
        accuracy=chosen["accuracy"],
        tokens=chosen["tokens"],
        hypervolume=round(float(HV(ref_point=np.ones(3))(np.array(corners))), 4),
        front=teams,
    )


def run_product(world: World, seed: int, budget: int | None, **search: Any) -> Result:
    """A whole `evo_mas.run`, audit included."""
    simulator = Simulator(world, seed)
    with tempfile.TemporaryDirectory() as scratch:
        folder, tokens = Path(scratch), {"tokens": budget} if budget else {}
        config = write_task(world, folder, seed=seed, search={"seed": seed, **search}, budget=tokens)
        run = evo_mas.run(config, folder / "run", transport=simulator, report=False)
    front = [Scored(team.team, team.accuracy) for team in run.front]
    return judge(simulator, front, Scored(run.selected.team, run.selected.accuracy))


def loaded_task(world: World, seed: int) -> tuple[Config, Task]:
    """The rows and splits that `run_product` has for this seed."""
    with tempfile.TemporaryDirectory() as scratch:
        config = load_config(write_task(world, Path(scratch), seed=seed))
        return config, load_task(config.task, config.folder)


def direct_caller(simulator: Simulator) -> Caller:
    """Calls with no store, so that each is billed and draws a fresh sample."""

    async def call(request: Request) -> Reply:
        response = simulator.complete({"model": request.model or LARGE, "messages": request.messages})
        usage, text = response["usage"], response["choices"][0]["message"]["content"]
        return Reply(text, usage["prompt_tokens"], usage["completion_tokens"])

    return call


def _truth(world: World, scored: Scored) -> Team:
    assert isinstance(scored.team, Genome)
    return Team(
        dev=round(scored.dev, 4),
        accuracy=round(true_accuracy(world, scored.team), 4),
        tokens=true_tokens(world, scored.team),
        complexity=scored.team.complexity,
    )
