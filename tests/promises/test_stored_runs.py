"""A run that was stored in a released format opens whole, without its task file or its data."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

import evo_mas
from evo_mas.database import FORMAT_VERSION
from evo_mas.report.page import write_report
from genomes.file import read_genome_file
from tests.support.parcels import Parcels, parcel_task
from tests.support.stored_run import FIXTURES


def holds(found, stored):
    """Whether every stored field came back. A later release may add more."""
    if isinstance(stored, dict):
        return all(key in found and holds(found[key], value) for key, value in stored.items())
    if isinstance(stored, list):
        return len(found) == len(stored) and all(map(holds, found, stored))
    return found == stored


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
@pytest.mark.parametrize("mode", ["coevolve", "cepo"])
def test_a_stored_run_opens_whole_and_reports_and_exports(version, mode, tmp_path):
    folder = shutil.copytree(FIXTURES / f"run-v{version}-{mode}", tmp_path / "run")
    run = evo_mas.open_run(folder)
    assert holds(run.summary(), json.loads((folder / "summary.json").read_text()))
    opened = {
        "run": [run.record],
        "leg": run.stages,
        "team": run.teams.values(),
        "generation": run.generations,
        "proposal": run.proposals,
        "audit": run.audits,
    }
    with closing(sqlite3.connect(folder / "run.sqlite")) as store:
        for kind, records in opened.items():
            bodies = store.execute("SELECT body FROM records WHERE kind = ? ORDER BY rowid", [kind])
            stored = [json.loads(body) for (body,) in bodies]
            assert stored and holds(
                [record.model_dump(mode="json", by_alias=True) for record in records], stored
            )
    write_report(folder)
    assert run.recommended.id in (folder / "report.html").read_text("utf-8")
    evo_mas.export(folder, tmp_path / "teams")
    assert read_genome_file(tmp_path / "teams" / "selected.json").genome == run.selected.team


def released(state, tmp_path):
    """A run of the parcel task, written by release 0.1.0 (commit 4df459d)."""
    folder = shutil.copytree(FIXTURES / f"run-v1-{state}", tmp_path / "run")
    run = evo_mas.open_run(folder)
    assert run.status == state and holds(run.summary(), json.loads((folder / "summary.json").read_text()))
    return run


def go_on(run, service, calls):
    task = parcel_task(search={"mode": "coevolve"}, budget={"calls": calls})
    return evo_mas.run(task, run.folder, transport=service, report=False)


def test_a_finished_run_of_the_last_release_stays_as_it_is_until_its_budget_is_raised(tmp_path):
    old, service = released("finished", tmp_path), Parcels()
    assert go_on(old, service, 900).summary() == old.summary() and not service.requests
    new = go_on(old, service, 2000)
    assert old.selected.id in new.stages[1].seeds and new.audit.look == 2 and new.audit.exploratory


def test_a_paused_run_of_the_last_release_goes_on_from_its_leaders_without_paying_for_them_again(tmp_path):
    old, service = released("paused", tmp_path), Parcels()
    new = go_on(old, service, 2000)
    leader = old.leaders[0]
    assert leader.id != old.record.baseline and next(iter(new.stages[1].seeds)) == leader.id
    assert new.stages[1].opening.calls <= old.spent.calls + len(new.record.splits["dev"])  # a new baseline
    assert new.selected.accuracy >= leader.accuracy and not new.audit.exploratory
    assert new.spent.calls == old.spent.calls + len(service.requests) <= 2000
    with closing(sqlite3.connect(old.folder / "run.sqlite")) as store:
        assert store.execute("PRAGMA user_version").fetchone() == (FORMAT_VERSION,)
