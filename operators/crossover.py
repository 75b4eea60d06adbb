"""Structural crossover with prompt minimal inheritance: agents move whole, and no prompt is rewritten."""

from dataclasses import replace

import numpy as np

from genomes.genome import Agent, Genome
from genomes.roles import Role
from operators.repair import among, repair
from operators.space import SearchSpace, pick

LARGEST_MODULE = 3
ATTEMPTS = 4


def structural_crossover(
    recipient: Genome, donor: Genome, space: SearchSpace, rng: np.random.Generator
) -> Genome:
    """A module of the donor in place of one of the recipient's; the recipient if nothing new results."""
    for _ in range(ATTEMPTS if recipient.callers and donor.callers else 0):
        child = _transplant(recipient, donor, *anchors(recipient, donor, rng), space, rng)
        if child not in (recipient, donor):
            return child
    return recipient


def anchors(recipient: Genome, donor: Genome, rng: np.random.Generator) -> tuple[int, int]:
    """A node of each parent: two of the same role, or else two with many edges."""
    pairs = _same_role(recipient, donor)
    # Nearly all teams share their decision role, which must not hide the other matches.
    helpers = [(ours, theirs) for ours, theirs in pairs if ours != recipient.decision]
    if pairs and (helpers or rng.random() < 0.5):
        return pick(pairs, rng)
    return _boundary_node(recipient, rng), _boundary_node(donor, rng)


def exchange_agent(recipient: Genome, donor: Genome, space: SearchSpace, rng: np.random.Generator) -> Genome:
    """Crossover on a fixed graph: one agent gives way to the donor's of the same role."""
    pairs = [(a, b) for a, b in _same_role(recipient, donor) if recipient.agents[a] != donor.agents[b]]
    if not pairs:
        return recipient
    ours, theirs = pick(pairs, rng)
    return recipient.with_agent(ours, _inherited(donor.agents[theirs], space))


def _same_role(recipient: Genome, donor: Genome) -> list[tuple[int, int]]:
    return [
        (ours, theirs)
        for ours in recipient.callers
        for theirs in donor.callers
        if recipient.agents[ours].role == donor.agents[theirs].role
    ]


def _boundary_node(genome: Genome, rng: np.random.Generator) -> int:
    def degree(node: int) -> int:
        return len(genome.predecessors[node]) + len(genome.successors[node])

    return pick(sorted(genome.callers, key=degree, reverse=True)[:2], rng)


def _module(genome: Genome, anchor: int, rng: np.random.Generator) -> list[int]:
    """The anchor, then a connected part of what feeds it."""
    module = [anchor]
    for _ in range(rng.integers(LARGEST_MODULE)):
        if feeding := [s for node in module for s in genome.predecessors[node] if s not in module]:
            module.append(pick(feeding, rng))
    return module


def _transplant(
    recipient: Genome, donor: Genome, ours: int, theirs: int, space: SearchSpace, rng: np.random.Generator
) -> Genome:
    incoming, outgoing = _module(donor, theirs, rng), _module(recipient, ours, rng)
    # Only a decision node replaces a decision node. Any other module reports to it.
    grafted = ours == recipient.decision and theirs != donor.decision
    kept = [node for node in range(len(recipient.agents)) if node not in outgoing[1:]]
    # The donor's agents come first, so that repair trims the recipient's. Its anchor is node 0.
    agents = [_inherited(donor.agents[node], space) for node in incoming]
    agents += [recipient.agents[node] for node in kept if grafted or node != ours]
    others = iter(range(len(incoming), len(agents)))
    places = [next(others) if grafted or node != ours else 0 for node in kept]
    edges = among(incoming, [edge for edge in donor.edges if set(edge) <= set(incoming)])
    edges += [(places[source], places[target]) for source, target in among(kept, recipient.edges)]
    if grafted:
        edges.append((0, places[-1]))
    return repair(agents, edges, places[-1], recipient.coordinator, space)


def _inherited(agent: Agent, space: SearchSpace) -> Agent:
    """An agent with no prompt of its own gets its role's default: its coordinator stays behind."""
    if agent.prompt or agent.no_call:
        return agent
    role = next((role for role in space.roles if role.name == agent.role), Role(agent.role, ""))
    return replace(agent, prompt=space.agent(role).prompt)
