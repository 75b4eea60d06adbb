"""Whole searches against the simulated service."""

import re
import zlib
from statistics import fmean

import pytest

import evo_mas
from experiments.simulator.service import Simulator
from experiments.simulator.task import write_task
from experiments.simulator.truth import true_accuracy
from experiments.simulator.worlds import LARGE, SMALL, TUNING
from tests.support.endpoint import completion

SMALL_SPLIT = {"train": 20, "dev": 12, "audit": 12}


def search(folder, kind="knowledge", transport=None, seed=0, **options):
    task = write_task(TUNING[kind], folder, seed=seed, **options)
    return evo_mas.run(
        task, folder / "run", transport=transport or Simulator(TUNING[kind], seed), report=False
    )


def true_gain(run, kind):
    """Of the front's most accurate team: within the tolerance, a cheaper one may be selected."""
    best, baseline = max(run.front, key=lambda team: team.accuracy), run.teams[run.record.baseline]
    return true_accuracy(TUNING[kind], best.team) - true_accuracy(TUNING[kind], baseline.team)


@pytest.mark.parametrize("kind", ["knowledge", "topology"])
def test_a_modest_budget_buys_a_true_gain_and_a_complete_front(tmp_path, kind):
    runs = [search(tmp_path / str(seed), kind, seed=seed, budget={"tokens": 400_000}) for seed in range(3)]
    assert fmean(true_gain(run, kind) for run in runs) > 0.05
    for run in runs:
        assert 280_000 < run.spent.tokens <= 400_000
        assert all(team.complete for team in run.front)
        assert any(team.complexity == 1 for team in run.front)


def test_the_paper_protocol_scores_every_team_afresh_on_all_rows(tmp_path):
    run = search(tmp_path, split=SMALL_SPLIT, search={"protocol": "paper", "generations": 2})
    sizes = [sum(proposal.generation == index for proposal in run.proposals) for index in range(3)]
    assert sizes[0] == 15 and set(sizes[1:]) <= {8, 9} and len(run.generations) == 3
    assert all(team.complete and not team.rescored for team in run.teams.values())
    assert run.spend_by_purpose["search"].calls == 12 * sum(len(t.team.callers) for t in run.teams.values())
    assert run.record.fdc is not None


def test_a_child_pays_only_for_agents_downstream_of_its_change(tmp_path):
    def append(genome, space, rng):
        added = evo_mas.Agent("Last", f"{genome.agents[-1].prompt} {rng.integers(10**9)}")
        return evo_mas.Genome.build([*genome.agents[:-1], added], genome.edges, genome.coordinator)

    settings = {"start": ["debate"], "generations": 1, "max_agents": 8}
    settings["without"] = ["racing", "reflection", "examples", "retrieval", "no_call"]
    task = write_task(TUNING["flat"], tmp_path, split=SMALL_SPLIT, search=settings)
    task["search"]["mutations"] = [append]
    run = evo_mas.run(task, tmp_path / "run", transport=Simulator(TUNING["flat"]), report=False)
    children = [(p, run.teams[p.child]) for p in run.proposals if p.operator == "own: append" and p.child]
    teams = [(proposal, team) for proposal, team in children if team.complexity > 5]
    assert teams and all(proposal.tokens < 0.6 * team.tokens * team.rows for proposal, team in teams)


def test_racing_drops_children_before_they_have_met_every_row(tmp_path):
    run = search(tmp_path, "single", budget={"tokens": 400_000})
    dropped = [proposal for proposal in run.proposals if proposal.child and proposal.decision == "dropped"]
    assert any(not run.teams[proposal.child].complete for proposal in dropped)
    assert all(team.complete for team in run.front)


def test_limits_and_kept_text_hold_for_every_team(tmp_path):
    (tmp_path / "prompt.txt").write_text("Route the ticket.\n<keep>Never promise a refund.</keep>")
    options = {"task": {"prompt": str(tmp_path / "prompt.txt")}, "split": SMALL_SPLIT}
    run = search(tmp_path, "topology", search={"max_agents": 4, "max_depth": 2, "generations": 3}, **options)
    teams = [record.team for record in run.teams.values()]
    assert len(teams) > 10 and max(team.depth for team in teams) == 2
    assert all(len(team.agents) <= 4 for team in teams)
    assert all(any("Never promise a refund." in agent.prompt for agent in team.agents) for team in teams)


def test_worked_examples_come_from_train_rows_only(tmp_path):
    run = search(tmp_path, split=SMALL_SPLIT, search={"generations": 3, "without": ["reflection"]})
    agents = [agent for record in run.teams.values() for agent in record.team.agents]
    rows = {example.row for agent in agents for example in agent.examples}
    assert rows and rows <= set(run.record.splits["train"])


def test_with_prices_the_cheaper_model_reaches_the_front(tmp_path):
    run = search(tmp_path, "flat", mixed=True, split=SMALL_SPLIT, search={"cost": "usd", "generations": 3},
                 budget={"usd": 50})  # fmt: skip
    cheapest = min((team for team in run.front if team.team.callers), key=lambda team: team.usd)
    assert {agent.model or LARGE for agent in cheapest.team.agents} == {SMALL}


def scripted(reply):
    async def transport(body):
        return completion(reply(body))

    return transport


def quiz(rows, **tables):
    data = [{"question": f"What is {row} doubled?", "answer": str(2 * row)} for row in range(rows)]
    task = {"description": "Answer the sum.", "data": data, "metric": "number"} | tables.pop("task", {})
    return {"task": task, "model": {"name": "m", "base_url": "http://127.0.0.1:9/v1"}} | tables


def doubled(body):
    found = re.search(r"What is (\d+)", body["messages"][-1]["content"])
    return 2 * int(found[1]) if found else 0


def test_a_flawless_baseline_ends_the_search_early(tmp_path):
    transport = scripted(lambda body: f"Answer: {doubled(body)}")
    run = evo_mas.run(quiz(300, budget={"calls": 20_000}), tmp_path, transport=transport, report=False)
    assert run.spent.calls < 4000 and run.recommended.id == run.record.baseline


def test_a_team_that_fails_every_row_is_shown_gold_answers(tmp_path):
    transport = scripted(lambda body: f"Answer: {doubled(body) if len(body['messages']) > 2 else -1}")
    run = evo_mas.run(quiz(300, budget={"calls": 800}), tmp_path, transport=transport, report=False)
    assert (run.audit.verdict, run.audit.accuracy) == ("better", 1)


def test_the_judges_calls_are_planned_for_so_that_an_audit_remains(tmp_path):
    def reply(body):
        text = str(body["messages"])
        verdict = "correct" if zlib.crc32(text.encode()) % 3 else "incorrect"
        return f"Verdict: {verdict}" if body["model"] == "judge" else f"It is {len(text)}."

    task = quiz(300, task={"metric": "judge"}, budget={"usd": 1})
    task["model"]["prices"] = {"input": 0, "output": 0}
    task["judge"] = {"name": "judge", "prices": {"input": 20, "output": 20}}
    run = evo_mas.run(task, tmp_path, transport=scripted(reply), report=False)
    assert run.status == "finished" and len(run.audit.row_ids) >= 30 and 0.5 < run.spent.usd <= 1
    assert evo_mas.estimate(task).usd > 0.5
