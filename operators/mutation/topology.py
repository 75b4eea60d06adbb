"""Edits to the graph. Each gives back the same team when it finds no valid edit."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice, permutations

import numpy as np

from genomes.genome import Agent, Edge, Genome
from operators.repair import among, reaches, repair
from operators.sampling import PATTERNS, pattern_edges
from operators.space import SearchSpace, pick, shuffled

Mutation = Callable[[Genome, SearchSpace, np.random.Generator], Genome]
ATTEMPTS = 8
KEPT_IN_RADICAL = 0.5


def add_edge(genome: Genome, space: SearchSpace, rng: np.random.Generator) -> Genome:
    absent = [edge for edge in permutations(range(len(genome.agents)), 2) if edge not in genome.edges]
    forward = (edge for edge in shuffled(absent, rng) if not reaches(genome.edges, edge[1], edge[0]))
    return _first_allowed(genome, space, ((genome.agents, [*genome.edges, edge]) for edge in forward))


def remove_edge(genome: Genome, space: SearchSpace, rng: np.random.Generator) -> Genome:
    """An agent that loses its only reader reports to the decision node instead."""
    loose = [(s, t) for s, t in genome.edges if genome.successors[s] != (genome.decision,)]
    if not loose:
        return genome
    dropped = pick(loose, rng)
    edges = [edge for edge in genome.edges if edge != dropped]
    return repair(genome.agents, edges, genome.decision, genome.coordinator, space)


def add_node(genome: Genome, space: SearchSpace, rng: np.random.Generator) -> Genome:
    """A new agent that reports to an old one, and may read one of that agent's sources."""
    new = len(genome.agents)

    def drafts() -> Iterator[tuple[Sequence[Agent], list[Edge]]]:
        while new < space.max_agents:
            reader = int(rng.integers(new))
            source = pick((None, *genome.predecessors[reader]), rng)
            edges = [*genome.edges, (new, reader), *([] if source is None else [(source, new)])]
            yield [*genome.agents, space.agent(space.role_at(rng.random()))], edges

    return _first_allowed(genome, space, drafts())


def remove_node(genome: Genome, space: SearchSpace, rng: np.random.Generator) -> Genome:
    """The agent's readers read its sources instead."""
    if len(genome.workers) == 1:  # only a vote is left to remove, if that
        return Genome.build(genome.agents[:1], (), genome.coordinator)
    gone = rng.integers(genome.decision)
    kept = [node for node in range(len(genome.agents)) if node != gone]
    agents = [genome.agents[node] for node in kept]
    return repair(agents, among(kept, genome.edges), len(kept) - 1, genome.coordinator, space)


EDITS: dict[str, Mutation] = {
    "add_edge": add_edge,
    "add_node": add_node,
    "remove_edge": remove_edge,
    "remove_node": remove_node,
}


def mutate_topology(
    genome: Genome, space: SearchSpace, rng: np.random.Generator, growth: float = 0.5
) -> tuple[Genome, str]:
    """One of the four edits, and its name. `growth` is the weight of the two that add."""
    weights = np.array([growth, growth, 1 - growth, 1 - growth]) / 2
    for name in rng.choice(list(EDITS), len(EDITS), replace=False, p=weights):
        if (child := EDITS[name](genome, space, rng)) != genome:
            break
    return child, str(name)


def radical_mutation(genome: Genome, space: SearchSpace, rng: np.random.Generator) -> Genome:
    """A new size and pattern around the decision node and some of the other agents."""
    size = int(rng.integers(min(2, space.max_agents), space.max_agents + 1))
    kept = [agent for agent in genome.agents[:-1] if rng.random() < KEPT_IN_RADICAL]
    fresh = [space.agent(space.role_at(rng.random())) for _ in range(size - 1 - len(kept))]
    helpers = shuffled([*kept, *fresh], rng)[: size - 1]
    edges = pattern_edges(pick(PATTERNS, rng), size, rng.random(), rng)
    return repair([*helpers, genome.agents[-1]], edges, size - 1, genome.coordinator, space)


def _first_allowed(
    genome: Genome, space: SearchSpace, drafts: Iterable[tuple[Sequence[Agent], list[Edge]]]
) -> Genome:
    children = (Genome.build(agents, edges, genome.coordinator) for agents, edges in islice(drafts, ATTEMPTS))
    return next(filter(space.allows, children), genome)
