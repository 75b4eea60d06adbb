"""The ablations and a researcher's own operators, through whole searches."""

from dataclasses import replace

import pytest

import evo_mas
from experiments.simulator.service import Simulator
from experiments.simulator.task import write_task
from tests.support.studies import WORLD, service, write_study

SPLIT = {"train": 6, "dev": 4, "audit": 4}


def search(folder, **settings):
    task = write_task(WORLD, folder, split=SPLIT, search={"generations": 4, "max_agents": 3})
    task["search"] |= settings
    return evo_mas.run(task, folder / "run", transport=Simulator(WORLD, fresh=False), report=False)


def steps(run):
    return {step for proposal in run.proposals for step in proposal.operator.split("+")}


def rates(run):
    return {tuple(v for name, v in g.control.items() if name.endswith("_rate")) for g in run.generations}


def shape(team):
    return len(team.agents), len(team.edges), team.depth


@pytest.fixture(scope="module")
def full(tmp_path_factory):
    return search(tmp_path_factory.mktemp("full"), protocol="paper")


def test_without_control_the_rates_stand_still(tmp_path, full):
    run = search(tmp_path, protocol="paper", without=["control"])
    assert len(rates(run)) == 1 < len(rates(full))
    assert not any(generation.injection for generation in run.generations)


@pytest.mark.parametrize("protocol", ["paper", "efficient"])
def test_without_crossover_no_child_has_two_parents(tmp_path, full, protocol):
    run = search(tmp_path, protocol=protocol, without=["crossover"])
    assert "crossover" in steps(full) - steps(run)
    assert max(len(team.parents) for team in run.teams.values()) == 1


@pytest.mark.parametrize("protocol", ["paper", "efficient"])
def test_without_mutation_children_only_recombine(tmp_path, full, protocol):
    recombining = {"sample", "breed", "crossover", "inherit_examples", "cascade", "injection"}
    assert steps(search(tmp_path, protocol=protocol, without=["mutation"])) <= recombining
    assert steps(full) - recombining


@pytest.mark.parametrize("protocol", ["paper", "efficient"])
def test_a_staged_search_changes_prompts_first_and_graphs_second(tmp_path, protocol):
    run = search(tmp_path, protocol=protocol, staged=True, generations=6)
    bred = [p for p in run.proposals if p.child and p.operator != "sample"]
    reshaped = [p for p in bred if shape(run.teams[p.child].team) != shape(run.teams[p.parent].team)]
    assert reshaped and bred[0].index < reshaped[0].index and reshaped[0].generation >= 3
    later = [p for p in bred if p.index >= reshaped[0].index]
    assert not any(p.text or {"role", "examples"} & set(p.operator.split("+")) for p in later)


def sprawl(genome, space, rng):
    chain = [space.agent(space.role_at(rng.random())) for _ in range(space.max_agents + 3)]
    return evo_mas.Genome.build([*chain, genome.agents[-1]], [(n, n + 1) for n in range(len(chain))])


def borrow(recipient, donor, space, rng):
    prompt = f"{donor.agents[0].prompt} Take {rng.integers(1000)} breaths."
    return recipient.with_agent(0, replace(recipient.agents[0], prompt=prompt))


def circle(genome, space, rng):
    return evo_mas.Genome.build([genome.agents[0]] * 2, [(0, 1), (1, 0)])


def test_own_operators_are_repaired_charged_and_counted(tmp_path):
    run = search(tmp_path, protocol="paper", mutations=[sprawl, circle], crossovers=[borrow])
    own = {
        f.__name__: [p for p in run.proposals if f.__name__ in p.operator] for f in (sprawl, borrow, circle)
    }
    sprawled = [run.teams[p.child].team for p in own["sprawl"] if p.child]
    assert sprawled and all(len(team.agents) == 3 for team in sprawled)
    assert any(p.tokens and len(run.teams[p.child].parents) == 2 for p in own["borrow"] if p.child)
    assert own["circle"] and all(p.decision == "rejected" and "cycle" in p.reason for p in own["circle"])


def test_a_study_names_an_operator_beside_its_own_file(tmp_path):
    (tmp_path / "mine.py").write_text(
        "def rally(genome, space, rng):\n    return genome.with_coordinator(f'Team {rng.integers(99)}.')\n"
    )
    own = {"mutations": ["mine.py:rally"], "generations": 3, "protocol": "paper", "max_agents": 1}
    with service() as server:
        file = write_study(tmp_path, server.url, searches={"mine": {"search": own}})
        found = evo_mas.study(file, workers=1, plots=False)
    assert "own: rally" in steps(evo_mas.open_run(found.folder / "cells/tickets/mine/seed-0"))


def test_the_manuals_operators_run(tmp_path, pytestconfig):
    section = (pytestconfig.rootpath / "docs/studies.md").read_text().split("## Your own operators")[1]
    (code := tmp_path / "mine.py").write_text(section.split("```python")[1].split("```")[0])
    own = {"mutations": [f"{code}:add_sceptic"], "crossovers": [f"{code}:borrow_decider"]}
    run = search(tmp_path, protocol="paper", **own)
    assert {"own: add_sceptic", "own: borrow_decider"} <= {team.operator for team in run.teams.values()}
