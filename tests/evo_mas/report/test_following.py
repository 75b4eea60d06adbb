"""The display, the callback and a notebook."""

import os
import subprocess
import sys
from dataclasses import replace

import pytest
from jupyter_client.manager import start_new_kernel

import evo_mas
from tests.support.runs import Trial


def test_a_callback_that_raises_does_not_end_the_run(tmp_path, caplog, capsys):
    trial, seen = Trial(tmp_path, "coevolve"), []

    def callback(progress):
        seen.append((progress.stage, progress.spent().calls))
        raise SystemExit if len(seen) % 2 else ValueError

    run = evo_mas.run(trial.task, trial.out, transport=trial.service, progress=callback, report=False)
    assert run.status == "finished" and seen[-1][0] == "auditing" and seen[-1][1] > 0
    assert caplog.text.count("The progress callback raised") == 1
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize(("options", "shown"), [({}, True), ({"progress": False}, False)])
def test_progress_is_shown_unless_it_is_declined(tmp_path, capsys, options, shown):
    trial = Trial(tmp_path, "coevolve")
    evo_mas.run(trial.task, trial.out, transport=trial.service, report=False, **options)
    out, error = capsys.readouterr()
    assert out == "" and ("auditing | " in error) == shown


def test_a_notebook_shows_progress_and_then_a_table_and_a_plot(tmp_path, pytestconfig):
    cell = f"""
import pathlib, evo_mas
from tests.support.runs import Trial
trial = Trial(pathlib.Path({str(tmp_path)!r}), "coevolve")
evo_mas.run(trial.task, trial.out, transport=trial.service, report=False)
"""
    messages = []
    manager, client = start_new_kernel(cwd=pytestconfig.rootpath)
    try:
        reply = client.execute_interactive(cell, output_hook=messages.append, timeout=120)
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    assert reply["content"]["status"] == "ok", reply["content"]

    def shown(kind):
        return [one["content"]["data"].get("text/html", "") for one in messages if one["msg_type"] == kind]

    assert len(shown("display_data")) == 1, "progress is one output, updated in place"
    assert any("<progress" in html and "auditing" in html for html in shown("update_display_data"))
    (result,), run = shown("execute_result"), evo_mas.open_run(tmp_path / "run")
    assert all(f">{team.id}</td>" in result for team in run.front) and "data:image/png" in result
    assert run.audit.verdict in result.lower() and "<script" not in result


def test_a_run_with_no_team_yet_displays(run):
    record = run.record.model_copy(update={"front": [], "leaders": [], "recommended": "", "status": "paused"})
    html = replace(run, record=record, teams={}, generations=[])._repr_html_()
    assert "No verdict yet" in html and "<table" not in html


def test_help_version_and_completion_load_no_heavy_library():
    def command(*words, **variables):
        program = [sys.executable, "-X", "importtime", "-m", "evo_mas", *words]
        done = subprocess.run(program, capture_output=True, text=True, env=os.environ | variables)
        loaded = {line.rpartition("| ")[2].strip() for line in done.stderr.splitlines()}
        assert done.returncode == 0 and not loaded & {"numpy", "openai", "jinja2", "evo_mas.config"}
        return done.stdout

    assert command("--version") == f"evo-mas {evo_mas.__version__}\n"
    assert "--rows" in command("show", "-h")
    typed = {"_EVO_MAS_COMPLETE": "complete_bash", "COMP_WORDS": "evo-mas ex", "COMP_CWORD": "1"}
    assert command(**typed).split() == ["export"]
