"""A team as an immutable value."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from graphlib import CycleError, TopologicalSorter

from genomes.agent import Agent as Agent
from genomes.agent import Condition as Condition
from genomes.agent import Lesson as Lesson
from genomes.agent import TemplateMessage as TemplateMessage
from genomes.agent import WorkedExample as WorkedExample
from genomes.agent import agent_problem
from genomes.agent import content_id as content_id
from genomes.ordering import canonical_order

MAX_AGENTS = 64
Edge = tuple[int, int]


class GenomeError(ValueError):
    """A team or its file is invalid; the message names the cause."""


@dataclass(frozen=True)
class Genome:
    """A DAG of agents in canonical order, which is topological and ends with the decision node.

    Make one with `Genome.build`, which checks the graph and puts it in that order.
    """

    agents: tuple[Agent, ...]
    edges: tuple[Edge, ...] = ()
    coordinator: str = ""

    @staticmethod
    def build(agents: Sequence[Agent], edges: Iterable[Edge] = (), coordinator: str = "") -> Genome:
        return Genome.arrange(agents, edges, coordinator)[0]

    @staticmethod
    def arrange(
        agents: Sequence[Agent], edges: Iterable[Edge] = (), coordinator: str = ""
    ) -> tuple[Genome, list[int]]:
        """The genome, and the place in it of each of `agents`."""
        links = sorted({(int(source), int(target)) for source, target in edges})
        if not 1 <= len(agents) <= MAX_AGENTS:
            raise GenomeError(f"a team has 1 to {MAX_AGENTS} agents, not {len(agents)}")
        if any(not 0 <= node < len(agents) for link in links for node in link):
            raise GenomeError("an edge names an agent that the team does not have")
        incoming = [[s for s, t in links if t == node] for node in range(len(agents))]
        outgoing = [[t for s, t in links if s == node] for node in range(len(agents))]
        try:
            levels = _levels(incoming)
        except CycleError as error:
            cycle = " -> ".join(agents[node].role for node in error.args[1])
            raise GenomeError(f"the team has a cycle: {cycle}") from None
        _check_decision(agents, incoming, outgoing)
        for agent, sources in zip(agents, incoming, strict=True):
            if problem := agent_problem(agent, sources):
                raise GenomeError(f"agent {agent.role!r} {problem}")
        keys = [(level, agent.role, agent.fingerprint) for level, agent in zip(levels, agents, strict=True)]
        order = canonical_order(keys, incoming, outgoing)
        places = [order.index(node) for node in range(len(agents))]
        renumbered = tuple(sorted((places[source], places[target]) for source, target in links))
        return Genome(tuple(agents[node] for node in order), renumbered, coordinator), places

    @cached_property
    def id(self) -> str:
        return content_id([self.coordinator, [agent.fingerprint for agent in self.agents], self.edges])

    @property
    def decision(self) -> int:
        return len(self.agents) - 1

    @property
    def complexity(self) -> int:
        return len(self.agents) + len(self.edges)

    @cached_property
    def predecessors(self) -> tuple[tuple[int, ...], ...]:
        return tuple(tuple(s for s, t in self.edges if t == node) for node in range(len(self.agents)))

    @cached_property
    def successors(self) -> tuple[tuple[int, ...], ...]:
        return tuple(tuple(t for s, t in self.edges if s == node) for node in range(len(self.agents)))

    @cached_property
    def workers(self) -> tuple[int, ...]:
        """The agents that take a turn: all but a vote."""
        return tuple(node for node, agent in enumerate(self.agents) if not agent.vote)

    @cached_property
    def callers(self) -> tuple[int, ...]:
        """The agents that call a model."""
        return tuple(node for node in self.workers if not self.agents[node].no_call)

    @property
    def deciders(self) -> tuple[int, ...]:
        """The agents whose reply can be the team's: the decision node, or its voters."""
        return self.predecessors[-1] if self.agents[-1].vote else (self.decision,)

    @cached_property
    def answerers(self) -> tuple[int, ...]:
        """The agents that get the answer format: the deciders, conditional agents and their predecessors."""
        conditional = [node for node in self.workers if self.agents[node].condition]
        checked = (source for node in conditional for source in self.predecessors[node])
        return tuple(sorted({*self.deciders, *conditional, *checked}))

    @cached_property
    def spare_voters(self) -> tuple[int, ...]:
        """The voters that an early stop can skip: those past the first half whom nobody else reads."""
        voters = self.deciders if self.agents[-1].stops_early else ()
        return tuple(node for node in voters[(len(voters) + 1) // 2 :] if len(self.successors[node]) == 1)

    @cached_property
    def waits_for(self) -> tuple[tuple[int, ...], ...]:
        """The turns that come before each agent's: its predecessors', and a spare voter's earlier voters'."""
        return tuple(
            tuple(sorted({*sources, *(v for v in self.deciders if v < node and node in self.spare_voters)}))
            for node, sources in enumerate(self.predecessors)
        )

    @property
    def needs_pool(self) -> bool:
        return any(agent.needs_pool for agent in self.agents)

    @property
    def tools(self) -> tuple[str, ...]:
        return tuple(sorted({name for node in self.callers for name in self.agents[node].tools}))

    @cached_property
    def levels(self) -> tuple[int, ...]:
        """For each agent, the agents on the longest path that ends with it."""
        return tuple(_levels(self.predecessors))

    @cached_property
    def depth(self) -> int:
        """Workers on the longest path."""
        return self.levels[-1] - self.agents[-1].vote

    @cached_property
    def names(self) -> tuple[str, ...]:
        """A unique name for each agent: its role, numbered where roles repeat."""
        repeats = Counter(agent.role for agent in self.agents)
        names: list[str] = []
        for agent in self.agents:
            numbered = (f"{agent.role} {number}" for number in range(1, 2 * MAX_AGENTS + 1))
            free = (name for name in numbered if name not in names and name not in repeats)
            names.append(agent.role if repeats[agent.role] == 1 else next(free))
        return tuple(names)

    def with_agent(self, node: int, agent: Agent) -> Genome:
        """A copy with one agent replaced. Agents that share a role may change places."""
        agents = [agent if position == node else old for position, old in enumerate(self.agents)]
        return Genome.build(agents, self.edges, self.coordinator)

    def with_coordinator(self, coordinator: str) -> Genome:
        return replace(self, coordinator=coordinator)


@dataclass(frozen=True)
class PromptSet:
    """The named prompts of a user's own system, which has no graph that we can see."""

    prompts: tuple[tuple[str, str], ...]
    coordinator: str = ""
    not_agents: tuple[str, ...] = ()  # prompts that get no coordinator, such as a tool's description

    @cached_property
    def id(self) -> str:
        return content_id([self.coordinator, sorted(self.prompts), *sorted(self.not_agents)])

    def assembled(self) -> dict[str, str]:
        """The prompts as the system gets them."""
        return {
            name: text if name in self.not_agents else "\n\n".join(filter(None, [self.coordinator, text]))
            for name, text in self.prompts
        }

    @property
    def complexity(self) -> int:
        return len(self.prompts)


Candidate = Genome | PromptSet


def _levels(incoming: Sequence[Sequence[int]]) -> list[int]:
    levels = [0] * len(incoming)
    for node in TopologicalSorter(dict(enumerate(incoming))).static_order():
        levels[node] = 1 + max((levels[source] for source in incoming[node]), default=0)
    return levels


def _check_decision(agents: Sequence[Agent], incoming: list[list[int]], outgoing: list[list[int]]) -> None:
    ends = [agent.role for agent, targets in zip(agents, outgoing, strict=True) if not targets]
    if len(ends) > 1:
        raise GenomeError(f"a team has one decision node, but nobody reads any of: {', '.join(ends)}")
    for agent, sources, targets in zip(agents, incoming, outgoing, strict=True):
        if agent.vote and (targets or not sources):
            raise GenomeError(f"the vote {agent.role!r} must be the decision node and have voters")
