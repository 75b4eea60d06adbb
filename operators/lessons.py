"""Lessons as genes: their text, how a team takes them on, and the evidence for each."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import fmean

from genomes.genome import Genome, Lesson, content_id
from genomes.trace import Outcome
from landscape.evidence import RowEffect, RowModel, chance

SHORTEST = 8  # bytes; anything shorter is a heading or a fragment
# The chance that a lesson is about a row: one that its text matches, one like those behind it, any other.
MATCHED, NEAR, ELSEWHERE = 0.8, 0.45, 0.15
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
    scope: Mapping[str, float] = field(default_factory=dict)  # by row: the chance that it is about the row
    model: RowModel = field(default_factory=RowModel)  # of the team that it was first tested on
    weights: Mapping[str, float] = field(default_factory=dict)  # by row, where the objective has any
    tests: int = 1
    reviews: int = 0
    reworded: bool = False  # a shorter wording has been tried
    origin: str = ""  # the identity of the wording that it replaced

    @property
    def id(self) -> str:
        return identity(self.lesson.text)

    @cached_property
    def finding(self) -> float:
        """What its tests add to the log-odds that it carries over.

        The most telling row is left out, since a lesson can mend the row that it was written for by rote.
        """
        findings = [effect.log_odds for effect in self._effects.values()]
        return sum(findings) - max([0.0, *findings])

    @cached_property
    def belief(self) -> float:
        """The chance that it changes any row, be it only one."""
        return chance(self.model.log_odds + sum(effect.log_odds for effect in self._effects.values()))

    @cached_property
    def gains(self) -> dict[str, float]:
        """By row, if it has an effect."""
        return {row: effect.gain * self.weights.get(row, 1.0) for row, effect in self._effects.items()}

    @cached_property
    def gain(self) -> float:
        """The rows that it is expected to fix in as many new ones, less those that it breaks."""
        gains = self.gains.values()
        return chance(self.model.log_odds + self.finding) * (sum(gains) - max([0.0, *gains]) / 2)

    def helps(self, belief: float) -> bool:
        """Whether it has an effect with that much belief, and mends clearly more than it breaks."""
        gains = self.gains.values()
        return self.belief >= belief and sum(gains) > sum(map(abs, gains)) / 3

    @cached_property
    def fixed(self) -> list[str]:
        """The surest first."""
        gains = self.gains
        return sorted((row for row in gains if self._change(row) > 0), key=lambda row: -gains[row])

    @cached_property
    def broken(self) -> list[str]:
        return [row for row in self.with_it if self._change(row) < 0]

    def extended(self, with_it: Scores, without: Scores) -> "Evidence":
        return replace(self, with_it=joined(self.with_it, with_it), without=joined(self.without, without))

    def _change(self, row: str) -> float:
        """0 unless most samples differ."""
        new, old = self.with_it[row], self.without.get(row, ())
        change = fmean(new) - fmean(old) if old else 0.0
        return change if 2 * abs(change) >= max(new + old) - min(new + old) else 0.0

    @cached_property
    def _effects(self) -> dict[str, RowEffect]:
        return {
            row: self.model.effect(scores, self.without[row], self.scope.get(row, ELSEWHERE))
            for row, scores in self.with_it.items()
            if self.without.get(row)
        }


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
