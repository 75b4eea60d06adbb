import asyncio
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from genomes.genome import Agent, Genome, GenomeError
from genomes.roles import STYLES
from landscape.control import Rates
from operators.breeding import breed
from operators.crossover import anchors, exchange_agent, structural_crossover
from operators.mutation.fewshot import MOST_EXAMPLES, inherit_examples, mutate_examples
from operators.mutation.role import mutate_model
from operators.mutation.topology import (
    EDITS,
    add_edge,
    mutate_topology,
    radical_mutation,
    remove_edge,
    remove_node,
)
from operators.repair import repair, repaired
from operators.sampling import latin_hypercube, pattern_edges
from tests.support.spaces import POOL, SPACE, assert_valid, cases, chain

CASES = 120
MUTATIONS = [*EDITS.values(), radical_mutation, mutate_examples, mutate_model]
CROSSOVERS = [structural_crossover, exchange_agent, inherit_examples]
ALWAYS = Rates(crossover=1, topology=1, role=1, radical=0.3)


async def no_reply(messages, **_):
    return None


def bred(count=40, **switches):
    async def brood():
        return [
            (space, ours, *await breed((ours, theirs), ALWAYS, space, rng, no_reply, **switches))
            for space, ours, theirs, rng in cases(count)
        ]

    return asyncio.run(brood())


@pytest.mark.parametrize("operator", MUTATIONS + CROSSOVERS)
def test_every_operator_gives_a_valid_team_under_the_recipients_coordinator(operator):
    changed = 0
    for space, ours, theirs, rng in cases(CASES):
        child = operator(*(ours, theirs)[: 1 + (operator in CROSSOVERS)], space, rng)
        assert_valid(child, space)
        assert child.coordinator == ours.coordinator
        changed += child != ours
    assert changed > CASES / 8


def test_crossover_moves_agents_whole():
    mixed = 0
    for space, ours, theirs, rng in cases(2 * CASES):
        for operator in (structural_crossover, exchange_agent):
            child = operator(ours, theirs, space, rng)
            assert not Counter(child.agents) - Counter(ours.agents + theirs.agents)
            mixed += {agent.prompt.split()[3] for agent in child.agents if agent.prompt} == {"ours", "theirs"}
    assert mixed > CASES


def test_a_donor_without_a_prompt_gets_its_roles_template():
    donor = Genome.build([Agent("Critic")], (), "All that the donor knew.")
    child = exchange_agent(chain("Critic", "Decider"), donor, SPACE, np.random.default_rng(0))
    assert child.agents[0].prompt.startswith("Route a ticket.\nYou are the Critic. Check the reasoning")


def test_anchors_match_by_role_or_else_by_degree():
    rng = np.random.default_rng(0)
    ours, theirs = chain("a", "Critic", "b"), chain("Critic", "c")
    assert {anchors(ours, theirs, rng) for _ in range(20)} == {(1, 0)}
    # The two inner agents of a chain of four have two edges each, the outer ones one.
    found = {anchors(chain(*"abcd"), chain(*"wxyz"), rng) for _ in range(40)}
    assert found == {(1, 1), (1, 2), (2, 1), (2, 2)}


def test_each_edit_does_what_it_is_called():
    for space, team, _, rng in cases(CASES):
        agents, edges = Counter(team.agents), len(team.edges)
        child, name = mutate_topology(team, space, rng)
        if child == team:
            assert space.max_agents == 1 or (space.max_depth, len(team.agents)) == (1, 1)
        elif name == "add_node":
            assert (Counter(child.agents) - agents).total() == 1 and Counter(child.agents) > agents
        elif name == "remove_node":
            assert Counter(child.agents) < agents
        else:
            assert Counter(child.agents) == agents
            assert len(child.edges) - edges in ((1,) if name == "add_edge" else (-1, 0))


def test_edits_of_a_chain():
    rng, team = np.random.default_rng(0), chain("a", "b", "c")
    triangle = add_edge(team, SPACE, rng)
    assert triangle.edges == ((0, 1), (0, 2), (1, 2))
    assert add_edge(triangle, SPACE, rng) == triangle  # any other edge would close a cycle
    assert remove_edge(team, SPACE, rng).edges == ((0, 2), (1, 2))
    assert {remove_node(team, SPACE, rng) for _ in range(20)} == {chain("a", "c"), chain("b", "c")}


def test_growth_weighs_the_edits_that_add():
    rng, team = np.random.default_rng(0), chain("a", "b", "c")
    for growth in (0.05, 0.95):
        names = [mutate_topology(team, SPACE, rng, growth)[1] for _ in range(100)]
        assert sum(name.startswith("add") for name in names) / 100 == pytest.approx(growth, abs=0.08)


def test_repair_makes_any_graph_valid_and_leaves_a_valid_one_alone():
    for space, ours, theirs, rng in cases(2 * CASES):
        assert repaired(ours, space) == ours
        agents = [*ours.agents, *theirs.agents]
        edges = rng.integers(-1, len(agents) + 1, (rng.integers(25), 2)).tolist()
        assert_valid(repair(agents, edges, int(rng.integers(len(agents))), "", space), space)
    with pytest.raises(GenomeError, match="decision node 3"):
        repair(chain("a", "b").agents, [], 3, "", SPACE)


def test_repair_drops_the_edge_that_closes_a_cycle_and_links_the_unread():
    team = repair(chain("a", "b", "c").agents, [(0, 1), (1, 0), (2, 0)], 2, "", SPACE)
    assert team == chain("a", "b", "c")


@pytest.mark.parametrize(
    ("pattern", "edges"),
    [
        ("chain", [(0, 1), (1, 2), (2, 3), (3, 4)]),
        ("tree", [(0, 3), (1, 3), (2, 4), (3, 4)]),
        ("star", [(0, 4), (1, 4), (2, 4), (3, 4)]),
        ("layered", [(0, 2), (0, 3), (1, 2), (1, 3), (2, 4), (3, 4)]),
    ],
)
def test_patterns(pattern, edges):
    assert pattern_edges(pattern, 5, 0.0, np.random.default_rng(0)) == edges


def test_the_first_teams_are_valid_and_cover_sizes_and_styles_evenly():
    for space, _, _, rng in cases(30):
        for team in latin_hypercube(8, space, rng):
            assert_valid(team, space)
    teams = latin_hypercube(24, SPACE, np.random.default_rng(0))
    assert Counter(len(team.agents) for team in teams) == dict.fromkeys(range(1, 7), 4)
    assert [sum(team.agents[0].prompt.endswith(style) for team in teams) for style in STYLES[1:]] == [6, 6, 6]
    assert teams == latin_hypercube(24, SPACE, np.random.default_rng(0))


def test_examples_come_from_the_pool_once_each_and_their_number_moves_both_ways():
    rng, team, counts = np.random.default_rng(0), chain("Planner", "Solver"), [0]
    for _ in range(300):
        team = mutate_examples(team, SPACE, rng)
        helper, solver = team.agents
        assert not helper.examples and set(solver.examples) <= set(POOL)
        assert len(set(solver.examples)) == len(solver.examples)
        counts.append(len(solver.examples))
    assert max(counts) <= MOST_EXAMPLES and set(np.sign(np.diff(counts))) == {-1, 0, 1}


def test_examples_stop_at_their_limit_and_voters_stay_twins():
    voter, rng = Agent("Solver", "Solve.", POOL[: MOST_EXAMPLES - 1]), np.random.default_rng(0)
    team = Genome.build([voter, voter, voter, Agent("Vote", vote=True)], [(0, 3), (1, 3), (2, 3)])
    children = [mutate_examples(team, SPACE, rng) for _ in range(30)]
    assert all(len(set(child.agents)) == 2 for child in children)
    assert max(len(child.agents[0].examples) for child in children) == MOST_EXAMPLES


def test_inherited_examples_come_from_both_parents():
    ours, theirs = (Genome.build([Agent("Solver", "Solve.", part)]) for part in (POOL[:2], POOL[2:8]))
    rng = np.random.default_rng(0)
    drawn = [inherit_examples(ours, theirs, SPACE, rng).agents[0].examples for _ in range(60)]
    assert {len(examples) for examples in drawn} == {2, 3, 4, 5, 6}
    assert {example for examples in drawn for example in examples} == set(POOL[:8])


def test_moving_back_to_the_default_model_gives_the_same_team():
    space, rng, team = replace(SPACE, models=("large", "small")), np.random.default_rng(0), chain("Solver")
    moved = mutate_model(team, space, rng)
    assert moved.agents[0].model == "small" and mutate_model(moved, space, rng).id == team.id


def test_breeding_gives_valid_new_teams_and_depends_only_on_its_seed():
    brood = bred()
    for space, parent, child, applied in brood:
        assert_valid(child, space)
        assert child != parent and applied
    assert brood == bred()


@pytest.mark.parametrize(
    ("switch", "operators"),
    [
        ("crossover", {*EDITS, "radical", "role", "examples", "model"}),
        ("mutation", {"crossover", "inherit_examples"}),
        ("prompts", {"crossover", *EDITS, "radical"}),
        ("topology", {"crossover", "inherit_examples", "role", "examples", "model"}),
    ],
)
def test_an_ablation_leaves_exactly_the_other_operators(switch, operators):
    brood = bred(120, **{switch: False})
    assert {name for *_, applied in brood for name in applied} == operators
    if switch == "topology":
        assert all(child.complexity == parent.complexity for _, parent, child, _ in brood)
