"""The efficient protocol's operators: when each applies, and what is expected of it beforehand."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from evo_mas.config.search import Mechanism, Saving
from evo_mas.search.coevolve import fewshot, reflective, topology
from evo_mas.search.coevolve.operator_context import Operator
from evo_mas.search.coevolve.session import Session
from genomes.genome import Genome
from landscape.beliefs import Step
from operators.space import SearchSpace

# Lessons are cheapest to learn on the simplest team. Examples cost tokens for good, so they are mostly
# tried at the knee of the front.
Parent = Literal["usual", "simplest", "knee"]
BLIND = Step(-0.03, 0.1)


@dataclass(frozen=True)
class Move:
    name: str
    propose: Operator
    prior: float = 1  # its weight in the draw, before any evidence
    step: Step = BLIND
    aspect: Literal["prompts", "topology", "both"] = "both"
    suits: Callable[[Genome], object] = bool
    needs: tuple[Saving | Mechanism, ...] = ("mutation",)
    team: Genome | None = None  # its child, where that is known beforehand
    parent: Parent = "usual"
    train_rows: int = 0  # about how often it runs its parent there


def informed_moves(session: Session, space: SearchSpace) -> list[Move]:
    def free(team: Genome) -> list[int]:
        return session.rules.free_agents(team)

    def wordy(team: Genome) -> bool:
        return any(len(team.agents[node].prompt) > reflective.SHORTEN_FROM for node in free(team))

    def shows(team: Genome) -> bool:
        return any(team.agents[node].examples for node in free(team))

    def has_room(team: Genome) -> bool:
        return len(team.agents) < space.max_agents and team.depth != space.max_depth

    def can_vote(team: Genome) -> bool:
        return len(team.callers) + 3 <= space.max_agents and space.can_vote and session.noisy

    def mixed(_: Genome) -> bool:
        return len(space.models) > 1

    writing: tuple[Saving | Mechanism, ...] = ("mutation", "reflection")
    examples: tuple[Saving | Mechanism, ...] = ("mutation", "examples")
    # A model that has not grasped the task needs to be shown it before anything else can help.
    shown = 14 if fewshot.is_lost(session, session.baseline) else 0.4
    return [
        Move("rewrite", reflective.rewrite, 3, Step(0.04, 0.06), "prompts", free, writing,
             parent="simplest", train_rows=80),
        Move("spread", reflective.spread, 1, Step(0.03, 0.04), "prompts", free, ("crossover", "lessons")),
        Move("shorten", reflective.shorten, 0.5, Step(0, 0.02), "prompts", wordy, writing),
        Move("add_examples", fewshot.add_examples, shown, Step(0.02, 0.06), "prompts", free, examples,
             parent="knee"),
        Move("swap_examples", fewshot.swap_examples, shown, Step(0, 0.06), "prompts", shows, examples,
             parent="knee"),
        Move("add_reasoning", topology.add_reasoning, 2, Step(0.02, 0.05), "prompts", topology.hasty,
             parent="simplest"),
        Move("restyle", topology.restyle, 0.2, Step(0, 0.04), "prompts", free),
        Move("change_model", topology.change_model, 1, Step(0, 0.07), "prompts", mixed),
        Move("add_reviewer", topology.add_reviewer, 3.1, Step(0.03, 0.08), "topology", has_room),
        Move("add_voters", topology.add_voters, 0.4, Step(0.02, 0.04), "topology", can_vote),
        Move("add_helper", topology.add_helper, 0.4, Step(0, 0.06), "topology", has_room),
        Move("prune", topology.prune, 0.5, Step(-0.03, 0.07), "topology", free),
    ]  # fmt: skip
