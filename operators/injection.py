"""New teams aimed at a diagnosed failure of the search. They compete like any other."""

from collections.abc import Callable, Sequence

import numpy as np

from genomes.distance import distance
from genomes.genome import Genome
from genomes.roles import STYLES
from landscape.control import FailureMode
from landscape.front import REGIONS, Bounds, missing_regions, region, widest_gap
from landscape.points import Point, non_dominated
from operators.crossover import structural_crossover
from operators.mutation.topology import add_node, mutate_topology, radical_mutation
from operators.repair import repair
from operators.sampling import latin_hypercube, make_team
from operators.space import SearchSpace, pick

DRAFTS = 8
Injector = Callable[[Sequence[Genome], Sequence[Point], SearchSpace, np.random.Generator], Genome]


def inject(
    mode: FailureMode,
    genomes: Sequence[Genome],
    points: Sequence[Point],
    space: SearchSpace,
    rng: np.random.Generator,
) -> Genome:
    """One team. Pass the archive's teams along with the population, so that a regression can be undone."""
    return _INJECTORS[mode](genomes, points, space, rng)


def _best(genomes: Sequence[Genome], points: Sequence[Point]) -> Genome:
    return genomes[min(range(len(points)), key=lambda place: points[place].losses)]


def _recover(
    genomes: Sequence[Genome], points: Sequence[Point], space: SearchSpace, rng: np.random.Generator
) -> Genome:
    """One small edit away from the strongest team."""
    return mutate_topology(_best(genomes, points), space, rng)[0]


def _bridge(
    genomes: Sequence[Genome], points: Sequence[Point], space: SearchSpace, rng: np.random.Generator
) -> Genome:
    """A cross of the teams on either side of the widest gap, as near halfway in size as we can draw."""
    front = non_dominated(points)
    _, low, high = widest_gap([points[p] for p in front], Bounds.around(min(p.cost for p in points)))
    cheap, dear = ends = genomes[front[low]], genomes[front[high]]
    drafts = [structural_crossover(*pick((ends, (dear, cheap)), rng), space, rng) for _ in range(DRAFTS)]
    drafts.append(add_node(cheap, space, rng))
    halfway = (cheap.complexity + dear.complexity) / 2
    return min(drafts, key=lambda draft: (draft in ends, abs(draft.complexity - halfway)))


def _fill(
    genomes: Sequence[Genome], points: Sequence[Point], space: SearchSpace, rng: np.random.Generator
) -> Genome:
    """The strongest team, reshaped into a region that the front lacks."""
    wanted = pick(missing_regions([points[p] for p in non_dominated(points)]) or range(REGIONS), rng)
    best = _best(genomes, points)
    drafts = [radical_mutation(best, space, rng) for _ in range(DRAFTS)]
    drafts.append(repair([best.agents[best.deciders[0]]], (), 0, best.coordinator, space))
    return min(drafts, key=lambda draft: (draft in genomes, abs(region(draft.complexity) - wanted)))


def _diversify(
    genomes: Sequence[Genome], _: Sequence[Point], space: SearchSpace, rng: np.random.Generator
) -> Genome:
    """Of a fresh sample, the team furthest from all present."""
    drafts = latin_hypercube(DRAFTS, space, rng)
    return max(drafts, key=lambda draft: min(distance(draft, genome) for genome in genomes))


def _innovate(
    genomes: Sequence[Genome], points: Sequence[Point], space: SearchSpace, rng: np.random.Generator
) -> Genome:
    """A large, dense team of new agents, under the strongest team's coordinator."""
    size = int(rng.integers(space.max_agents // 2, space.max_agents)) + 1
    pattern, style = pick(("layered", "tree", "sparse"), rng), pick(STYLES, rng)
    team = make_team(size, pattern, space, rng, density=1, roles=rng.random(), style=style)
    return team.with_coordinator(_best(genomes, points).coordinator)


_INJECTORS: dict[FailureMode, Injector] = {
    "regression": _recover,
    "split": _bridge,
    "deficiency": _fill,
    "diversity_loss": _diversify,
    "stagnation": _innovate,
}
