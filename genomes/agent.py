"""One agent of a team, and its genes."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property


def content_id(content: object) -> str:
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:12]


@dataclass(frozen=True, slots=True)
class WorkedExample:
    """One user turn and the reply to imitate. `row` is the id of the train row behind it."""

    input: str
    output: str
    row: str = ""


@dataclass(frozen=True, slots=True)
class Lesson:
    """A short rule, and the ids of the train rows behind it."""

    text: str
    rows: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Condition:
    """Run only if a predecessor is unreadable, they disagree, or one's known confidence is under `below`."""

    below: float = 0.0
    reads: bool = True  # false: the agent does not see its predecessors' replies


@dataclass(frozen=True, slots=True)
class TemplateMessage:
    role: str
    content: str | None = None  # None: the agent's prompt goes here
    name: str = ""


@dataclass(frozen=True)
class Agent:
    role: str
    prompt: str = ""
    examples: tuple[WorkedExample, ...] = ()
    model: str = ""  # empty: the task's first model
    sees: tuple[str, ...] | None = None  # input fields; None: all of them
    vote: bool = False  # a majority vote that makes no call; only the decision node can be one
    lessons: tuple[Lesson, ...] = ()
    lessons_shown: int = 0  # only so many, the nearest to the question; 0: all
    retrieve: int = 0  # so many nearest rows of the pool, as example turns
    excluded: tuple[str, ...] = ()  # rows that are never retrieved
    no_call: bool = False  # answers by a weighted vote of the retrieved rows
    constrained: bool = False  # if it answers, it asks for a constrained answer and its confidence
    lists_labels: bool = True  # false: a constrained agent's prompt leaves the label list out
    condition: Condition | None = None
    stops_early: bool = False  # of a vote: voters are asked only until the outcome is settled
    tools: tuple[str, ...] = ()
    # The user's own messages. With them, {{placeholders}} are filled and no answer format is added.
    template: tuple[TemplateMessage, ...] = ()

    @cached_property
    def fingerprint(self) -> str:
        turns = [(example.input, example.output) for example in self.examples]
        genes = {
            "lessons": [(one.text, sorted(one.rows) if self.lessons_shown else ()) for one in self.lessons],
            "lessons_shown": self.lessons_shown,
            "retrieve": self.retrieve,
            "excluded": sorted(self.excluded),
            "no_call": self.no_call,
            "constrained": self.constrained,
            "hides_labels": not self.lists_labels,
            "condition": self.condition and (float(self.condition.below), self.condition.reads),
            "stops_early": self.stops_early,
            "tools": sorted(self.tools),
            "template": [(message.role, message.content, message.name) for message in self.template],
        }
        # Defaults stay out, so that a new gene changes no existing id.
        used = [gene for gene in genes.items() if gene[1]]
        return content_id([self.role, self.prompt, turns, self.model, self.sees, self.vote, *used])

    @property
    def needs_pool(self) -> bool:
        return bool(self.retrieve or (self.lessons_shown and any(lesson.rows for lesson in self.lessons)))


def agent_problem(agent: Agent, sources: Sequence[int]) -> str | None:
    """Why the agent cannot work with these predecessors, if it cannot."""
    slots = sum(message.content is None for message in agent.template)
    problems = {
        "has a negative retrieve or lessons_shown": min(agent.retrieve, agent.lessons_shown) < 0,
        "makes no call, so it must retrieve at least one row": agent.no_call and not agent.retrieve,
        "is a vote, so it cannot have a condition or no_call": agent.vote
        and (agent.condition or agent.no_call),
        "has stops_early, which is for a vote": agent.stops_early and not agent.vote,
        "has a condition but no predecessor": agent.condition and not sources,
        "needs a condition's threshold from 0 to 1": agent.condition and not 0 <= agent.condition.below <= 1,
        "needs one template message without content, for its prompt": agent.template and slots != 1,
    }
    return next((problem for problem, found in problems.items() if found), None)
