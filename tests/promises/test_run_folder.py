"""One process writes a run, anyone may read it, and nothing foreign or secret gets in."""

import asyncio
import json
import threading

import pytest

import evo_mas
from evo_mas.database import open_database
from evo_mas.errors import InputError, Paused
from evo_mas.runs import run as running
from experiments.kills import result_of
from genomes.file import read_genome_file
from tests.support.endpoint import Endpoint, error

KEY = "sk-test-0123456789abcdefXYZ"


def test_a_second_run_is_refused_while_show_report_and_export_work(
    trial, unbroken, expected, monkeypatch, capsys
):
    halfway, go_on = threading.Event(), threading.Event()

    async def waiting(body):
        if trial.service.calls >= unbroken.spent.calls // 2 and not go_on.is_set():
            halfway.set()
            await asyncio.to_thread(go_on.wait)
        return trial.service.complete(body)

    first = threading.Thread(target=trial.run, args=[waiting])
    first.start()
    try:
        assert halfway.wait(60)
        with pytest.raises(InputError, match="Another process"):
            trial.run()
        assert trial.command(monkeypatch, "show", trial.out, "--json") == 0
        assert json.loads(capsys.readouterr().out)["status"] == "running"
        assert trial.command(monkeypatch, "report", trial.out) == 0
        assert trial.command(monkeypatch, "export", trial.out, "--out", trial.folder / "teams") == 0
    finally:
        go_on.set()
        first.join()
    assert (trial.folder / "teams" / "front.csv").exists()
    assert result_of(evo_mas.open_run(trial.out)) == expected


def test_a_full_disk_pauses_and_the_run_goes_on_once_there_is_room(trial, expected, monkeypatch):
    def open_small(folder, write):
        database = open_database(folder, write=write)
        database.connection.execute("PRAGMA max_page_count = 12")
        return database

    with monkeypatch.context() as patch, pytest.raises(Paused, match="disk may be full"):
        patch.setattr(running, "open_database", open_small)
        trial.run()
    assert trial.service.calls and evo_mas.open_run(trial.out).status == "paused"
    assert result_of(trial.run()) == expected


@pytest.mark.parametrize(
    ("harm", "cause"),
    [
        (lambda data: data[: len(data) // 2], "damaged"),
        (lambda data: data.replace(b'"mode":', b'"m\xffde":'), "damaged"),
        (lambda data: data[:60] + (99).to_bytes(4) + data[64:], "newer"),  # SQLite's user_version
    ],
)
def test_a_damaged_or_newer_store_gets_one_message_and_is_left_as_it_is(
    trial, unbroken, harm, cause, monkeypatch, capsys
):
    harmed = harm((unbroken.folder / "run.sqlite").read_bytes())
    trial.out.mkdir()
    (trial.out / "run.sqlite").write_bytes(harmed)
    with pytest.raises(InputError, match=cause):
        trial.run()
    for verb in (["show"], ["report"], ["export", "--out", trial.folder / "teams"]):
        assert trial.command(monkeypatch, *verb, trial.out) == 2
        (line,) = capsys.readouterr().err.splitlines()
        assert cause in line
    assert (trial.out / "run.sqlite").read_bytes() == harmed and not trial.service.calls


def test_opening_a_run_executes_none_of_the_code_that_it_names(trial, monkeypatch):
    mark = trial.folder / "imported"
    code = f"open({str(mark)!r}, 'w').close()\ndef score(reply, gold):\n    return gold in reply\n"
    (trial.folder / "own.py").write_text(code)
    trial.configure(task={"metric": "own.py:score"})
    trial.run()
    mark.unlink()
    (trial.folder / "own.py").write_text(code + "# edited, so that no cache stands in for an import\n")
    monkeypatch.chdir(trial.folder)
    for verb in (["show"], ["report"], ["export", "--out", "teams"]):
        assert trial.command(monkeypatch, *verb, trial.out) == 0
    assert read_genome_file(trial.folder / "teams" / "recommended.json").genome and not mark.exists()


def test_a_folder_of_other_files_is_left_alone(trial):
    trial.out.mkdir()
    (trial.out / "report.html").write_text("mine")
    with pytest.raises(InputError, match="not empty"):
        trial.run(report=True)
    assert {path.name: path.read_text() for path in trial.out.iterdir()} == {"report.html": "mine"}


def test_a_service_that_echoes_the_key_and_terminal_codes_leaves_no_trace(trial, monkeypatch, capsys):
    echo = f"\x1b[2J\x1b]0;title\x07 You sent {KEY}."

    def script(body):
        if len(endpoint.requests) == 1:
            return error(401, echo)
        reply = trial.service.complete(body)
        message = reply["choices"][0]["message"]
        message["content"] = f"{echo}\n{message['content']}".replace("</prompt>", f" {echo}</prompt>")
        return reply

    monkeypatch.setenv("SERVICE_KEY", KEY)
    with Endpoint(script) as endpoint:
        trial.configure(url=endpoint.url, model={"api_key_env": "SERVICE_KEY"}, budget={"calls": 200})
        assert [trial.command(monkeypatch), trial.command(monkeypatch)] == [2, 0]
    assert trial.command(monkeypatch, "export", trial.out, "--out", trial.folder / "teams") == 0
    shown = "".join(capsys.readouterr())
    assert endpoint.requests[0].headers["Authorization"] == f"Bearer {KEY}"
    assert "You sent [key]" in shown and KEY not in shown and "\x1b" not in shown
    files = [path for path in trial.folder.rglob("*") if path.is_file()]
    assert {"run.sqlite", "report.html", "recommended.json"} <= {path.name for path in files}
    assert not [path for path in files if KEY.encode() in path.read_bytes()]
