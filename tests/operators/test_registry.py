"""Every operator of the default search, on the teams that the operators themselves lead to."""

import asyncio
from collections import Counter
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from genomes.genome import Agent, Genome
from landscape.points import Point
from operators.admissibility import Rules
from operators.cascade import cascade
from operators.genes import Findings, design
from operators.inheritance import inherit
from operators.lessons import held
from operators.optimizers.pe2 import PE2
from operators.registry import built_in
from operators.space import pick
from operators.styles import REVIEW
from tests.support.lesson_world import SOLVER, LessonWorld
from tests.support.spaces import assert_valid

OWN = "You work for Acme Freight, whose depot customs you honour at all times."
OPERATORS = {operator.name: operator for operator in built_in(PE2())}
STEPS = 300


@cache
def walk():
    """(operator, parent, child) for children that the search would score, from a user's own prompt."""
    start = Genome.build([Agent("Solver", OWN, constrained=True)])
    world, rng = LessonWorld(team=start, rules=Rules(starting=(OWN,))), np.random.default_rng(0)
    world.learn()
    genes = {"models": ("large", "small"), "tools": ("look",), "can_constrain": True, "can_condition": True}
    space, teams, found = replace(world.space, noisy=True, **genes), [start], []
    operators = [one for one in OPERATORS.values() if one.name not in ("rewrite", "shorten")]
    for step in range(STEPS):
        operator, parent = operators[step % len(operators)], pick([t for t in teams if t.callers], rng)
        others = [team for team in teams if len(team.agents) == 1][-12:]
        points = [Point(rng.uniform(0.7, 0.9), rng.uniform(1, 500) * len(t.callers), 1) for t in others]
        failure = pick(("regression", "split", "deficiency", "diversity_loss", "stagnation"), rng)
        context = world.context(
            parent, mate=pick(teams, rng), space=space, rng=rng, teams=others, points=points, failure=failure
        )
        for proposal in asyncio.run(operator.propose(context)) if operator.suits(parent) else ():
            source, child = (*proposal.parents, start)[0], proposal.genome
            child = inherit(child, context) if child and operator.inherits else child
            if child and child != source and space.allows(child) and not world.rules.violation(source, child):
                found.append((operator.name, source, child))
                teams += [child] * (child not in teams)
    return space, world, found


def faults(is_fault):
    return Counter(name for name, parent, child in walk()[2] if is_fault(child) and not is_fault(parent))


def test_every_operator_gives_valid_teams():
    space, _, found = walk()
    assert {name for name, _, _ in found} >= OPERATORS.keys() - {"rewrite", "shorten", "injection"}
    for _, _, child in found:
        assert_valid(child, space)
        assert all(np.isfinite(list(design(child, Findings({}, {}), 0.4).genes.values())))


def test_no_agent_is_told_to_check_an_answer_that_it_cannot_see():
    def is_blind(team, node):
        condition = team.agents[node].condition
        return not team.predecessors[node] or (condition and not condition.reads)

    assert not faults(lambda t: any(REVIEW in t.agents[n].prompt and is_blind(t, n) for n in t.callers))


def test_the_users_prompt_is_never_lost():
    assert not faults(lambda team: team.callers and not any(OWN in agent.prompt for agent in team.agents))


def test_an_agent_that_makes_no_call_stays_bare_and_reads_nobody():
    def is_odd(team, node):
        agent = team.agents[node]
        return agent.no_call and (agent.prompt or agent.lessons or team.predecessors[node])

    assert not faults(lambda team: any(is_odd(team, node) for node in team.workers))


def test_children_inherit_the_proven_lessons():
    _, world, found = walk()
    children = [child for name, _, child in found if OPERATORS[name].inherits and child.callers]
    assert world.lessons and all({one.text for one in held(child)} == world.lessons for child in children)


def test_a_frozen_agent_inherits_nothing():
    world = LessonWorld()
    world.learn()
    team = Genome.build([Agent("Guard", "Screen it."), *SOLVER.agents], [(0, 1)])
    child = inherit(team, world.context(team, rules=Rules(frozen=("Guard",))))
    assert [bool(agent.lessons) for agent in child.agents] == [False, True]


@pytest.mark.parametrize(("accuracy", "cost", "offered"), [(0.8, 0, True), (0.2, 0, False), (0.8, 99, False)])
def test_a_cascade_puts_an_able_cheap_agent_unchanged_before_a_dear_one(accuracy, cost, offered):
    cheap = Genome.build([Agent("Nearest rows", retrieve=3, no_call=True)])
    points = [Point(0.9, 100, 1), Point(accuracy, cost, 1)]
    proposals = asyncio.run(cascade(LessonWorld().context(SOLVER, teams=[SOLVER, cheap], points=points)))
    assert bool(proposals) == offered
    for first, last in (proposal.genome.agents for proposal in proposals):
        assert (first, replace(last, condition=None)) == (*cheap.agents, *SOLVER.agents)
        assert not last.condition.reads
