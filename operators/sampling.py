"""The first population, and the graph patterns that it is drawn from."""

import math
from itertools import combinations, pairwise, product

import numpy as np
from scipy.stats import qmc

from genomes.genome import Agent, Edge, Genome
from genomes.roles import STYLES, VOTE
from operators.repair import repair
from operators.space import SearchSpace

PATTERNS = ("chain", "tree", "star", "layered", "sparse")
EXTRA_EDGES = 0.3  # at full density, the chance of each edge that the pattern lacks
VOTE_CHANCE = 0.3
FEWEST_VOTERS = 3
# Steps of this length spread any number of roles evenly over the pool.
_GOLDEN_STEP = (math.sqrt(5) - 1) / 2


def latin_hypercube(count: int, space: SearchSpace, rng: np.random.Generator) -> list[Genome]:
    """`count` teams that cover each of five dimensions evenly. A tiny space may repeat some."""
    return [
        make_team(
            1 + int(size * space.max_agents),
            PATTERNS[int(pattern * len(PATTERNS))],
            space,
            rng,
            density=density,
            roles=roles,
            style=STYLES[int(style * len(STYLES))],
        )
        for size, density, pattern, roles, style in qmc.LatinHypercube(5, rng=rng).random(count)
    ]


def make_team(
    size: int,
    pattern: str,
    space: SearchSpace,
    rng: np.random.Generator,
    *,
    density: float,
    roles: float,
    style: str,
) -> Genome:
    """`roles` is where in the pool the first agent's role lies."""
    helpers = [space.agent(space.role_at((roles + n * _GOLDEN_STEP) % 1), style) for n in range(size - 1)]
    edges = pattern_edges(pattern, size, density, rng)
    voters = sum(target == size - 1 for _, target in edges)
    votes = space.can_vote and voters >= FEWEST_VOTERS and rng.random() < VOTE_CHANCE
    decision = Agent(VOTE, vote=True) if votes else space.decider(style)
    return repair([*helpers, decision], edges, size - 1, "", space)


def pattern_edges(pattern: str, size: int, density: float, rng: np.random.Generator) -> list[Edge]:
    """Edges that run from lower to higher nodes; the last node decides."""
    edges = set(_skeleton(pattern, size, rng))
    edges |= {edge for edge in combinations(range(size), 2) if rng.random() < density * EXTRA_EDGES}
    return sorted(edges)


def _skeleton(pattern: str, size: int, rng: np.random.Generator) -> list[Edge]:
    last = size - 1
    if pattern == "chain":
        return list(pairwise(range(size)))
    if pattern == "tree":
        return [(node, last - (last - node - 1) // 2) for node in range(last)]
    if pattern == "star":
        return [(node, last) for node in range(last)]
    if pattern == "layered":
        first, second = range(last // 2), range(last // 2, last)
        return [*product(first, second), *product(second, [last])]
    return [(node, int(rng.integers(node + 1, size))) for node in range(last)]
