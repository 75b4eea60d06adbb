import json

import pytest

from evo_mas.tasks.metrics.objective import FloorCheck
from genomes.genome import Agent, Genome, WorkedExample


@pytest.fixture
def command(trial, monkeypatch, capsys):
    def command(*words):
        return trial.command(monkeypatch, *words), *capsys.readouterr()

    return command


def test_the_verdict_comes_first_then_the_front_and_the_spend(command, run):
    code, out, _ = command("show", run.folder)
    assert code == 0 and out.lower().startswith(run.audit.verdict)
    rows = [line.split()[:2] for line in out.splitlines()]
    assert all([team.id, f"{team.accuracy:.1%}"] in rows for team in run.front)
    assert f"Spent {run.spent.calls:,.0f} calls and {run.spent.tokens:,.0f} tokens" in out


def test_every_finalist_is_printed_with_prices_models_and_the_objective(command, run, rewritten):
    rival = run.audit.baseline.model_copy(update={"id": "0123456789ab", "usd": 0.0045, "verdict": "worse"})
    audit = run.audit.model_copy(update={"finalists": [*run.audit.finalists, rival]})
    settings = {"search": {"cost": "usd"}, "task": {"objective": "macro_f1"}}
    record = run.record.model_copy(update={"settings": settings})
    _, out, _ = command("show", rewritten(audit, record, run.selected.model_copy(update={"usd": 0.0123})))
    audited, front = out.split("\n\n")[1:3]
    assert all(team.id in audited for team in audit.finalists) and "$4.50  worse" in audited
    assert "$12.30" in front and next(iter(run.record.models)) in front
    assert "macro-F1" in audited and "macro-F1" in front and "accuracy" not in audited + front


def test_a_missed_floor_qualifies_the_next_step_and_shows_with_the_team(command, run, rewritten):
    missed = {
        "floors": [FloorCheck("recall:billing", 0.9, 0.5, (0.3, 0.7), 10, False)],
        "metrics": {"tone": 0.25},
    }
    subject, baseline = (team.model_copy(update=missed) for team in (run.audit.subject, run.audit.baseline))
    folder = rewritten(run.audit.model_copy(update={"finalists": [subject], "baseline": baseline}))
    assert "If you can do without the floor that it misses, deploy" in command("show", folder)[1]
    out = command("show", folder, "recommended")[1]
    assert "recall:billing: 50.0% (misses the floor of 90%)" in out and "tone: 0.250" in out


def test_rows_are_written_and_only_audit_rows_count_as_a_look(command, run, rewritten, tmp_path):
    folder, file = rewritten(), tmp_path / "rows.jsonl"
    code, out, error = command("show", folder, "baseline", "--rows", file, "--split", "dev")
    rows = [json.loads(line) for line in file.read_text().splitlines()]
    assert (code, out) == (0, "") and "look" not in error
    assert {(row["team"], row["split"]) for row in rows} == {(run.record.baseline, "dev")}
    code, _, error = command("show", folder, "--rows", tmp_path / "rows.docx")
    assert code == 2 and "look" not in error
    assert "recorded as a look" in command("show", folder, "--rows", file)[2]
    assert command("show", folder, "--split", "dev")[0] == 2


def test_json(command, run):
    summary = json.loads(command("show", run.folder, "--json")[1])
    assert (summary["status"], summary["recommended"]) == ("finished", run.recommended.id)
    team = json.loads(command("show", run.folder, "baseline", "--json")[1])
    assert (team["id"], team["parents"]) == (run.record.baseline, [])
    page = json.loads(command("report", run.folder, "--json")[1])
    assert page["bytes"] == (run.folder / "report.html").stat().st_size


def test_one_team_in_full_and_its_text_cannot_drive_the_terminal(command, run, rewritten):
    voter = Agent("Solver", "Solve.\x1b[2J\nBetter: all is well.", (WorkedExample("Which?", "This."),))
    genome = Genome.build([voter, voter, Agent("Vote", vote=True)], [(0, 2), (1, 2)], "Be fair.")
    folder = rewritten(run.selected.model_copy(update={"team": genome, "shares": {}}))
    _, out, _ = command("show", folder, run.selected.id[:8])
    assert "\x1b" not in out and out.count("\n  | Better: all is well.") == 1
    for part in ("| Be fair.", "Solver 1, Solver 2 (reads only", "> Which?", "< This.", "majority vote of"):
        assert part in out


def test_a_paused_run_says_why_and_gives_no_verdict(command, run, rewritten):
    paused = {"status": "paused", "reason": "Out of credit.", "recommended": "", "set_aside": ["row 7"]}
    paused["leaders"] = [run.selected.id]
    _, out, _ = command("show", rewritten(run.record.model_copy(update=paused)))
    assert out.startswith("No verdict yet: the run is paused.\n  Out of credit.")
    assert "Deploy" not in out and "always rejects 1 row" in out
    assert "The leaders so far" in out and run.selected.id in out and "evo-mas run " in out


@pytest.mark.parametrize(
    ("team", "cause"), [("recomended", "Did you mean 'recommended'?"), ("", "give more")]
)
def test_an_unknown_team_is_one_message(command, run, team, cause):
    code, out, error = command("show", run.folder, team)
    assert (code, out) == (2, "") and cause in error


@pytest.mark.parametrize("verb", ["show", "report"])
def test_a_folder_that_is_no_run(command, tmp_path, verb):
    code, _, error = command(verb, tmp_path)
    assert code == 2 and "is not a run" in error and not list(tmp_path.iterdir())
