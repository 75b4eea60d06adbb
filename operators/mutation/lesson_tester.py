"""Tests one lesson where it can matter: with it and without it, on a few train rows."""

from asyncio import gather
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean

import numpy as np

from genomes.genome import Lesson
from genomes.trace import Outcome
from operators.failures import TrainRecord
from operators.lessons import ELSEWHERE, MATCHED, NEAR, Evidence, Scores
from operators.space import shuffled

# The chance that a lesson works. A kept one goes only under the first, since keeping it costs little.
HOPELESS, LIKELY, SURE = 0.3, 0.6, 0.85
HARM = 2  # rows
STEPS = 3
FIRST_ROWS = 3
NEAREST, OTHERS = 2, 1  # new rows a step; the others are there to catch harm
ASTRAY = 2  # further others for each one that broke
REPEATED = 2
REVIEWED = 3

# (lessons that the team holds, rows, sample) -> outcomes
RunWith = Callable[[Sequence[Lesson], Sequence[str], str], Awaitable[list[Outcome]]]


@dataclass
class LessonTester:
    """For one round. It reads the record and never writes it, so tests can run side by side."""

    record: TrainRecord
    proven: tuple[Lesson, ...]
    run: RunWith
    noisy: bool  # whether asking again can give another reply
    tag: str
    controls: dict[tuple[int, str], Outcome] = field(default_factory=dict)  # of the team as it is

    async def first_look(self, evidence: Evidence, partners: Sequence[Lesson] = ()) -> Evidence:
        """On the failures that its text matches, or else on those behind it."""
        lesson, failing = evidence.lesson, set(self.record.failures())
        matched = self.record.matched(lesson)
        scope = dict.fromkeys(lesson.rows, ELSEWHERE if matched else NEAR) | dict.fromkeys(matched, MATCHED)
        rows = [row for row in matched if row in failing][:FIRST_ROWS] or list(lesson.rows)
        return await self._add(replace(evidence, scope=scope | dict(evidence.scope)), partners, rows, [], 0)

    async def settle(
        self, evidence: Evidence, partners: Sequence[Lesson], rng: np.random.Generator
    ) -> Evidence:
        """Widens the test, and repeats the rows that changed, until the answer is clear."""
        record = self.record
        for step in range(1, STEPS + 1):
            belief, fixed, broken = evidence.belief, evidence.fixed, evidence.broken
            new = self._untried(evidence, fixed)
            sure = belief > SURE and step > 1 and not broken
            if sure or not fixed or belief < HOPELESS or (step > 1 and len(fixed) + len(new) < 2):
                break
            evidence = replace(evidence, scope=dict.fromkeys(new, NEAR) | dict(evidence.scope))
            passing = (row for row, scores in record.scores.items() if fmean(scores) >= record.accuracy)
            others = [row for row in passing if row not in evidence.with_it and row not in new]
            # A row broken far from the lesson stands for many, so more like it are tried.
            astray = sum(row not in evidence.scope for row in broken)
            again = [*broken[:REPEATED], *fixed[: REPEATED * (belief <= SURE)]] if self.noisy else []
            # A lesson learnt since may have mended the row, and a lone pass may have been luck.
            controls = [row for row in fixed[:REPEATED] if row in record.dated and step == 1]
            if self.noisy and MATCHED not in evidence.scope.values():  # it can claim any row that passes
                controls += [row for row in fixed if len(evidence.without[row]) < 2 and row not in controls]
            controls += [row for row in broken[:REPEATED] if self.noisy and len(evidence.without[row]) < step]
            rows = [*again, *new, *shuffled(others, rng)[: OTHERS * (step == 1) + ASTRAY * min(astray, 3)]]
            evidence = await self._add(evidence, partners, rows, controls, step)
        # A row that it may have fixed by luck would mislead the choice of lessons near a question.
        gains = evidence.gains
        covered = [row for row in evidence.fixed if gains[row] >= max(gains.values()) / 3]
        lesson = replace(evidence.lesson, rows=tuple(covered) or evidence.lesson.rows)
        return replace(evidence, lesson=lesson, kept=evidence.helps(LIKELY))

    async def review(self, evidence: Evidence) -> Evidence:
        """Takes a kept lesson out again: later ones may have made it needless, or luck have let it in."""
        lesson, known = evidence.lesson, self.record.rows.by_row
        behind = [row for row in lesson.rows if row in known]
        rows = [*evidence.broken[:1], *behind][:REVIEWED]
        scope = dict.fromkeys(behind, NEAR) | dict.fromkeys(self.record.matched(lesson), MATCHED)
        evidence = replace(evidence, scope=scope | dict(evidence.scope))
        rows += self._untried(evidence, behind)[:1]
        rest = [other for other in self.proven if other != lesson]
        with_it, without = await gather(self._control(rows, 0), self.run(rest, rows, self._sample(0)))
        evidence = evidence.extended(_scores(with_it), _scores(without))
        # A lesson from other data has no rows here to prove itself on, so only harm counts against it.
        kept = evidence.helps(HOPELESS) or (not behind and len(evidence.broken) - len(evidence.fixed) < HARM)
        return replace(evidence, reviews=evidence.reviews + 1, kept=kept)

    async def does_as_well(self, evidence: Evidence, wording: Lesson) -> bool:
        """Whether another wording still fixes at least half of the rows that the lesson fixed."""
        rows = evidence.fixed[:REPEATED]
        lessons = [wording if lesson == evidence.lesson else lesson for lesson in self.proven]
        outcomes = await self.run(lessons, rows, self._sample(0))
        mended = sum(outcome.score.value >= fmean(evidence.with_it[outcome.row]) for outcome in outcomes)
        return bool(rows) and mended >= (len(rows) / 2 if self.noisy else len(rows))

    def _untried(self, evidence: Evidence, like: Sequence[str]) -> list[str]:
        matched = [row for row, chance in evidence.scope.items() if chance == MATCHED]
        if matched:  # a failing row can show that it carries over, and a passing one that it is too broad
            untried = (row for row in matched if row not in evidence.with_it and row in self.record.scores)
            ranked = sorted(untried, key=lambda row: fmean(self.record.scores[row]))
            too_broad = any(row in matched for row in evidence.broken)
            return ranked[-2 * NEAREST :] if too_broad else list(dict.fromkeys(ranked[:1] + ranked[-1:]))
        return self.record.near(evidence.lesson.text, like, NEAREST, evidence.with_it)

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
