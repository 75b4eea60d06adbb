import json

import pytest
import tomli_w

import evo_mas
from tests.support.endpoint import Endpoint
from tests.support.parcels import BINS, parcel_task, respond
from tests.support.teams import evo_mas_command

SYSTEM = """
import evo_mas

def answer(prompts, question, client):
    return client.ask("sorter", question.text())

system = evo_mas.System({"sorter": "Sort the parcel.", "hint": "Opens it."}, answer, not_agents=["hint"])
"""
RULES = " ".join(f"Paper that is {colour} means {name}." for colour, name in BINS.items())


def test_run_export_hand_edit_eval_gate_and_a_seeded_second_run(tmp_path):
    (tmp_path / "mine.py").write_text(SYSTEM)
    cepo = {"system": "mine.py:system", "coordinator_iterations": 0, "executor_iterations": 1}
    task, teams, edited = tmp_path / "task.toml", tmp_path / "teams", tmp_path / "teams/recommended.json"
    with Endpoint(respond) as endpoint:
        settings = parcel_task(model={"base_url": endpoint.url}, cepo=cepo, budget={"calls": 600})
        task.write_text(tomli_w.dumps(settings))
        first = evo_mas.run(task, tmp_path / "first", report=False)
        advice = evo_mas_command("export", first.folder, "--out", teams).stderr
        assert "evo-mas eval" in advice and "evo-mas ask" not in advice
        with pytest.raises(evo_mas.InputError, match="your own system"):
            evo_mas.load(teams)

        file = json.loads(edited.read_text())
        edited.write_text(json.dumps(file | {"prompts": file["prompts"] | {"sorter": f"Sort it. {RULES}"}}))
        result = evo_mas.eval(edited, task, against=teams / "baseline.json")
        assert (result.accuracy, result.passed, result.teams[0].seen) == (1.0, True, 48)
        assert (result.teams[0].agents, result.teams[1].accuracy) == ({"sorter": 1.0}, pytest.approx(1 / 3))
        worse = evo_mas_command("eval", teams / "baseline.json", "--task", task, "--against", edited)
        assert worse.returncode == 4, worse.stderr

        endpoint.requests.clear()
        evo_mas.eval(edited, task, model="other", against=edited)
        assert sorted(body["model"] for body in endpoint.bodies) == ["other"] * 72 + ["sorter"] * 72

        settings["search"]["start"] = ["teams"]
        settings["task"]["split"]["seed"] = 1
        task.write_text(tomli_w.dumps(settings))
        second = evo_mas.run(task, tmp_path / "second", report=False)
    assert (second.record.baseline, second.teams[second.record.baseline].accuracy) == (result.teams[0].id, 1)
    assert set(second.audit.row_ids).isdisjoint({*first.record.splits["train"], *first.record.splits["dev"]})

    edited.write_text(json.dumps({"prompts": {"sorter": "Sort."}}))
    with pytest.raises(evo_mas.InputError, match="the system's are sorter, hint"):
        evo_mas.eval(edited, task)
