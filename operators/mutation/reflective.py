"""Reflective mutation: one round of learning lessons from failed train rows."""

import asyncio
from collections.abc import Awaitable, Sequence
from dataclasses import replace

import numpy as np

from genomes.genome import Genome, Lesson
from genomes.trace import Outcome
from operators.context import OperatorContext, Proposal
from operators.failures import GROUP
from operators.lessons import Evidence, identity, joined, with_lessons
from operators.mutation.lesson_tester import ENOUGH, HOPELESS, NEAREST, LessonTester
from operators.optimizers.lesson_writer import LessonWriter

LESSON_RUNS = 12  # what a lesson's test takes, on average
REVIEW_RUNS = 10
PROBE_SHARE = 0.45  # of a round, at most, goes to finding failures
MOST_REVIEWS = 3
PARTNERS = 2
SHORTER = 0.8


class LearningRound:
    """`context.parent` is the team that learns. Tests run side by side, and only `conclude` merges them."""

    def __init__(self, context: OperatorContext, generation: int) -> None:
        self._context, self._record, self._pool = context, context.train, context.lessons
        self._generation, self._proven = generation, context.lessons.proven
        node, self._seed = context.free[-1], int(context.rng.integers(2**32))
        self._name, self._prompt = context.parent.names[node], context.parent.agents[node].prompt
        self._writer = LessonWriter(context.brief(self._name, self._prompt), context.training.ask)
        self._tester = LessonTester(
            self._record, self._proven, self._run, context.space.noisy, f"g{generation}"
        )
        self._tested: list[Evidence] = []  # new lessons
        self._revised: list[Evidence] = []
        self._unusable: list[Proposal] = []

    async def run(self) -> None:
        """An error leaves what was settled before it to `conclude`."""
        training, record = self._context.training, self._record
        rows = self._rows_to_probe(int(PROBE_SHARE * training.allowance))
        probes = await self._run(self._proven, rows, f"g{self._generation}" * self._context.space.noisy)
        record.observe(probes)
        self._pool.observe(probes)
        left, each = training.allowance - len(rows), LESSON_RUNS + training.ask_cost
        groups = record.groups(max(1, int(left / each)), for_an_answer=1 + bool(record.shown))
        reviews = self._to_review(int((left - each * len(groups)) / (REVIEW_RUNS + training.ask_cost)))
        record.shown.update(row for rows in groups for row in rows)
        jobs: list[Awaitable[None]] = [*map(self._learn, groups), *map(self._review, reviews)]
        for error in await asyncio.gather(*jobs, return_exceptions=True):
            if error is not None:
                raise error

    def conclude(self, *, unite: bool) -> tuple[list[Evidence], list[Proposal]]:
        """The new lessons, and the replies that gave none. Without `unite`, only the best lesson is kept."""
        record, model, controls = self._record, self._record.model, self._tester.controls
        record.observe(controls[key] for key in sorted(controls))
        changed: dict[str, tuple[float, ...]] = {}
        unchanged: dict[str, tuple[float, ...]] = {}
        tested: dict[str, Evidence] = {}
        for evidence in sorted(self._tested, key=lambda e: (-e.gain(model), e.id, e.lesson.rows)):
            gains = evidence.gains(model)
            # Lessons from like failures often say the same, and the stronger one makes the other needless.
            adds = sum(gain for row, gain in gains.items() if row not in changed) >= ENOUGH
            kept = evidence.kept and adds and evidence.id not in tested and (unite or not changed)
            tested.setdefault(evidence.id, replace(evidence, kept=kept))
            moved = {*evidence.fixed(model), *evidence.broken(model)}
            changed |= {row: scores for row, scores in evidence.with_it.items() if kept and row in moved}
            unchanged = joined(unchanged, {row: s for row, s in evidence.with_it.items() if row not in moved})
        for evidence in (*tested.values(), *sorted(self._revised, key=lambda e: (e.id, e.lesson.rows))):
            self._pool.put(evidence)
        record.revise(changed, unchanged)
        return list(tested.values()), sorted(self._unusable, key=lambda one: (one.text, one.reason))

    def team(self, lessons: Sequence[Lesson]) -> Genome:
        return with_lessons(self._context.parent, lessons, self._context.free)

    def _rows_to_probe(self, most: int) -> list[str]:
        """Failures that may have been luck or been mended since, then rows that are new."""
        record, noisy = self._record, self._context.space.noisy
        doubtful = [
            r for r in record.failures() if r in record.stale or (noisy and len(record.scores[r]) == 1)
        ]
        # With few failures in hand, rows that passed only once are the place to look for more.
        passed = [
            row for row, scores in record.scores.items() if noisy and len(scores) == 1 and scores[0] >= 1
        ]
        wanted = int(most * GROUP / LESSON_RUNS / max(0.1, 1 - record.accuracy) * 2)
        rows = [*doubtful[: most // 2], *record.unseen()[: max(GROUP, wanted)], *passed[: most // 2]]
        return rows[: max(GROUP, most)]

    def _to_review(self, count: int) -> list[Evidence]:
        """The least sure first. Two that mend one row never go together, or each would seem needless."""
        chosen: list[Evidence] = []
        due = [e for e in self._pool.kept if e.reviews < MOST_REVIEWS]
        for evidence in sorted(due, key=lambda e: (e.reviews, e.gain(self._record.model))):
            if not any(set(evidence.lesson.rows) & set(other.lesson.rows) for other in chosen):
                chosen.append(evidence)
        return chosen[: max(0, count)]

    async def _learn(self, rows: list[str]) -> None:
        failures = [self._record.latest[row] for row in rows]
        texts = await self._writer.from_failures(self._prompt, self._proven, failures, rows[0])
        if not texts:
            self._reject("", "the optimizer's reply held no new lesson")
        lessons = [Lesson(text, tuple(rows)) for text in texts if self._admissible(Lesson(text))]
        looks = await asyncio.gather(*(self._tester.first_look(self._evidence(one)) for one in lessons))
        await asyncio.gather(*(self._settle(look, looks) for look in looks))

    async def _settle(self, evidence: Evidence, siblings: Sequence[Evidence]) -> None:
        """A lesson that mends nothing alone is tried with others for the same rows that did no harm."""
        model, partners = self._record.model, list[Evidence]()
        if all(look.gain(model) < HOPELESS for look in siblings) and evidence is siblings[-1]:
            earlier = [e for e in self._pool.evidence.values() if not e.kept and e.id != evidence.id]
            partners = [
                other
                for other in (*earlier, *siblings[:-1])
                if set(other.lesson.rows) & set(evidence.lesson.rows) and not other.broken(model)
            ][-PARTNERS:]
        lessons = [partner.lesson for partner in partners]
        if partners:
            evidence = await self._tester.first_look(self._evidence(evidence.lesson), lessons)
        rng = np.random.default_rng([self._seed, int(evidence.id, 16)])
        evidence = await self._tester.settle(evidence, lessons, rng)
        self._tested.append(evidence)
        if evidence.kept:  # without evidence of their own, they are the first to be reviewed
            joining = (replace(lesson, rows=evidence.lesson.rows) for lesson in lessons)
            self._revised += [replace(self._evidence(lesson), kept=True) for lesson in joining]

    async def _review(self, evidence: Evidence) -> None:
        """Tests whether it is still needed, and the first time also whether fewer words will do."""
        old = evidence.lesson
        if (
            evidence.reviews
            or evidence.operator == "reword"
            or evidence.gain(self._record.model) < 2 * ENOUGH
        ):
            self._revised.append(await self._tester.review(evidence))
            return
        text = await self._writer.shorter(old, evidence.id)
        new, evidence = Lesson(text or "", old.rows), replace(evidence, reviews=1)
        fits = (
            text and len(text) <= SHORTER * len(old.text) and text not in self._pool and self._admissible(new)
        )
        if fits and await self._tester.does_as_well(evidence, new):
            reworded = replace(evidence, lesson=new, operator="reword", generation=self._generation)
            self._revised += [replace(evidence, kept=False), reworded]
        else:
            self._revised.append(evidence)

    def _admissible(self, lesson: Lesson) -> bool:
        known = self._pool.evidence.get(identity(lesson.text))
        repeated = known is not None and (known.kept or len(known.with_it) > GROUP + 2 * NEAREST)
        reason = "repeats an earlier lesson" if repeated else None
        if reason := reason or self._context.rules.violation(
            self._context.parent, self.team([*self._proven, lesson])
        ):
            self._reject(lesson.text, reason)
        return not reason

    def _reject(self, text: str, reason: str) -> None:
        self._unusable.append(Proposal(None, (self._context.parent,), reason, self._name, text))

    def _evidence(self, lesson: Lesson) -> Evidence:
        return Evidence(lesson, "reflect", self._generation)

    async def _run(self, lessons: Sequence[Lesson], rows: Sequence[str], sample: str) -> list[Outcome]:
        return await self._context.training.evaluate(self.team(lessons), rows, sample) if rows else []
