"""What operators may build."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from genomes.genome import Agent, Genome, WorkedExample
from genomes.roles import DECIDER, Role, decision_prompt, role_prompt

Item = TypeVar("Item")
TIER_WEIGHTS = {"task": 0.5, "domain": 0.2, "general": 0.3}


@dataclass(frozen=True)
class SearchSpace:
    description: str
    roles: tuple[Role, ...]
    max_agents: int = 6  # a vote counts as one
    max_depth: int | None = None  # model calls on the longest path
    models: tuple[str, ...] = ()  # the first is the default
    examples: tuple[WorkedExample, ...] = ()  # from train rows only
    can_vote: bool = False  # whether equal answers can be recognized
    can_constrain: bool = False  # whether the answers have labels, options or a schema
    can_condition: bool = False
    answers_repeat: bool = False  # whether a near row's answer can be this row's
    labels: int = 0  # how many there are
    tools: tuple[str, ...] = ()
    noisy: bool = True  # whether asking again can give another reply

    def allows(self, genome: Genome) -> bool:
        return len(genome.agents) <= self.max_agents and genome.depth <= (self.max_depth or genome.depth)

    def role_at(self, position: float, unlike: str = "") -> Role:
        """The role at `position` in [0, 1), where each tier takes up its weight."""
        roles = [role for role in self.roles if role.name != unlike] or list(self.roles)
        tiers = [role.tier for role in roles]
        ends = np.cumsum([TIER_WEIGHTS[tier] / tiers.count(tier) for tier in tiers])
        return roles[int(np.searchsorted(ends, position * ends[-1]))]

    def agent(self, role: Role, style: str = "") -> Agent:
        return Agent(role.name, role_prompt(role, self.description, style))

    def decider(self, style: str = "") -> Agent:
        return Agent(DECIDER, decision_prompt(self.description, style))


def pick(items: Sequence[Item], rng: np.random.Generator) -> Item:
    """Unlike `rng.choice`, this leaves the item's type alone."""
    return items[int(rng.integers(len(items)))]


def shuffled(items: Sequence[Item], rng: np.random.Generator) -> list[Item]:
    return [items[place] for place in rng.permutation(len(items))]
