"""The order in which prompts are optimized."""

from collections.abc import Sequence
from itertools import chain, zip_longest
from typing import NamedTuple

from evo_mas.config.cepo import CepoSettings


class Visit(NamedTuple):
    agent: str | None  # None: the coordinator
    iteration: int  # how many visits this prompt has had before


def plan_visits(settings: CepoSettings, targets: Sequence[str], coordinate: bool) -> list[Visit]:
    shared = [Visit(None, index) for index in range(settings.coordinator_iterations if coordinate else 0)]
    own = [[Visit(agent, index) for index in range(settings.executor_iterations)] for agent in targets]
    if settings.schedule == "alternating":
        lanes = [shared, *own] if settings.first == "coordinator" else [*own, shared]
        return [visit for visits in zip_longest(*lanes) for visit in visits if visit]
    passes = sorted(chain(*own), key=lambda t: t.iteration * settings.passes // settings.executor_iterations)
    return shared + passes if settings.first == "coordinator" else passes + shared


def thin(visits: Sequence[Visit], count: float) -> list[Visit]:
    """At most `count` visits, in order. Every prompt gets a first visit before any gets a second."""
    by_need = sorted(visits, key=lambda visit: (visit.iteration, visit.agent is None))
    kept = set(by_need[: int(min(count, len(visits)))])
    return [visit for visit in visits if visit in kept]
