"""What a team did on one row, and how it was scored."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class ToolCall:
    name: str
    arguments: str  # JSON, as the model wrote it
    result: str  # what the model was told
    failed: bool = False


@dataclass(frozen=True, slots=True)
class Step:
    """One agent's turn."""

    agent: str  # from `Genome.names`, or a prompt's name in a user's own system
    input: str  # the last user message
    output: str
    prompt_tokens: int = 0
    completion_tokens: int = 0
    usd: float = 0.0
    images: tuple[str, ...] = ()  # data URLs of the images that this agent saw
    failure: str | None = None
    confidence: float | None = None  # in its answer, from 0 to 1, where known
    calls: int = 1  # to a model: none for a no-call agent, several in a tool loop
    tool_calls: tuple[ToolCall, ...] = ()
    retrieved: tuple[str, ...] = ()  # ids of the pool's rows that it used, nearest first


@dataclass(frozen=True, slots=True)
class Trace:
    reply: str  # the team's last word; for a vote, the first reply on the winning side
    steps: tuple[Step, ...] = ()  # for a genome, one for each of `workers` that ran, in that order
    failure: str | None = None  # why there is no reply: empty, refusal, truncated, overflow, ...
    seconds: float = 0.0  # model time on the critical path

    def step(self, agent: str) -> Step | None:
        """That agent's last step; None if it was skipped."""
        return next((step for step in reversed(self.steps) if step.agent == agent), None)

    @property
    def calls(self) -> int:
        return sum(step.calls for step in self.steps)

    @property
    def tokens(self) -> int:
        return sum(step.prompt_tokens + step.completion_tokens for step in self.steps)

    @property
    def usd(self) -> float:
        return sum(step.usd for step in self.steps)


@dataclass(frozen=True, slots=True)
class Score:
    value: float  # 0 to 1
    answer: str | None = None  # as extracted; None when the reply held no readable answer
    feedback: str = ""
    parts: Mapping[str, float] = field(default_factory=dict)  # named metrics, each 0 to 1


@dataclass(frozen=True, slots=True)
class Outcome:
    row: str  # the row's id
    question: str
    gold: str
    trace: Trace
    score: Score
