"""What an operator is given, and what it gives back."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from genomes.genome import Genome
from genomes.trace import Outcome
from landscape.control import FailureMode
from landscape.points import Point
from operators.admissibility import Rules
from operators.failures import TrainRecord
from operators.guidance import Layer
from operators.lessons import LessonPool
from operators.optimizers.brief import Brief
from operators.rewriting import Ask
from operators.space import SearchSpace

# (team, ids of train rows, sample) -> outcomes. Requests that differ in `sample` draw anew.
Evaluate = Callable[[Genome, Sequence[str], str], Awaitable[list[Outcome]]]


@dataclass(frozen=True)
class Training:
    """The calls that an operator may make. They are stored and budgeted, and never touch dev rows."""

    ask: Ask
    evaluate: Evaluate
    allowance: float  # in runs of the parent on one row
    ask_cost: float  # of a call to the optimizer model, in such runs
    guidance: Mapping[Layer, str]
    images: bool = False


@dataclass(frozen=True)
class OperatorContext:
    """Fixed when a generation begins, so that no child depends on which reply came first."""

    parent: Genome
    mate: Genome
    space: SearchSpace
    rules: Rules
    rng: np.random.Generator
    lessons: LessonPool
    train: TrainRecord
    training: Training
    teams: Sequence[Genome] = ()  # all that the search still cares about
    points: Sequence[Point] = ()
    failure: FailureMode | None = None

    @property
    def free(self) -> list[int]:
        """The parent's agents that call a model and may change."""
        return self.rules.free_agents(self.parent)

    def brief(self, agent: str | None, prompt: str) -> Brief:
        """For the optimizer model, about one agent's prompt; None is the coordinator's."""
        guidance = self.training.guidance["coordinator" if agent is None else "executor"]
        limit, kept = self.rules.limit(agent), self.rules.kept(prompt)
        return Brief(self.space.description, agent, guidance, limit, kept, self.training.images)


@dataclass(frozen=True)
class Proposal:
    genome: Genome | None  # None: nothing came of it, and `reason` says why
    parents: tuple[Genome, ...] = ()
    reason: str = ""
    target: str = ""  # the agent, where the optimizer model wrote `text` for one
    text: str = ""
    name: str = ""  # what changed it, where that says more than the operator's name
    tried: bool = False  # it was scored on train rows
    asked: float = 0.4  # the share of questions that a conditional agent or a spare voter is expected to get


# The likeliest proposals come first. The search scores the one that promises most.
Propose = Callable[[OperatorContext], Awaitable[list[Proposal]]]
