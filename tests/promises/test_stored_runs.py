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
