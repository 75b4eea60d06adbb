import json
import shutil
import sys

import pytest

import evo_mas
from evo_mas.cli import app
from evo_mas.runs.setup import prepare
from evo_mas.studies.cells import list_cells
from evo_mas.studies.settings import load_study
from evo_mas.studies.shipping import needed_files, pack, portable, unpack
from evo_mas.tasks.task import load_task
from tests.support.endpoint import Endpoint
from tests.support.studies import SEARCH, write_study


@pytest.fixture(scope="module")
def endpoint():
    with Endpoint() as unused:
        yield unused
    assert not unused.requests


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"teams": []}, "nothing to compare"),
        ({"teems": []}, "Did you mean 'teams'"),
        ({"teams": ["debat"]}, "debat is not a file, a folder or a named team"),
        ({"teams": ["debate", "debate"]}, "used twice"),
        ({"reference": "debate"}, "reference 'debate' is not one of"),
        ({"seeds": 0}, "seeds"),
        ({"seeds": [1, 1]}, "1 twice"),
        ({"search": {"seed": 1}}, "list the study's `seeds`"),
        ({"searches": {"../up": {}}}, "may hold only letters"),
        ({"searches": {"a": {"search": {"without": ["crosover"]}}}}, "tickets, a: .*'crossover'"),
        ({"searches": {"a": {"search": {"mutations": ["none.py:f"]}}}}, "there is no file"),
        ({"tasks": {"a": "missing.toml"}}, "no such file"),
        ({"transfers": [{"source": "tickets"}]}, "needs another `target` or a `model`"),
        ({"transfers": [{"source": "tickets", "target": "x"}]}, "'x' is not one of tickets"),
        ({"budget": {"minutes": 5}}, "minutes cannot be allotted"),
        ({"budget": {"usd": 5}}, "needs prices"),
        ({"budget": {"calls": 5}}, "the fixed teams alone need 16"),
        ({"budget": {"calls": 30}, "searches": {"full": SEARCH}}, "too small for tickets/full/seed-0"),
        ({"model": {"api_key_env": "SOME_KEY"}}, "a paid endpoint needs a .budget"),
        ({"ship": ["missing.md"]}, "ship: there is no file"),
    ],
)
def test_bad_input_is_refused_before_any_call(tmp_path, endpoint, tables, message):
    with pytest.raises(evo_mas.InputError, match=message):
        evo_mas.study(write_study(tmp_path, endpoint.url, **{"teams": ["zero-shot"], **tables}))
    assert not (tmp_path / "studies").exists()


def test_a_task_file_and_a_foreign_folder_are_refused(tmp_path, endpoint):
    file = write_study(tmp_path, endpoint.url, teams=["zero-shot"])
    with pytest.raises(evo_mas.InputError, match="this is a task file"):
        evo_mas.study(tmp_path / "tickets/task.toml")
    with pytest.raises(evo_mas.InputError, match="not empty"):
        evo_mas.study(file, tmp_path / "other")


def test_a_variants_model_takes_no_key_from_the_studys(tmp_path, endpoint):
    elsewhere = {"model": {"name": "other", "base_url": f"{endpoint.url}/other"}}
    file = write_study(
        tmp_path, endpoint.url, model={"api_key_env": "KEY"}, searches={"a": {}, "b": elsewhere}
    )
    configs = [cell.setup.config for cell in list_cells(load_study(file))]
    assert [{model.api_key_env for model in c.models.values()} for c in configs] == [{"KEY"}, {None}]


def test_a_dry_run_allots_the_whole_budget(tmp_path, endpoint, monkeypatch, capsys):
    file = write_study(
        tmp_path,
        endpoint.url,
        model={"prices": {"input": 1, "output": 4}},
        teams=["zero-shot", "debate"],
        searches={"a": SEARCH, "b": {}},
        seeds=2,
        budget={"usd": 10},
    )
    monkeypatch.setattr(sys, "argv", ["evo-mas", "study", str(file), "--dry-run", "--json"])
    with pytest.raises(SystemExit):
        app.main()
    found = json.loads(capsys.readouterr().out)
    shares = {cell["name"].split("/")[1]: cell["allotted"]["usd"] for cell in found["cells"]}
    assert 2 * sum(shares.values()) == pytest.approx(10) and 0 < found["usd"] < 10
    assert shares["zero-shot"] < shares["debate"] < shares["a"] == shares["b"]


def test_a_worker_rebuilds_a_task_with_images_from_what_is_shipped(tmp_path, endpoint, pytestconfig):
    (tmp_path / "guidance.txt").write_text("Be brief.")
    study = {
        "tasks": {"reports": pytestconfig.rootpath / "examples/documents/task.toml"},
        "model": {"name": "m", "base_url": endpoint.url},
        "searches": {"a": {"cepo": {"executor_guidance": "guidance.txt"}}},
        "folder": tmp_path,
    }
    setup = list_cells(load_study(study))[0].setup
    files = pack(needed_files(setup))
    (tmp_path / "guidance.txt").unlink()
    config = unpack(files, portable(setup.config.folder), setup.config, tmp_path / "worker")
    assert config.folder.is_relative_to(tmp_path / "worker")
    assert load_task(config.task, config.folder).data_hash == setup.task.data_hash
    assert (config.folder / config.cepo.executor_guidance).read_text() == "Be brief."


def test_a_worker_gets_tools_weighted_metrics_a_schema_class_and_an_exports_rows(tmp_path, endpoint):
    home = tmp_path / "home"
    rows = [{"text": f"question {n}", "answer": {"n": n}} for n in range(20)]
    team = {"agents": [{"role": "Solver"}], "provenance": {"rows_file": "data/rows-0.txt"}}
    files = {
        "rows.json": json.dumps(rows),
        "tools/look.py": "def look(key: str):\n    return key",
        "checks/own.py": "def brief(reply, gold):\n    return 1",
        "schemas/own.py": "from pydantic import BaseModel\nclass Reply(BaseModel):\n    n: int",
        "teams/recommended.json": json.dumps(team),
        "teams/data/rows-0.txt": "0123456789abcdef",
    }
    for name, text in files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text)
    task = {
        "data": "rows.json",
        "input": "text",
        "answer": "answer",
        "tools": [f"{home}/tools/look.py:look"],
        "metric": {"json": 1, "brief": {"metric": "checks/own.py:brief"}},
        "answer_schema": "schemas/own.py:Reply",
    }
    study = {
        "tasks": {"own": {"task": task}},
        "model": {"name": "m", "base_url": endpoint.url},
        "searches": {"a": {"search": {"start": ["teams"]}}},
        "folder": home,
    }
    setup = list_cells(load_study(study))[0].setup
    packed = pack(needed_files(setup))
    shutil.rmtree(home)
    rebuilt = prepare(unpack(packed, portable(setup.config.folder), setup.config, tmp_path / "worker"))
    assert rebuilt.task.interface == setup.task.interface and rebuilt.task.interface.tools
    assert rebuilt.inherited_rows == {"0123456789abcdef"}
