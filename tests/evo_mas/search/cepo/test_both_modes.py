"""What CEPO and co-evolution share: constraints, and each other's teams."""

import pytest

import evo_mas
from experiments.simulator.service import Simulator
from experiments.simulator.task import write_task
from experiments.simulator.worlds import TUNING
from operators.copying import retained
from operators.prompts import executors

WORLD = TUNING["knowledge"]
POLICY = " ".join(f"Policy {n} covers case {n * 7} in full detail." for n in range(250))


def search(folder, out="run", **tables):
    task = write_task(WORLD, folder, split={"train": 30, "dev": 20, "audit": 10}, **tables)
    return evo_mas.run(task, folder / out, transport=Simulator(WORLD), report=False)


@pytest.mark.parametrize(
    "settings", [{"mode": "cepo"}, {"generations": 6}, {"protocol": "paper", "generations": 1}], ids=str
)
def test_no_team_that_is_scored_breaks_a_constraint(tmp_path, settings):
    (tmp_path / "prompt.txt").write_text(f"<keep>Never promise money.</keep> {POLICY}")
    (tmp_path / "rules.py").write_text("def allowed(shared, agent, own):\n    return 'tone' not in own\n")
    constraints = {"forbidden": ["RELATIVES"], "admissible": f"{tmp_path / 'rules.py'}:allowed"}
    task = {"prompt": str(tmp_path / "prompt.txt")}
    run = search(tmp_path, task=task, search=settings | {"max_agents": 3}, constraints=constraints)
    assert len(run.teams) > 3
    for team in (record.team for record in run.teams.values()):
        prompts = list(executors(team).values())
        everything = "\n".join([team.coordinator, *prompts])
        assert "Never promise money." in everything and "<keep>" not in everything
        assert "relatives" not in everything and not any("tone" in prompt for prompt in prompts)
        assert max(retained(POLICY, prompt) for prompt in prompts) >= 0.59


def test_cepo_starts_from_an_exported_elite_and_keeps_its_graph(tmp_path):
    first = search(tmp_path, search={"generations": 1, "start": ["self-consistency"]})
    evo_mas.export(first.folder, tmp_path / "export")
    start = {"mode": "cepo", "start": [str(tmp_path / "export" / "selected.json")]}
    cepo = {"targets": "all", "context": "initial", "coordinator_iterations": 1, "executor_iterations": 1}
    run = search(tmp_path, "second", search=start, cepo=cepo)
    elite = first.selected.team
    assert run.record.baseline == elite.id and len(run.teams) > 2
    assert {(len(t.team.agents), len(t.team.edges)) for t in run.teams.values()} == {
        (len(elite.agents), len(elite.edges))
    }
