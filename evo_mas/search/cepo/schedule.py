"""The order in which prompts are optimized."""

from collections.abc import Sequence
from itertools import chain, zip_longest
from typing import NamedTuple

from evo_mas.config.cepo import CepoSettings


class Turn(NamedTuple):
    agent: str | None  # None: the coordinator
    iteration: int  # how many turns this prompt has had before


def plan_turns(settings: CepoSettings, targets: Sequence[str], coordinate: bool) -> list[Turn]:
    shared = [Turn(None, index) for index in range(settings.coordinator_iterations if coordinate else 0)]
    own = [[Turn(agent, index) for index in range(settings.executor_iterations)] for agent in targets]
    if settings.schedule == "alternating":
        lanes = [shared, *own] if settings.first == "coordinator" else [*own, shared]
        return [turn for turns in zip_longest(*lanes) for turn in turns if turn]
    visits = sorted(chain(*own), key=lambda t: t.iteration * settings.passes // settings.executor_iterations)
    return shared + visits if settings.first == "coordinator" else visits + shared


def thin(turns: Sequence[Turn], count: float) -> list[Turn]:
    """At most `count` turns, in order. Every prompt gets a first turn before any gets a second."""
    by_need = sorted(turns, key=lambda turn: (turn.iteration, turn.agent is None))
    kept = set(by_need[: int(min(count, len(turns)))])
    return [turn for turn in turns if turn in kept]
