"""A crossover of one-agent teams: the dear one is asked only where the cheap ones leave doubt.

Each agent sends the request that it sends alone, so stored replies score these children at no cost.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations
from statistics import fmean
from typing import NamedTuple

from genomes.genome import Condition, Genome
from landscape.points import Point, non_dominated
from operators.context import OperatorContext, Proposal
from operators.mutation.structure import thresholds

MOST_CHEAP = 3
MOST_ASKED = 0.6
ABLE = 0.7  # the share of the last agent's accuracy that a first one needs; half as much in a pair
SAVING = 0.6  # the first agents may cost this share of the last


class MeasuredTeam(NamedTuple):
    team: Genome
    point: Point


async def cascade(context: OperatorContext) -> list[Proposal]:
    if not context.space.can_vote:
        return []
    singles = [one for one in map(MeasuredTeam, context.teams, context.points) if len(one.team.agents) == 1]
    singles.sort(key=lambda one: one.point.losses)
    front = [singles[place] for place in non_dominated([one.point for one in singles])]
    strong = [one for one in front if one.team.callers][:2]
    # A dearer model may be no better on the whole, and yet better on the hard rows.
    by_model = {one.team.agents[0].model: one for one in reversed(singles) if one.team.callers}
    strong += [one for one in by_model.values() if strong and SAVING * one.point.cost > strong[0].point.cost]
    return [proposal for last in strong for proposal in _cascades(last, singles, front)]


def is_cascade(team: Genome) -> bool:
    condition = team.agents[-1].condition
    return condition is not None and not condition.reads


def _cascades(strong: MeasuredTeam, singles: list[MeasuredTeam], front: list[MeasuredTeam]) -> list[Proposal]:
    team, point = strong
    cheap = [
        single
        for single in singles
        if single.point.cost <= SAVING * point.cost
        and single.point.accuracy >= ABLE / 2 * point.accuracy
        and (not single.team.callers or single.team.coordinator == team.coordinator)
    ]
    # A team that another dominates still makes other mistakes, which is what a second opinion is for.
    kinds = {(one.team.agents[0].model, bool(one.team.callers)): one for one in reversed(cheap)}
    unlike = sorted(kinds.values(), key=lambda one: one.point.losses)[:MOST_CHEAP]
    firsts = [[one] for one in cheap if one in front and one.point.accuracy >= ABLE * point.accuracy]
    firsts += [
        [a, b] for a, b in combinations(unlike, 2) if a.point.cost + b.point.cost <= SAVING * point.cost
    ]
    return [proposal for first in firsts for proposal in _with_thresholds(first, team)]


def _with_thresholds(first: list[MeasuredTeam], strong: Genome) -> Iterator[Proposal]:
    agents, edges = [one.team.agents[0] for one in first], [(node, len(first)) for node in range(len(first))]
    asked = min(
        MOST_ASKED, 2 * fmean(1 - one.point.accuracy for one in first)
    )  # doubt is commoner than error
    for below in thresholds(agents):
        last = replace(strong.agents[0], condition=Condition(below, reads=False))
        child = Genome.build([*agents, last], edges, strong.coordinator)
        yield Proposal(child, (strong, *(one.team for one in first)), asked=asked)
