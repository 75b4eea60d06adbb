"""Reflective mutation: one round of learning lessons from failed train rows."""

import asyncio
from collections.abc import Awaitable, Sequence
from dataclasses import replace

import numpy as np

from genomes.genome import Genome, Lesson
from genomes.trace import Outcome
from operators.context import OperatorContext, Proposal
from operators.failures import GROUP
from operators.lessons import Evidence, LessonPool, identity, with_lessons
from operators.mutation.lesson_tester import LIKELY, LessonTester
from operators.optimizers.lesson_writer import LessonWriter

REFLECT, REWORD = "reflect", "reword"
TWICE = 12  # rows that the first round runs twice, to see how often a failure is mere luck
LESSON_RUNS, REVIEW_RUNS, REWORD_RUNS = 7, 8, 3  # what each takes, on average
PROBE_SHARE = 0.45  # of a round, at most, goes to finding failures
MOST_REVIEWS, SETTLED = 3, 0.95
MOST_TESTS = 2
FIRST_ASKS = 3
PARTNERS = 2
TOUCHED = 12
WORDY, SHORTER = 40, 0.8  # characters, and the share of them that a rewording has to get under


def due_for_review(pool: LessonPool) -> list[Evidence]:
    return [e for e in pool.kept if e.reviews < (1 if e.belief > SETTLED else MOST_REVIEWS)]


class LearningRound:
    """`context.parent` is the team that learns. Tests run side by side, and only `conclude` merges them."""

    def __init__(self, context: OperatorContext, generation: int) -> None:
        self._context, self._record, self._pool = context, context.train, context.lessons
        self._generation, self._proven = generation, context.lessons.proven
        node, self._seed = context.free[-1], int(context.rng.integers(2**32))
        self._name, self._prompt = context.parent.names[node], context.parent.agents[node].prompt
        self._writer = LessonWriter(
            context.brief(self._name, self._prompt), context.training.ask, bool(context.space.labels)
        )
        self._tester = LessonTester(
            self._record, self._proven, self._run, context.space.noisy, f"g{generation}"
        )
        self._tested: list[Evidence] = []  # new lessons
        self._partners: dict[str, list[Lesson]] = {}  # of a new lesson, which was tested together with them
        self._revised: list[Evidence] = []
        self._unusable: list[Proposal] = []

    async def run(self) -> None:
        """An error leaves what was settled before it to `conclude`."""
        training, record = self._context.training, self._record
        wordy = [e for e in self._pool.kept if e.fixed and not e.reworded and len(e.lesson.text) > WORDY]
        left = training.allowance - REWORD_RUNS * len(wordy)
        rows = self._rows_to_probe(int(PROBE_SHARE * left))
        noisy, sample = self._context.space.noisy, f"g{self._generation}"
        twice = rows[: min(TWICE, len(rows) // 4)] if noisy and not record.scores else []
        first, second = await asyncio.gather(
            self._run(self._proven, rows, sample * noisy), self._run(self._proven, twice, f"{sample} again")
        )
        probes = first + second
        record.observe(probes)
        self._pool.observe(probes)
        left, each = left - len(probes), LESSON_RUNS + training.ask_cost
        groups = record.groups(max(1, int(left / each)))
        reviews = self._to_review(int((left - each * len(groups)) / REVIEW_RUNS), wordy)
        record.shown.update(row for rows in groups for row in rows)
        rewordings = (self._reword(self._pool.evidence[evidence.id]) for evidence in wordy)
        await _all_of(self._learn(groups), *rewordings, *map(self._review, reviews))

    def conclude(self, *, unite: bool) -> tuple[list[Evidence], list[Proposal]]:
        """The new lessons, and the replies that gave none. Without `unite`, only the best lesson is kept."""
        record, controls = self._record, self._tester.controls
        record.observe(controls[key] for key in sorted(controls))
        tested = sorted(self._tested, key=lambda e: (-e.gain, e.id))
        earlier = (e for e in self._pool.evidence.values() if e.operator == REFLECT)
        record.model = record.model.calibrated([e.finding for e in (*earlier, *tested)])
        tested = _without_redundant(tested, record.model.log_odds, len(tested) if unite else 1)
        kept = [evidence for evidence in tested if evidence.kept]
        # Partners have no evidence of their own, so they are the first to be reviewed.
        partners = [replace(self._evidence(one), kept=True) for e in kept for one in self._partners[e.id]]
        for evidence in (*tested, *partners, *sorted(self._revised, key=lambda e: e.id)):
            self._pool.put(evidence)
        record.revise(kept, [row for e in kept for row in self._may_mend(e) if row not in e.with_it])
        return tested, sorted(self._unusable, key=lambda one: (one.text, one.reason))

    def team(self, lessons: Sequence[Lesson]) -> Genome:
        return with_lessons(self._context.parent, lessons, self._context.free)

    def _rows_to_probe(self, most: int) -> list[str]:
        """Failures that a lesson has probably mended, rows that are new, and then second looks."""
        record = self._record
        failures = record.failures()
        outdated = record.stale | {row for row in record.dated if record.shown[row] > 1}
        rows = [*(row for row in failures if row in outdated), *record.unseen()]
        if self._context.space.noisy and len(failures) < most:
            rows += [row for row, scores in record.scores.items() if len(scores) == 1 and row not in rows]
        return rows[: max(GROUP, most)]

    def _may_mend(self, evidence: Evidence) -> list[str]:
        lesson = evidence.lesson
        return self._record.matched(lesson) or self._record.near(lesson.text, lesson.rows, TOUCHED, ())

    def _to_review(self, count: int, busy: Sequence[Evidence]) -> list[Evidence]:
        """The least sure first. Two that mend one row never go together, or each would seem needless."""
        chosen: list[Evidence] = []
        due = [e for e in due_for_review(self._pool) if e.id not in {b.id for b in busy}]
        for evidence in sorted(due, key=lambda e: e.belief):
            if not any(set(evidence.lesson.rows) & set(other.lesson.rows) for other in chosen):
                chosen.append(evidence)
        return chosen[: max(0, count)]

    async def _learn(self, groups: list[list[str]]) -> None:
        # An optimizer model that has yet to write a lesson is not sent the whole round at once.
        first = FIRST_ASKS if not any(e.with_it for e in self._pool.evidence.values()) else len(groups)
        written = await asyncio.gather(*map(self._write, groups[:first]))
        written += await asyncio.gather(*map(self._write, groups[first:] if any(written) else ()))
        seen: set[str] = set()
        tests = []
        for rows, texts in zip(groups, written, strict=False):
            if not texts:
                self._reject("", "the optimizer's reply held no new lesson")
            new = [Lesson(text, tuple(rows)) for text in texts if identity(text) not in seen]
            seen.update(map(identity, texts))
            tests.append(self._test([lesson for lesson in new if self._admissible(lesson)]))
        await _all_of(*tests)

    async def _write(self, rows: list[str]) -> list[str]:
        failures = [self._record.latest[row] for row in rows]
        return await self._writer.from_failures(self._prompt, self._proven, failures, rows[0])

    async def _test(self, lessons: list[Lesson]) -> None:
        looks = await asyncio.gather(
            *(self._tester.first_look(self._evidence_so_far(one)) for one in lessons)
        )
        await asyncio.gather(*(self._settle(look, looks) for look in looks))

    async def _settle(self, evidence: Evidence, siblings: Sequence[Evidence]) -> None:
        """A lesson that mends nothing alone is tried with others for the same rows that did nothing."""
        partners: list[Lesson] = []
        if evidence is siblings[-1] and not any(look.fixed for look in siblings):
            partners = [other.lesson for other in self._idle(evidence, siblings[:-1])][:PARTNERS]
        if partners:
            evidence = await self._tester.first_look(self._evidence(evidence.lesson), partners)
        rng = np.random.default_rng([self._seed, int(evidence.id, 16)])
        evidence = await self._tester.settle(evidence, partners, rng)
        self._tested.append(evidence)
        self._partners[evidence.id] = [replace(lesson, rows=evidence.lesson.rows) for lesson in partners]

    def _idle(self, evidence: Evidence, siblings: Sequence[Evidence]) -> list[Evidence]:
        """Dropped lessons for the same rows that changed none of them, the latest first."""
        earlier = [e for e in self._pool.evidence.values() if not e.kept and e.id != evidence.id]
        return [
            other
            for other in (*siblings, *reversed(earlier))
            if set(other.lesson.rows) & set(evidence.lesson.rows) and not (other.broken or other.fixed)
        ]

    async def _review(self, evidence: Evidence) -> None:
        self._revised.append(await self._tester.review(evidence))

    async def _reword(self, evidence: Evidence) -> None:
        """Every later call pays for a lesson's words."""
        old, evidence = evidence.lesson, replace(evidence, reworded=True)
        text = await self._writer.shorter(old, evidence.id) or old.text
        new = Lesson(text, old.rows)
        fits = len(text) <= SHORTER * len(old.text) and text not in self._pool
        if fits and not self._violation(new) and await self._tester.does_as_well(evidence, new):
            self._revised.append(
                replace(
                    evidence, lesson=new, origin=evidence.id, operator=REWORD, generation=self._generation
                )
            )
            evidence = replace(evidence, kept=False)
        self._revised.append(evidence)

    def _admissible(self, lesson: Lesson) -> bool:
        """A lesson that was dropped gets a second test if it is proposed again."""
        known = self._pool.evidence.get(identity(lesson.text))
        repeated = known and (known.kept or known.reworded or known.tests >= MOST_TESTS)
        if reason := "repeats an earlier lesson" if repeated else self._violation(lesson):
            self._reject(lesson.text, reason)
        return not reason

    def _violation(self, lesson: Lesson) -> str | None:
        return self._context.rules.violation(self._context.parent, self.team([*self._proven, lesson]))

    def _reject(self, text: str, reason: str) -> None:
        self._unusable.append(Proposal(None, (self._context.parent,), reason, self._name, text))

    def _evidence(self, lesson: Lesson) -> Evidence:
        return Evidence(
            lesson, REFLECT, self._generation, model=self._record.model, weights=self._record.weights
        )

    def _evidence_so_far(self, lesson: Lesson) -> Evidence:
        known = self._pool.evidence.get(identity(lesson.text))
        return replace(known, lesson=lesson, tests=known.tests + 1) if known else self._evidence(lesson)

    async def _run(self, lessons: Sequence[Lesson], rows: Sequence[str], sample: str) -> list[Outcome]:
        return await self._context.training.evaluate(self.team(lessons), rows, sample) if rows else []


def _without_redundant(ranked: Sequence[Evidence], log_odds: float, most: int) -> list[Evidence]:
    """Lessons from like failures often say the same, and the stronger one makes the other needless."""
    judged: list[Evidence] = []
    covered: set[str] = set()
    for evidence in (replace(e, model=replace(e.model, log_odds=log_odds)) for e in ranked):
        gains, closest = evidence.gains, max(evidence.scope.values())
        adds = sum(gain for row, gain in gains.items() if row not in covered) > sum(gains.values()) / 3
        kept = evidence.kept and evidence.helps(LIKELY) and adds and sum(e.kept for e in judged) < most
        covered.update(row for row in evidence.fixed if kept and evidence.scope.get(row) == closest)
        judged.append(replace(evidence, kept=kept))
    return judged


async def _all_of(*jobs: Awaitable[None]) -> None:
    """The first error is raised only once the other jobs, which are being paid for, have ended."""
    for error in await asyncio.gather(*jobs, return_exceptions=True):
        if error is not None:
            raise error
