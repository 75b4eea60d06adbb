"""Operators' contexts over a scripted world, in which a parcel is sorted by the last rule for its colour."""

import asyncio
import random
import re
from dataclasses import replace

import numpy as np

from genomes.genome import Agent, Genome, WorkedExample
from genomes.trace import Outcome, Score, Step, Trace
from operators.admissibility import Rules
from operators.context import OperatorContext, Training
from operators.failures import TrainRecord
from operators.learner import Learner
from tests.support.parcels import BINS, DESCRIPTION
from tests.support.spaces import SPACE

SOLVER = Genome.build([Agent("Solver", DESCRIPTION)])


def rule(colour, answer=None):
    return f"{colour} means {answer or BINS[colour]}"


def teach(cases):
    return rule(cases[0].input.split()[-2], cases[0].output)


class LessonWorld:
    """`write` turns the rows that a request shows into a lesson. `flipped` rows have a wrong label."""

    def __init__(self, write=teach, team=SOLVER, *, flipped=(), rules=None, noise=0.0, seed=0, unite=True):
        colours = list(BINS) * 10
        rows = [
            WorkedExample(f"parcel {n} came in {c} paper", "west" if n in flipped else BINS[c], f"train-{n}")
            for n, c in enumerate(colours)
        ]
        self.write, self.noise, self.seed, self.rules = write, noise, seed, rules or Rules()
        self.space = replace(SPACE, examples=tuple(rows), labels=4, answers_repeat=True, noisy=noise > 0)
        self.train = TrainRecord(rows, by_answer=True, weights={})
        self.learner = Learner(team, self.rules, self.train, unite=unite)
        self.shown, self.runs, self.rounds = [], 0, 0
        self.delays = np.random.default_rng(0)

    @property
    def lessons(self):
        return {lesson.text for lesson in self.learner.lessons.proven}

    def learn(self, rounds=1):
        for _ in range(rounds):
            self.rounds += 1
            result = asyncio.run(self.learner.learn(self.context(self.learner.team), self.rounds))
        return result

    def context(self, parent, **changes):
        training = Training(self._ask, self._evaluate, 200, 1, {"coordinator": "", "executor": ""})
        rng, lessons = np.random.default_rng([self.seed, self.rounds]), self.learner.lessons
        context = OperatorContext(parent, parent, self.space, self.rules, rng, lessons, self.train, training)
        return replace(context, **changes)

    def answer(self, team, question):
        agent, colour = team.agents[-1], question.split()[-2]
        held = "\n".join([agent.prompt, *(lesson.text for lesson in agent.lessons)])
        return ["north", *re.findall(rf"(?:{colour}|paper) means (\w+)", held)][-1]

    async def _ask(self, messages, *, temperature=None, tag=""):
        await self._wait()
        numbers = dict.fromkeys(re.findall(r"parcel (\d+) came", messages[-1]["content"]))
        cases = [self.train.rows.by_row[f"train-{n}"] for n in numbers]
        self.shown += [case.row for case in cases]
        return f"<add>{self.write(cases)}</add>" if cases else None

    async def _evaluate(self, team, rows, sample):
        await self._wait()
        self.runs += len(rows)
        return [self._outcome(team, self.train.rows.by_row[row], sample) for row in rows]

    def _outcome(self, team, row, sample):
        luck = random.Random(f"{self.seed} {team.id} {row.row} {sample}")
        reply = self.answer(team, row.input)
        reply = luck.choice(list(BINS.values())) if luck.random() < self.noise else reply
        trace = Trace(reply, (Step(team.names[-1], row.input, reply),))
        return Outcome(row.row, row.input, row.output, trace, Score(float(reply == row.output), reply))

    async def _wait(self):
        for _ in range(self.delays.integers(10)):
            await asyncio.sleep(0)
