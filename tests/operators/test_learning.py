"""Rounds of learning lessons, in a scripted world."""

import asyncio
from dataclasses import replace

import numpy as np
import pytest

from genomes.genome import Lesson
from landscape.points import Point
from operators.admissibility import Rules
from operators.lessons import held, with_lessons
from operators.mutation.fewshot import examples
from operators.mutation.retrieval import no_call, retrieve
from tests.support.lesson_world import SOLVER, LessonWorld, rule, teach

NEEDED = {rule(colour) for colour in ("green", "blue", "amber", "pink")}


def taught(*texts):
    return with_lessons(SOLVER, [Lesson(text) for text in texts], [0])


def test_lessons_from_parallel_asks_are_united():
    world, alone = LessonWorld(), LessonWorld(unite=False)
    world.learn(), alone.learn()
    assert len(world.lessons) >= 3 and len(alone.lessons) == 1
    world.learn(2)
    assert world.lessons == NEEDED == {lesson.text for lesson in held(world.learner.team)}


@pytest.mark.parametrize("seed", range(5))
def test_true_rules_are_found_through_noise(seed):
    world = LessonWorld(noise=0.15, seed=seed)
    world.learn(4)
    assert world.lessons >= NEEDED
    assert all(text.split()[-1] == rule(text.split()[0]).split()[-1] for text in world.lessons)


def test_lessons_that_change_nothing_are_dropped():
    world = LessonWorld(lambda cases: f"Take care, as note {cases[0].row} says")
    tested, _ = world.learn()
    assert tested and not world.lessons


def test_a_lesson_that_mends_its_rows_but_breaks_more_is_dropped():
    known = {rule("green"), rule("pink"), rule("amber")}
    world = LessonWorld(lambda cases: "All paper means east", taught(*sorted(known)))
    world.learn(4)
    assert world.lessons == known


def test_rules_that_work_only_together_are_both_kept():
    class Paired(LessonWorld):
        def answer(self, team, question):
            knows = {"blue is cold", "cold means east"} <= {lesson.text for lesson in held(team)}
            return "east" if knows and "blue" in question else "north"

    world = Paired(lambda cases: "blue is cold\ncold means east" if cases[0].output == "east" else "")
    world.learn(3)
    assert world.lessons == {"blue is cold", "cold means east"}


def test_a_given_lesson_stays_unless_it_does_harm():
    world = LessonWorld(lambda cases: "", taught("Never promise a refund", rule("red", "west")))
    world.learn(4)
    assert world.lessons == {"Never promise a refund"}


def test_a_forbidden_lesson_is_never_tested():
    world = LessonWorld(rules=Rules(forbidden=("blue",)))
    tested, unusable = world.learn()
    assert tested and not any("blue" in evidence.lesson.text for evidence in tested)
    assert any("forbidden" in proposal.reason for proposal in unusable)


def test_an_optimizer_that_gives_no_lessons_is_left_alone():
    world = LessonWorld(lambda cases: "")
    assert world.learner.useful_runs(1) > 0
    world.learn(2)
    assert world.learner.useful_runs(1) == 0


def test_nothing_is_asked_once_all_is_learnt():
    world = LessonWorld()
    world.learn(6)
    shown, runs = len(world.shown), world.runs
    world.learn()
    assert (len(world.shown), world.runs, world.learner.useful_runs(1)) == (shown, runs, 0)


def test_the_order_of_replies_changes_nothing():
    def pool(order):
        world = LessonWorld(noise=0.25)
        world.delays = np.random.default_rng(order)
        world.learn(3)
        return list(world.learner.lessons.evidence.items()), list(world.train.scores.items())

    assert pool(1) == pool(2) == pool(3)


@pytest.mark.parametrize("noise", [0, 0.02])
def test_suspect_labels_stay_out_of_lessons_and_examples(noise):
    world, flipped = LessonWorld(flipped=(6, 13), noise=noise), {"train-6", "train-13"}
    world.learn(6)
    assert world.train.suspects() == {"train-6": "north", "train-13": "south"} and world.lessons == NEEDED
    world.shown.clear()
    world.learn()
    assert not flipped & set(world.shown)
    parent = SOLVER.with_agent(0, replace(SOLVER.agents[0], examples=world.space.examples[6:7]))
    for seed in range(10):
        drafts = asyncio.run(examples(world.context(SOLVER, rng=np.random.default_rng(seed))))
        shown = {example.row for draft in drafts for example in draft.genome.agents[0].examples}
        assert shown and not shown & flipped
    assert SOLVER in [draft.genome for draft in asyncio.run(examples(world.context(parent)))]
    for operator in (retrieve, no_call):
        assert set(asyncio.run(operator(world.context(SOLVER)))[0].genome.agents[0].excluded) == flipped


def test_learning_moves_to_an_agent_that_is_as_good_for_far_less():
    world, cheap = LessonWorld(teach), SOLVER.with_agent(0, replace(SOLVER.agents[0], model="small"))
    world.learn(3)
    world.learner.move_on([SOLVER, cheap], [Point(0.9, 100, 1), Point(0.5, 10, 1)])
    assert world.learner.team.agents[0].model == ""
    world.learner.move_on([SOLVER, cheap], [Point(0.9, 100, 1), Point(0.9, 10, 1)])
    assert world.learner.team.agents[0].model == "small" and len(held(world.learner.team)) == len(NEEDED)
