"""Lessons as genes: their text, how a team takes them on, and the evidence for each."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from genomes.genome import Genome, Lesson, content_id
from genomes.trace import Outcome
from landscape.evidence import RowModel

SHORTEST = 8  # bytes; anything shorter is a heading or a fragment
CHANGED = 0.1  # a row's gain, either way, from which a lesson counts as having changed it
_BULLET = re.compile(r"(?:[-*\u2022]|\d+[.)])\s+")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[^\sa-z])|(?<=[\u3002\uff01\uff1f])")

Scores = Mapping[str, tuple[float, ...]]  # by row


def sentences(text: str) -> list[str]:
    """A list item stays whole; a paragraph splits into sentences."""
    parts: list[str] = []
    for line in map(str.strip, text.splitlines()):
        item = _BULLET.match(line)
        parts += [line[item.end() :]] if item else _SENTENCE_END.split(line)
    return [part.strip() for part in parts if len(part.strip().encode()) >= SHORTEST]


def identity(text: str) -> str:
    """Case, spacing and a final stop do not make a lesson new. Any word or sign does."""
    return content_id("".join(unicodedata.normalize("NFKC", text).casefold().split()).rstrip(".\u3002"))


def held(genome: Genome) -> tuple[Lesson, ...]:
    """The lessons that any agent of the team has."""
    return tuple({lesson.text: lesson for agent in genome.agents for lesson in agent.lessons}.values())


def with_lessons(genome: Genome, lessons: Sequence[Lesson], nodes: Collection[int]) -> Genome:
    """The agents at `nodes` hold just these lessons."""
    agents = [
        replace(agent, lessons=tuple(lessons), lessons_shown=agent.lessons_shown * (len(lessons) > 1))
        if node in nodes
        else agent
        for node, agent in enumerate(genome.agents)
    ]
    return Genome.build(agents, genome.edges, genome.coordinator)


def joined(first: Scores, second: Scores) -> dict[str, tuple[float, ...]]:
    return {row: first.get(row, ()) + second.get(row, ()) for row in {**first, **second}}


@dataclass(frozen=True)
class Evidence:
    """One lesson's scores on train rows, pooled over all the teams that held it or lacked it."""

    lesson: Lesson
    operator: str = "start"
    generation: int = 0
    kept: bool = False
    with_it: Scores = field(default_factory=dict)
    without: Scores = field(default_factory=dict)
    reviews: int = 0

    @property
    def id(self) -> str:
        return identity(self.lesson.text)

    def gains(self, model: RowModel) -> dict[str, float]:
        return {row: model.gain(scores, self.without.get(row, ())) for row, scores in self.with_it.items()}

    def gain(self, model: RowModel) -> float:
        """The number of rows that it is expected to fix, less those that it breaks."""
        return sum(self.gains(model).values())

    def fixed(self, model: RowModel) -> list[str]:
        """The surest first."""
        gains = self.gains(model)
        return sorted((row for row in gains if gains[row] > CHANGED), key=lambda row: -gains[row])

    def broken(self, model: RowModel) -> list[str]:
        return [row for row, gain in self.gains(model).items() if gain < -CHANGED]

    def extended(self, with_it: Scores, without: Scores) -> "Evidence":
        return replace(self, with_it=joined(self.with_it, with_it), without=joined(self.without, without))


class LessonPool:
    """Every lesson that a search has tried."""

    def __init__(self, inherited: Iterable[Lesson] = ()) -> None:
        self.evidence = {identity(lesson.text): Evidence(lesson, kept=True) for lesson in inherited}

    def __contains__(self, text: str) -> bool:
        return identity(text) in self.evidence

    def put(self, evidence: Evidence) -> None:
        self.evidence[evidence.id] = evidence

    def observe(self, outcomes: Sequence[Outcome]) -> None:
        """Outcomes of a team that holds every kept lesson add to the evidence on each one's rows."""
        for evidence in self.kept:
            scores = {o.row: (o.score.value,) for o in outcomes if o.row in evidence.with_it}
            self.put(evidence.extended(scores, {}))

    @property
    def kept(self) -> list[Evidence]:
        return [evidence for evidence in self.evidence.values() if evidence.kept]

    @property
    def proven(self) -> tuple[Lesson, ...]:
        """Oldest first, so that a new lesson leaves the start of a request as it was."""
        return tuple(evidence.lesson for evidence in self.kept)
