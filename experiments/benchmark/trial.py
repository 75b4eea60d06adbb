"""One method's run on one world and seed, and the true quality of what it returned."""

import math
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypedDict

import numpy as np
from pymoo.indicators.hv import HV

import evo_mas
from evo_mas.store.run import Run
from experiments.simulator.service import Simulator
from experiments.simulator.task import write_task
from experiments.simulator.truth import truth
from experiments.simulator.worlds import World
from genomes.genome import Candidate, Genome

# Hypervolume counts the box from no accuracy, these tokens a question and this K, scaled to 1.
WORST_TOKENS, WORST_COMPLEXITY = 5000, 22
BARE_TOKENS = 100  # about the question alone; past it the cost axis is logarithmic, so the cheap end counts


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


def hypervolume(teams: Sequence[Team]) -> float:
    def cost(tokens: float) -> float:
        return math.log1p(tokens / BARE_TOKENS) / math.log1p(WORST_TOKENS / BARE_TOKENS)

    corners = [(1 - t["accuracy"], cost(t["tokens"]), t["complexity"] / WORST_COMPLEXITY) for t in teams]
    return round(float(HV(ref_point=np.ones(3))(np.array(corners))), 4)


def measured(world: World, scored: Scored, seed: int = 0) -> Team:
    assert isinstance(scored.team, Genome)
    accuracy, tokens, _ = truth(world, scored.team, seed)
    return Team(
        dev=round(scored.dev, 4),
        accuracy=round(accuracy, 4),
        tokens=round(tokens, 1),
        complexity=scored.team.complexity,
    )


def judge(simulator: Simulator, front: Sequence[Scored], selected: Scored) -> Result:
    """The simulator's seed has to be the one that drew the task's rows."""
    chosen, *teams = (measured(simulator.world, team, simulator.seed) for team in (selected, *front))
    return Result(
        spent=simulator.tokens,
        accuracy=chosen["accuracy"],
        tokens=chosen["tokens"],
        hypervolume=hypervolume(teams),
        front=teams,
    )


def search_world(world: World, seed: int, budget: int | None, **tables: Any) -> tuple[Run, Simulator]:
    """A whole `evo_mas.run`, audit included. `tables` go to `write_task`."""
    simulator = Simulator(world, seed)
    tables |= {
        "search": {"seed": seed, **tables.get("search", {})},
        "budget": {"tokens": budget} if budget else {},
    }
    with tempfile.TemporaryDirectory() as scratch:
        config = write_task(world, Path(scratch), seed=seed, **tables)
        return evo_mas.run(
            config, Path(scratch) / "run", transport=simulator, report=False, progress=False
        ), simulator


def judge_run(run: Run, simulator: Simulator) -> Result:
    front = [Scored(team.team, team.accuracy) for team in run.front]
    return judge(simulator, front, Scored(run.selected.team, run.selected.accuracy))


def run_product(world: World, seed: int, budget: int | None, concurrency: int = 0, **search: Any) -> Result:
    model = {"concurrency": concurrency} if concurrency else {}
    return judge_run(*search_world(world, seed, budget, search=search, model=model))


def within_tokens(result: Result, limit: float) -> Team | None:
    """The front's best team on dev among those within `limit`: the pick of a user with that ceiling."""
    affordable = (team for team in result["front"] if team["tokens"] <= limit)
    return max(affordable, key=lambda team: team["dev"], default=None)
