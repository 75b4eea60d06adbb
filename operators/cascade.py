"""A crossover of one-agent teams: the dear one is asked only where the cheap ones leave doubt.

Each agent sends the request that it sends alone, so stored replies score these children at no cost.
"""

from dataclasses import replace
from itertools import combinations
from statistics import fmean

from genomes.genome import Condition, Genome
from landscape.points import Point, non_dominated
from operators.context import OperatorContext, Proposal
from operators.mutation.structure import thresholds

Scored = tuple[Genome, Point]

MOST_CHEAP = 3
MOST_ASKED = 0.6
ABLE = 0.7  # the share of the last agent's accuracy that a first one needs
SAVING = 0.6  # the first agents may cost this share of the last


async def cascade(context: OperatorContext) -> list[Proposal]:
    if not context.space.can_vote:
        return []
    singles = [pair for pair in zip(context.teams, context.points, strict=True) if len(pair[0].agents) == 1]
    singles.sort(key=lambda pair: pair[1].losses)
    front = [singles[place] for place in non_dominated([point for _, point in singles])]
    strong = [pair for pair in front if pair[0].callers][:2]
    return [proposal for team, point in strong for proposal in _cascades(team, point, singles, front)]


def is_cascade(team: Genome) -> bool:
    condition = team.agents[-1].condition
    return condition is not None and not condition.reads


def _cascades(strong: Genome, point: Point, singles: list[Scored], front: list[Scored]) -> list[Proposal]:
    # A team that another dominates still makes other mistakes, which is what a second opinion is for.
    cheap = [
        pair
        for pair in singles
        if pair[1].cost <= SAVING * point.cost and pair[1].accuracy >= ABLE * point.accuracy
    ]
    cheap = [pair for pair in cheap if not pair[0].callers or pair[0].coordinator == strong.coordinator]
    kinds = {(team.agents[0].model, bool(team.callers)): (team, own) for team, own in reversed(cheap)}
    unlike = sorted(kinds.values(), key=lambda pair: pair[1].losses)[:MOST_CHEAP]
    firsts: list[tuple[Scored, ...]] = [(pair,) for pair in cheap if pair in front]
    firsts += [
        pairs
        for pairs in combinations(unlike, 2)
        if pairs[0][1].cost + pairs[1][1].cost <= SAVING * point.cost
    ]
    proposals = []
    for pairs in firsts:
        teams = [team for team, _ in pairs]
        # Doubt is about twice as common as error.
        asked = min(MOST_ASKED, 2 * fmean(1 - own.accuracy for _, own in pairs))
        agents = [team.agents[0] for team in teams]
        edges = [(node, len(agents)) for node in range(len(agents))]
        for below in thresholds(agents):
            last = replace(strong.agents[0], condition=Condition(below, reads=False))
            proposals.append(
                Proposal(
                    Genome.build([*agents, last], edges, strong.coordinator), (strong, *teams), asked=asked
                )
            )
    return proposals
