"""Tests one lesson where it can matter: with it and without it, on a few train rows."""

from asyncio import gather
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from genomes.genome import Lesson
from genomes.trace import Outcome
from operators.failures import TrainRecord
from operators.lessons import Evidence, Scores
from operators.space import shuffled

# In rows that a lesson is expected to fix: under the first it is dropped at once, over the last kept at once.
HOPELESS, ENOUGH, SURE = 0.15, 0.5, 1.0
STEPS = 3
NEAREST, OTHERS = 3, 2  # new rows a step; the others are there to catch harm
REPEATED = 4

# (lessons that the team holds, rows, sample) -> outcomes
Run = Callable[[Sequence[Lesson], Sequence[str], str], Awaitable[list[Outcome]]]


@dataclass
class LessonTester:
    """For one round. It reads the record and never writes it, so tests can run side by side."""

    record: TrainRecord
    proven: tuple[Lesson, ...]
    run: Run
    noisy: bool  # whether asking again can give another reply
    tag: str
    controls: dict[tuple[int, str], Outcome] = field(default_factory=dict)  # of the team as it is

    async def first_look(self, evidence: Evidence, partners: Sequence[Lesson] = ()) -> Evidence:
        """On the failures behind it, and those nearest to its text."""
        lesson, failing = evidence.lesson, set(self.record.failures())
        near = [row for row in self.record.near(lesson.text, (), NEAREST, lesson.rows) if row in failing]
        return await self._add(evidence, partners, [*lesson.rows, *near], [], 0)

    async def settle(
        self, evidence: Evidence, partners: Sequence[Lesson], rng: np.random.Generator
    ) -> Evidence:
        """Widens the test, and repeats the rows that changed, until the answer is clear."""
        model = self.record.model
        for step in range(1, STEPS + 1):
            gain = evidence.gain(model)
            if gain < HOPELESS or (gain > SURE and step > 1):
                break
            fixed = evidence.fixed(model)
            new = self.record.near(evidence.lesson.text, fixed, NEAREST, evidence.with_it)
            others = [row for row in self.record.scores if row not in evidence.with_it and row not in new]
            again = [*evidence.broken(model), *fixed][:REPEATED] if self.noisy else []
            rows = [*again, *new, *shuffled(others, rng)[: OTHERS * (step == 1)]]
            unsure = [row for row in again if len(evidence.without.get(row, ())) <= step]
            unseen = [row for row in new if row not in self.record.scores]
            evidence = await self._add(evidence, partners, rows, [*unsure, *unseen], step)
        lesson = replace(evidence.lesson, rows=tuple(evidence.fixed(model)) or evidence.lesson.rows)
        return replace(evidence, lesson=lesson, kept=evidence.gain(model) >= ENOUGH)

    async def review(self, evidence: Evidence) -> Evidence:
        """Takes a proven lesson out again: later ones may have made it needless, or luck have let it in."""
        lesson, model = evidence.lesson, self.record.model
        behind = [row for row in lesson.rows if row in self.record.rows.by_row]
        rows = [*evidence.broken(model), *behind][:REPEATED]
        rows += self.record.near(lesson.text, behind, NEAREST, [*rows, *evidence.with_it])
        rest = [other for other in self.proven if other != lesson]
        with_it, without = await gather(self._control(rows, 0), self.run(rest, rows, self._sample(0)))
        evidence = replace(
            evidence.extended(_scores(with_it), _scores(without)), reviews=evidence.reviews + 1
        )
        missed = sum(o.score.value for o in with_it) > sum(o.score.value for o in without)
        return replace(evidence, kept=missed or evidence.gain(model) >= ENOUGH * evidence.reviews)

    async def does_as_well(self, evidence: Evidence, wording: Lesson) -> bool:
        """Whether another wording still fixes the lesson's rows."""
        rows = evidence.fixed(self.record.model)[:REPEATED]
        lessons = [wording if lesson == evidence.lesson else lesson for lesson in self.proven]
        scored = sum(outcome.score.value for outcome in await self.run(lessons, rows, self._sample(0)))
        usual = sum(self.record.model.expected(evidence.with_it[row]) for row in rows)
        return bool(rows) and scored >= max(usual - 0.5, usual / 2)

    async def _add(
        self, evidence: Evidence, partners: Sequence[Lesson], rows: list[str], controls: list[str], step: int
    ) -> Evidence:
        lessons = [*self.proven, *partners, evidence.lesson]
        with_it, without = await gather(
            self.run(lessons, rows, self._sample(step)), self._control(controls, step)
        )
        known = {row: self.record.scores.get(row, ()) for row in rows if row not in evidence.with_it}
        return evidence.extended(_scores(with_it), known).extended({}, _scores(without))

    async def _control(self, rows: Sequence[str], step: int) -> list[Outcome]:
        outcomes = await self.run(self.proven, rows, self._sample(step))
        self.controls |= {(step, outcome.row): outcome for outcome in outcomes}
        return outcomes

    def _sample(self, step: int) -> str:
        return f"{self.tag}/{step}" if self.noisy else ""


def _scores(outcomes: Sequence[Outcome]) -> Scores:
    return {outcome.row: (outcome.score.value,) for outcome in outcomes}
