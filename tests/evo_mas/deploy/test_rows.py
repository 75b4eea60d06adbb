"""Error analysis: each row's result, without paying again."""

import csv
import json
import shutil
from statistics import fmean

import pytest

import evo_mas
from evo_mas.database import open_database
from evo_mas.errors import InputError
from evo_mas.store.rows import changed_rows, read_audit_rows
from genomes.genome import Agent, Genome
from tests.support.endpoint import Endpoint
from tests.support.teams import evo_mas_command, labelled, route, save_task, save_team

LAZY = Genome.build([Agent("router", "Be lazy.")])
SEARCH = '[search]\nstart = ["lazy.json", "solo.json"]\ngenerations = 0\n'


@pytest.fixture(scope="module")
def searched(tmp_path_factory):
    folder = tmp_path_factory.mktemp("searched")
    with Endpoint(lambda body: "billing" if "lazy" in str(body) else route(body)) as endpoint:
        save_team(folder / "lazy.json", LAZY)
        save_team(folder / "solo.json")
        task = save_task(folder, endpoint.url, rows=90, more=SEARCH)
        yield evo_mas.run(task, folder / "run", report=False), task, endpoint


@pytest.fixture
def run(searched, tmp_path):
    searched[2].requests.clear()
    return evo_mas.open_run(shutil.copytree(searched[0].folder, tmp_path / "run"))


def looked_at(run):
    with open_database(run.folder, write=False) as database:
        return read_audit_rows(database)


def test_a_runs_rows_add_up_to_its_figures_and_only_audit_rows_are_a_look(run, searched, tmp_path):
    dev = run.rows(split="dev").frame()
    for team, rows in dev.groupby("team"):
        assert (rows.score.mean(), len(rows)) == (
            pytest.approx(run.teams[team].accuracy),
            run.teams[team].rows,
        )
    assert not looked_at(run)
    fixed, broken = changed_rows(run, run.selected.id, run.record.baseline)
    assert ({(old.answer, new.answer) for old, new in fixed}, broken) == ({("billing", "delivery")}, [])

    done = evo_mas_command("show", run.folder, "--rows", tmp_path / "rows.csv")
    with (tmp_path / "rows.csv").open(newline="") as stream:
        audit = [
            row for row in csv.DictReader(stream) if row["split"] == "audit" and row["name"] == "baseline"
        ]
    assert fmean(float(row["score"]) for row in audit) == pytest.approx(run.audit.baseline_accuracy)
    assert {(row["input"], row["gold"]) for row in audit} <= {tuple(row.values()) for row in labelled(90)}
    assert all(row["reply"] == "billing" and float(row["cost"]) > 0 for row in audit)
    assert "recorded as a look" in done.stderr
    assert looked_at(run) == set(run.audit.row_ids) <= set(evo_mas.load(run).file.provenance.rows)
    assert not searched[2].requests


@pytest.mark.parametrize("split", ["dev", "audit"])
def test_eval_of_a_run_pays_nothing_for_the_replies_that_it_stored(run, searched, split):
    _, task, endpoint = searched
    result = evo_mas.eval(run, task, split=split)
    assert result.accuracy == (run.recommended.accuracy if split == "dev" else run.audit.accuracy)
    assert {row.split for row in result.rows()} == {split}
    assert bool(looked_at(run)) == (split == "audit")
    assert evo_mas.open_run(run.folder).spent == run.spent
    audited = {run.record.baseline, *(finalist.id for finalist in run.audit.finalists)}
    unaudited = sum(team.id not in audited and team.tokens > 0 for team in result.teams)
    assert len(endpoint.requests) <= (split == "audit") * unaudited * result.examples * 6
    assert split == "audit" or result.spent.calls == 0


def test_eval_writes_rows_in_the_datas_order_and_never_over_the_data(tmp_path, endpoint):
    endpoint.script = lambda body: "=1+1" if "parcel 3" in str(body) else route(body)
    arguments = ("eval", save_team(tmp_path / "t.json"), "--task", save_task(tmp_path, endpoint.url, rows=4))
    refused = evo_mas_command(*arguments, "--rows", tmp_path / "rows.csv")
    assert (refused.returncode, endpoint.requests) == (2, [])
    assert "would be overwritten" in refused.stderr

    evo_mas_command(*arguments, "--rows", tmp_path / "out.jsonl").check_returncode()
    rows = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]
    assert [{"text": row["input"], "label": row["gold"]} for row in rows] == labelled(4)
    assert [(row["score"], row["failure"]) for row in rows] == [(1, None)] * 3 + [(0, "unreadable")]
    assert sum(row["cost"] for row in rows) == endpoint.billed_tokens


@pytest.mark.parametrize("suffix", ["csv", "tsv", "json", "jsonl"])
def test_rows_can_be_written_again(run, tmp_path, suffix):
    for team in (None, "baseline"):
        run.rows(team, "dev").write(tmp_path / f"rows.{suffix}")
    assert run.selected.id not in (tmp_path / f"rows.{suffix}").read_text()


def test_a_run_that_kept_no_rows_says_how_to_get_them(request, tmp_path):
    folder = shutil.copytree(request.config.rootpath / "tests/fixtures/run-v1-coevolve", tmp_path / "old")
    with pytest.raises(InputError, match="evo-mas eval"):
        evo_mas.open_run(folder).rows()
