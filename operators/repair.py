"""Turns whatever graph an operator made into a valid team within the search's limits."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import product

import networkx as nx

from genomes.genome import Agent, Edge, Genome, GenomeError
from operators.space import SearchSpace
from operators.styles import REVIEW, REVIEWER, without_lines


def repair(
    agents: Sequence[Agent], edges: Iterable[Edge], decision: int, coordinator: str, space: SearchSpace
) -> Genome:
    """A valid team comes back unchanged. Where something has to go, earlier agents and edges stay."""
    if not 0 <= decision < len(agents):
        raise GenomeError(f"the decision node {decision} is not one of the team's {len(agents)} agents")
    voting = agents[decision].vote
    helper_depth = (space.max_depth or len(agents)) - (not voting)
    helpers = [node for node, agent in enumerate(agents) if node != decision and not agent.vote]
    helpers = helpers[: space.max_agents - 1] if helper_depth else []
    if voting and not helpers:
        callers = [agent for agent in agents if not agent.vote]
        return _coherent(callers[:1] or [space.decider()], [], coordinator)
    nodes = range(len(agents))
    links = _acyclic((s, t) for s, t in edges if s in nodes and t in nodes and s != decision)
    links = _shallow(among([*helpers, decision], links), len(helpers), helper_depth)
    unread = set(range(len(helpers))) - {source for source, _ in links}
    links += [(node, len(helpers)) for node in unread]
    return _coherent([agents[node] for node in (*helpers, decision)], links, coordinator)


def repaired(genome: Genome, space: SearchSpace) -> Genome:
    """The way in for teams made by a user's own operator."""
    return repair(genome.agents, genome.edges, genome.decision, genome.coordinator, space)


def among(kept: Sequence[int], edges: Iterable[Edge]) -> list[Edge]:
    """The edges between `kept` nodes, numbered by place there. Paths through other nodes become edges."""
    graph: nx.DiGraph[int] = nx.DiGraph(list(edges))
    for node in set(graph) - set(kept):
        graph.add_edges_from(list(product(graph.predecessors(node), graph.successors(node))))
        graph.remove_node(node)
    return sorted((kept.index(source), kept.index(target)) for source, target in graph.edges)


def reaches(edges: Sequence[Edge], start: int, goal: int) -> bool:
    graph: nx.DiGraph[int] = nx.DiGraph(list(edges))
    graph.add_nodes_from((start, goal))
    return nx.has_path(graph, start, goal)


def _acyclic(edges: Iterable[Edge]) -> list[Edge]:
    kept: list[Edge] = []
    for source, target in edges:
        if not reaches(kept, target, source):
            kept.append((source, target))
    return kept


def _shallow(edges: list[Edge], decision: int, limit: int) -> list[Edge]:
    """Cut the edges that would put a helper deeper than `limit`."""
    graph: nx.DiGraph[int] = nx.DiGraph(edges)
    levels: dict[int, int] = {}
    for node in nx.topological_sort(graph):
        levels[node] = 1 + max((levels[s] for s in graph.predecessors(node) if levels[s] < limit), default=0)
    return [(source, target) for source, target in edges if target == decision or levels[source] < limit]


def _coherent(agents: Sequence[Agent], edges: list[Edge], coordinator: str) -> Genome:
    """An agent that reads nobody has no answer to check, and none to pass on."""
    readers = {target for _, target in edges}
    agents = [agent if node in readers else _as_first(agent) for node, agent in enumerate(agents)]
    return Genome.build(agents, edges, coordinator)


def _as_first(agent: Agent) -> Agent:
    role = "Solver" if agent.role == REVIEWER and REVIEW in agent.prompt else agent.role
    return replace(agent, role=role, prompt=without_lines(agent.prompt, REVIEW), condition=None)
