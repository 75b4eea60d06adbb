import asyncio
import re
from dataclasses import replace

import numpy as np
import pytest

from genomes.roles import Role
from operators.mutation.role import fits_role, mutate_role
from tests.support.spaces import SPACE, assert_valid, cases, chain

CRITIC = Role("Critic", "You are the Critic. Check it all.", duty="check")
GOOD = "You are the Critic. Verify the queue against the ticket."


def mutated(team, replies, role=CRITIC):
    tags = []

    async def ask(messages, *, tag):
        tags.append(tag)
        return replies[len(tags) - 1]

    child = asyncio.run(mutate_role(team, replace(SPACE, roles=(role,)), np.random.default_rng(0), ask))
    assert len(set(tags)) == len(replies)  # a retry must not get the stored reply back
    return child


def test_one_helper_gets_a_new_role_with_a_prompt_to_match():
    async def ask(messages, **_):
        opening = re.search(r'Begin with "(.*?)"', messages[0]["content"])[1]
        return f"<prompt>{opening} Fresh: check each step, and enforce the rules.</prompt>"

    async def check():
        for space, team, _, rng in cases(60):
            child = await mutate_role(team, space, rng, ask)
            assert_valid(child, space)
            (new,) = [agent for agent in child.agents if agent not in team.agents]
            assert f"You are the {new.role}. Fresh" in new.prompt
            assert child.complexity == team.complexity and child.agents[-1].role == team.agents[-1].role
            assert len(team.agents) == 1 or child.agents[-1] == team.agents[-1]

    asyncio.run(check())


@pytest.mark.parametrize(
    ("replies", "prompt"),
    [
        ([f"<prompt>Sure! {GOOD}</prompt>"], GOOD),
        ([f"<prompt>{GOOD} And then it was cut", f"<prompt>{GOOD}</prompt>"], GOOD),
        ([None, "<prompt>Bananas are yellow.</prompt>"], CRITIC.prompt),
    ],
)
def test_a_bad_reply_is_retried_and_then_the_template_stands_in(replies, prompt):
    helper = mutated(chain("Planner", "Decider"), replies).agents[0]
    assert (helper.role, helper.prompt) == ("Critic", f"Route a ticket.\n{prompt}")


def test_a_role_without_a_template_gets_a_minimal_prompt():
    child = mutated(chain("Planner", "Decider"), [None, None], Role("Linguist", ""))
    assert "You are the Linguist. " in child.agents[0].prompt


def test_a_lone_agent_keeps_its_prompt_when_no_rewrite_is_usable():
    assert mutated(chain("Solver"), [None, "junk"]) == chain("Solver")


@pytest.mark.parametrize(
    "prompt",
    [
        "Verify the queue.",
        "Verify the queue. " * 10 + "You are the Critic.",
        "You are the Critic. Be nice.",
        "You are the Critic. Verify what agent 2 says.",
        GOOD + " More." * 600,
    ],
    ids=["no role", "role too late", "no check", "names a node", "too long"],
)
def test_prompts_that_do_not_fit(prompt):
    assert fits_role(GOOD, CRITIC) and not fits_role(prompt, CRITIC)
