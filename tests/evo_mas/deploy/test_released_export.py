"""Exports of each format. That of format 1, and the requests that it sent, come from commit 4df459d."""

import json
import shutil
from pathlib import Path

import pytest

import evo_mas
from tests.support.teams import save_task

FIXTURE = Path(__file__).parents[2] / "fixtures/export-v1"
SENT = json.loads((FIXTURE / "requests.json").read_text())


@pytest.fixture
def teams(tmp_path):
    return shutil.copytree(FIXTURE / "teams", tmp_path / "teams")


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", SENT)
def test_a_team_keeps_its_id_and_figures_and_sends_the_same_requests(teams, endpoint, name):
    endpoint.script = lambda body: "Answer: billing"
    with evo_mas.load(teams, name) as team:
        assert team.ask("My invoice is wrong").answer == "billing"
    assert (team.genome.id, team.file.measured.dev.rows) == (SENT[name]["id"], 27)
    assert sorted(endpoint.bodies, key=lambda b: json.dumps(b, sort_keys=True)) == SENT[name]["requests"]
    assert contents(teams) == contents(FIXTURE / "teams")


def test_it_knows_the_rows_that_shaped_it(teams, tmp_path, endpoint):
    rows = json.loads((teams / "baseline.json").read_text())["provenance"]["rows"]
    result = evo_mas.eval(teams / "baseline.json", save_task(tmp_path, endpoint.url, rows=90))
    assert result.teams[0].seen == len(rows) > 0


def test_an_export_in_format_2_finds_its_pool_and_its_rows(endpoint):
    with evo_mas.load(FIXTURE.with_name("export-v2")) as team:
        assert (team.genome.id, len(team.file.pool), len(team.file.shaped_by)) == ("fe39db548e72", 18, 36)
        assert (team.ask("My invoice").answer, team.file.measured.dev.rows) == ("billing", 18)
