import csv
import json
import shutil
from dataclasses import replace

import jsonschema
import pytest

import evo_mas
from evo_mas.config.task_file import load_config
from evo_mas.deploy.choice import TeamChoice
from evo_mas.store.records import TeamRecord
from evo_mas.tasks.task import load_task
from experiments.simulator.service import Simulator
from experiments.simulator.task import write_task
from experiments.simulator.tickets import make_rows
from genomes.file import read_genome_file
from tests.support.runs import WORLD
from tests.support.teams import PANEL, SOLO, evo_mas_command, save_rows

SPLIT = {"train": 30, "dev": 30, "audit": 30}


def search(folder, service=None, **settings):
    task = write_task(WORLD, folder, split=SPLIT, search={"generations": 2, "max_agents": 3, **settings})
    return evo_mas.run(task, folder / "run", transport=service or Simulator(WORLD, fresh=False), report=False)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return search(tmp_path_factory.mktemp("searched"))


def test_every_file_meets_the_schema_and_carries_the_runs_figures(run, tmp_path):
    done = evo_mas_command("export", run.folder, "--out", tmp_path, "--json")
    summary = json.loads(done.stdout)
    assert (summary["recommended"], summary["selected"]) == (run.recommended.id, run.selected.id)
    schema = json.loads((tmp_path / "schema/genome.schema.json").read_text())
    with (tmp_path / "front.csv").open(encoding="utf-8-sig") as stream:
        table = list(csv.DictReader(stream))
    assert [row["id"] for row in table if row["on_front"] == "True"] == run.record.front
    for row in table:
        text, team = (tmp_path / row["file"]).read_text(), run.teams[row["id"]]
        jsonschema.validate(json.loads(text), schema)
        assert "127.0.0.1" not in text
        file = read_genome_file(tmp_path / row["file"])
        assert file.genome == team.team
        assert file.measured.dev.accuracy == float(row["accuracy"]) == team.accuracy
        shaped = (tmp_path / file.provenance.rows_file).read_text().split()
        assert set(shaped) == {*run.record.splits["train"], *run.record.splits["dev"]}
        name = (row["part"].split() or [team.id])[0]
        assert (tmp_path / f"diagrams/{name}.mmd").read_text().count("-->") == len(team.team.edges) + 1
        assert len(team.team.agents) == 1 or not (tmp_path / f"messages/{name}.json").exists()
    measured = read_genome_file(tmp_path / "selected.json").measured
    assert (measured.audit.accuracy, measured.verdict) == (run.audit.accuracy, run.audit.verdict)


def test_without_the_run_or_the_data_a_team_scores_what_its_file_says(run, tmp_path):
    evo_mas.export(run, tmp_path / "export")
    shutil.copy(tmp_path / "export/selected.json", tmp_path / "alone.json")
    shutil.copytree(tmp_path / "export/data", tmp_path / "data")
    rows = make_rows(WORLD, sum(SPLIT.values()))
    task = write_task(WORLD, tmp_path)
    service = Simulator(WORLD, fresh=False)
    team = evo_mas.load(tmp_path / "alone.json", transport=service)
    answers = team.batch(row["text"] for row in rows)
    right = sum(answer.answer == row["label"] for answer, row in zip(answers, rows, strict=True))

    result = evo_mas.eval(tmp_path / "alone.json", task, data=rows, transport=service)
    assert result.accuracy == pytest.approx(right / len(rows))
    assert result.teams[0].seen == SPLIT["train"] + SPLIT["dev"]
    assert result.teams[0].unseen_accuracy == pytest.approx(team.file.measured.audit.accuracy)


def test_chat_messages_are_what_a_one_agent_team_sends(run, tmp_path, endpoint):
    evo_mas.export(run, tmp_path)
    evo_mas.ask(tmp_path / "baseline.json", "Hello")
    messages = json.loads((tmp_path / "messages/baseline.json").read_text())
    assert endpoint.bodies[0]["messages"] == [*messages, {"role": "user", "content": "Hello"}]


@pytest.mark.parametrize("genome", [SOLO, PANEL])
def test_files_that_hold_the_users_rows_are_named(run, tmp_path, genome):
    team = run.selected.model_copy(update={"id": genome.id, "team": genome})
    record = run.record.model_copy(
        update={"front": [team.id]} | dict.fromkeys(("baseline", "selected", "recommended"), team.id)
    )
    notes = evo_mas.export(replace(run, record=record, teams={team.id: team}, audits=[]), tmp_path).notes
    holds_a_row = "Where is my box?" in (tmp_path / "recommended.json").read_text()
    assert any(f"worked examples (teams {team.id})" in note for note in notes) == holds_a_row


def test_a_run_without_an_audit_recommends_its_baseline(run, tmp_path):
    unaudited = replace(run, record=run.record.model_copy(update={"recommended": "", "status": "paused"}))
    export = evo_mas.export(unaudited, tmp_path)
    assert export.parts["recommended"] == run.record.baseline
    assert "no audit" in export.notes[0]
    assert read_genome_file(tmp_path / "selected.json").measured.audit is None


def test_a_second_export_replaces_only_its_own_files(run, tmp_path):
    evo_mas.export(run, tmp_path, choose="knee")
    assert read_genome_file(tmp_path / "chosen.json").genome.id in run.record.front
    (tmp_path / "mine.csv").write_text("kept")
    evo_mas.export(run, tmp_path)
    assert not (tmp_path / "chosen.json").exists()
    assert (tmp_path / "mine.csv").read_text() == "kept"

    (tmp_path / "recommended.json").write_text("edited")
    with pytest.raises(evo_mas.InputError, match="was edited"):
        evo_mas.export(run, tmp_path)
    with pytest.raises(evo_mas.InputError, match="not an earlier export"):
        evo_mas.export(run, run.folder)


def scored(name, accuracy, tokens, seconds):
    figures = {"accuracy": accuracy, "tokens": tokens, "seconds": seconds}
    return TeamRecord(id=name, team=SOLO, complexity=1, rows=50, complete=True, **figures)


FRONT = [scored("a1", 0.9, 2000, 4), scored("b2", 0.86, 300, 3), scored("c3", 0.5, 100, 2)]
TEAMS = [*FRONT, scored("d4", 0.8, 900, 1)]


@pytest.mark.parametrize(
    ("choice", "expected"),
    [
        (TeamChoice("rule"), "a1"),
        (TeamChoice("knee"), "b2"),
        (TeamChoice("c"), "c3"),
        (TeamChoice(min_accuracy=0.8), "b2"),
        (TeamChoice(max_tokens=299), "c3"),
        (TeamChoice(max_seconds=2), "d4"),
        (TeamChoice(min_accuracy=0.6, max_seconds=2), "d4"),
    ],
)
def test_each_way_to_choose(choice, expected):
    assert choice.among(FRONT, TEAMS, 0.05).id == expected


@pytest.mark.parametrize(
    ("choice", "cause"),
    [
        (TeamChoice("z"), "the front is a1, b2, c3"),
        (TeamChoice("knee", max_tokens=5), "not both"),
        (TeamChoice(min_accuracy=80), "a fraction"),
        (TeamChoice(min_accuracy=0.95), "best dev accuracy is 0.900"),
        (TeamChoice(max_usd=1), "no prices"),
    ],
)
def test_a_choice_that_cannot_be_met_says_why(choice, cause):
    with pytest.raises(evo_mas.InputError, match=cause):
        choice.among(FRONT, TEAMS, 0.05)


def test_rows_that_shaped_a_seed_stay_out_of_every_later_audit(run, tmp_path):
    shaped, earlier = set(), run
    for turn in (1, 2):
        shaped |= {*earlier.record.splits["train"], *earlier.record.splits["dev"]}
        export = evo_mas.export(earlier, tmp_path / f"export-{turn}")
        settings = {"start": [str(export.folder)], "generations": 0}
        task = write_task(WORLD, tmp_path, split=SPLIT, search=settings)
        rows = [row for seed in range(turn + 1) for row in make_rows(WORLD, sum(SPLIT.values()), seed)]
        save_rows(tmp_path / "tickets.csv", rows)
        task["task"]["split"] = SPLIT | {"seed": turn}
        unguarded = load_task(load_config(task).task, tmp_path).audit
        assert not shaped.isdisjoint(row.id for row in unguarded)
        earlier = evo_mas.run(task, tmp_path / f"run-{turn}", transport=Simulator(WORLD), report=False)
        assert earlier.record.baseline == export.parts["recommended"]
        assert len(earlier.audit.row_ids) == SPLIT["audit"]
        assert shaped.isdisjoint(earlier.audit.row_ids)


@pytest.mark.parametrize(
    ("team", "settings", "cause"),
    [
        ({"edges": [["a", "b"], ["b", "a"]]}, {}, "cycle"),
        ({"edges": [["a", "c"]]}, {}, "unknown agent 'c'"),
        ({"edges": [["a", "b"]]}, {"max_depth": 1}, "depth 2"),
        ({"agents": [{"role": "a", "model": "gone"}]}, {}, "search.remap"),
    ],
)
def test_a_mistake_in_a_hand_written_seed_is_named_before_any_call(tmp_path, team, settings, cause):
    (tmp_path / "team.json").write_text(json.dumps({"agents": [{"role": "a"}, {"role": "b"}]} | team))
    service = Simulator(WORLD)
    with pytest.raises((evo_mas.InputError, evo_mas.GenomeError), match=cause):
        search(tmp_path, service, start=[str(tmp_path / "team.json")], **settings)
    assert service.calls == 0


def test_exporting_again_touches_only_what_changed(run, tmp_path):
    evo_mas.export(run, tmp_path)
    inodes = {path: path.stat().st_ino for path in tmp_path.rglob("*")}
    assert evo_mas.export(run, tmp_path).changed == []
    assert {path: path.stat().st_ino for path in tmp_path.rglob("*")} == inodes
    assert run.record.splits["dev"][0] not in (tmp_path / "recommended.json").read_text()


def test_each_scored_team_can_be_exported_by_its_id(run, tmp_path):
    for team in list(run.teams.values())[-3:]:
        evo_mas.export(run, tmp_path, choose=team.id[:8], front=False)
        assert evo_mas.load(tmp_path, "chosen").genome == team.team
    assert {path.stem for path in tmp_path.glob("*.json")} == {
        "recommended",
        "selected",
        "baseline",
        "chosen",
    }


def test_the_default_follows_the_runs_recommendation_and_rule_does_not(run, tmp_path):
    rule = evo_mas.export(run, tmp_path, choose="rule").parts["chosen"]
    other = next(team for team in run.teams if team != rule)
    record = run.record.model_copy(update={"selected": other, "recommended": other})
    parts = evo_mas.export(replace(run, record=record), tmp_path, choose="rule").parts
    assert (evo_mas.load(tmp_path).genome.id, parts["chosen"]) == (other, rule)


@pytest.mark.parametrize("choice", [TeamChoice("rule"), TeamChoice("knee"), TeamChoice(max_tokens=5000)])
def test_a_choice_passes_over_teams_that_miss_a_floor(run, choice):
    teams = {team.id: team.model_copy(update={"shortfall": 0.1 * (team.id != "c3")}) for team in FRONT}
    record = run.record.model_copy(update={"front": list(teams)})
    assert choice.of(replace(run, record=record, teams=teams)).id == "c3"
