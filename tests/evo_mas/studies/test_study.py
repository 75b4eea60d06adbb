import asyncio
import csv
import json
import os
import signal
import sys
from xml.etree import ElementTree

import pytest

import evo_mas
from evo_mas.cli import app
from experiments.simulator.service import Simulator
from experiments.simulator.worlds import SMALL
from tests.support.endpoint import Endpoint, error
from tests.support.studies import SEARCH, SPLIT, WORLD, service, write_study


def run(file, **options):
    return evo_mas.study(file, **{"workers": 1, "plots": False, **options})


def command(monkeypatch, *words):
    monkeypatch.setattr(sys, "argv", ["evo-mas", "study", *map(str, words)])
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    with pytest.raises(SystemExit) as stop:
        app.main()
    return stop.value.code or 0


def test_a_study_compares_transfers_and_resumes_for_nothing(tmp_path):
    with service() as server:
        file = write_study(
            tmp_path,
            server.url,
            tasks={"tickets": "tickets/task.toml", "other": "other/task.toml"},
            teams=["zero-shot", "chain-of-thought"],
            searches={"full": SEARCH},
            transfers=[
                {"source": "tickets", "target": "other"},
                {"source": "tickets", "model": {"name": SMALL, "base_url": server.url}},
            ],
            budget={"tokens": 900_000},
        )
        found = run(file, plots=True)
        billed = server.simulator.tokens
        again = run(file)

    assert found.status == "finished" and found.spent.tokens == billed == server.simulator.tokens
    assert again.markdown == found.markdown == (found.folder / "table.md").read_text()
    assert sum(cell["allotted_tokens"] for cell in found.cells) <= 900_000
    assert all(0 < cell["spent_tokens"] <= cell["allotted_tokens"] for cell in found.cells)

    search = evo_mas.open_run(found.folder / "cells/tickets/full/seed-0")
    assert found.line("tickets", "full").accuracy.value == pytest.approx(search.audit.accuracy)
    assert found.line("tickets", "zero-shot").accuracy.value == pytest.approx(search.audit.baseline_accuracy)
    teams = {cell["column"]: cell["team"] for cell in found.cells if cell["variant"] == "full"}
    assert teams["tickets-to-other"] == teams[f"tickets-on-{SMALL}"] == search.selected.id
    moved, native = found.line(f"tickets-on-{SMALL}", "zero-shot"), found.line("tickets", "zero-shot")
    assert moved.versus_native.value == pytest.approx(moved.accuracy.value - native.accuracy.value)
    assert moved.versus_native.value < 0

    with (found.folder / "table.csv").open() as table:
        listed = [(row["column"], row["variant"], float(row["accuracy"])) for row in csv.DictReader(table)]
    assert listed == [(line.column, line.variant, line.accuracy.value) for line in found.lines]
    for plot, label in (("accuracy-tokens", "chain-of-thought"), ("hypervolume", "full")):
        assert label in "".join(ElementTree.parse(found.folder / f"{plot}.svg").getroot().itertext())


def test_rows_that_shaped_a_team_do_not_judge_it_on_another_task(tmp_path):
    with service() as server:
        file = write_study(
            tmp_path,
            server.url,
            tasks={"tickets": "tickets/task.toml", "resplit": "tickets/resplit.toml"},
            searches={"full": {"search": SEARCH["search"] | {"generations": 0}}},
            transfers=[{"source": "tickets", "target": "resplit"}],
        )
        (tmp_path / "tickets/resplit.toml").write_text(
            (tmp_path / "tickets/task.toml").read_text().replace("[task.split]", "[task.split]\nseed = 1")
        )
        found = run(file)
    source, target = (
        evo_mas.open_run(found.folder / f"cells/{n}/full/seed-0") for n in ("tickets", "resplit")
    )
    unseen = set(source.record.splits["audit"]) & set(target.record.splits["audit"])
    assert found.line("tickets-to-resplit", "full").rows == len(unseen) < SPLIT["audit"]


def test_a_failed_cell_spares_the_others_and_is_tried_again(tmp_path, monkeypatch, capsys):
    simulator, refusal = Simulator(WORLD, fresh=False), "<img src=x> \x1b[2J"

    def script(body):
        return error(401, refusal) if refusal and body["model"] == SMALL else simulator.complete(body)

    with Endpoint(script) as endpoint:
        small = {
            "model": {"name": SMALL, "base_url": endpoint.url},
            "search": SEARCH["search"] | {"generations": 0},
        }
        file = write_study(
            tmp_path,
            endpoint.url,
            teams=["zero-shot"],
            searches={"small": small},
            transfers=[{"source": "tickets", "model": {"name": "other", "base_url": endpoint.url}}],
        )
        assert command(monkeypatch, file, "--workers", 1) == 3
        shown = capsys.readouterr().out
        assert "| zero-shot |" in shown and "did not accept the key" in shown
        assert "It waits for tickets/small/seed-0" in shown
        assert "\\<img" in shown and "\x1b" not in shown

        refusal, before = "", len(endpoint.requests)
        assert command(monkeypatch, file, "--workers", 1, "--json") == 0
    assert json.loads(capsys.readouterr().out)["status"] == "finished"
    assert {body["model"] for body in endpoint.bodies[before:]} == {SMALL, "other"}


def test_a_spent_share_gives_a_partial_cell_that_a_larger_budget_completes(tmp_path):
    with service() as server:
        short = run(
            write_study(tmp_path, server.url, teams=["debate"], reply_tokens=1, budget={"tokens": 30_000})
        )
        assert server.simulator.tokens <= 30_000
        whole = run(write_study(tmp_path, server.url, teams=["debate"], budget={"tokens": 300_000}))
    assert short.status == "finished" and "(partial)" in short.markdown
    assert short.lines[0].rows < whole.lines[0].rows == SPLIT["audit"]
    assert server.simulator.calls == 7 * SPLIT["audit"]


def test_edits_to_a_begun_study_are_refused_before_they_cost(tmp_path):
    tables = {"searches": {"full": SEARCH}, "budget": {"calls": 300}}
    with service() as server:
        run(write_study(tmp_path, server.url, **tables))
        billed = server.requests
        with pytest.raises(
            evo_mas.InputError, match=r"tickets/full/seed-0 began, these changed: search\.staged"
        ):
            run(write_study(tmp_path, server.url, **tables, search={"staged": True}))
        with pytest.raises(evo_mas.InputError, match="no longer fits"):
            run(write_study(tmp_path, server.url, **tables, seeds=[1]))
        assert server.requests == billed
        grown = run(write_study(tmp_path, server.url, **tables | {"budget": {"calls": 600}}, seeds=2))
    assert grown.cells[0]["spent_calls"] == billed and grown.lines[0].seeds == 2


def test_cancelling_stops_the_spend_and_loses_nothing(tmp_path):
    async def interrupt(file, server):
        running = asyncio.create_task(evo_mas.astudy(file, workers=1))
        while server.requests < 4:
            await asyncio.sleep(0.01)
        running.cancel()
        with pytest.raises(asyncio.CancelledError):
            await running

    with service(latency=0.02) as server:
        asyncio.run(
            interrupt(write_study(tmp_path, server.url, concurrency=2, teams=["debate"], seeds=2), server)
        )
        assert server.requests < 7 * SPLIT["audit"]
        found = run(write_study(tmp_path, server.url, concurrency=32, teams=["debate"], seeds=2))
    assert server.requests == found.spent.calls == 2 * 7 * SPLIT["audit"]


KILLS_ONCE = """
import os, pathlib, signal

def score(reply, gold):
    mark = pathlib.Path(__file__).with_name("killed")
    if not mark.exists():
        mark.write_text(str(os.getpid()))
        os.kill(os.getpid(), signal.SIGKILL)
    return float(gold in reply)
"""


def test_processes_share_the_concurrency_limit_and_outlive_a_death(tmp_path):
    with service(latency=0.05) as server:
        file = write_study(tmp_path, server.url, concurrency=4, teams=["self-consistency"], seeds=2)
        (tmp_path / "tickets/metric.py").write_text(KILLS_ONCE)
        task = tmp_path / "tickets/task.toml"
        task.write_text(task.read_text().replace('metric = "label"', 'metric = "metric.py:score"'))
        found = run(file, workers=2)
    assert int((tmp_path / "tickets/killed").read_text()) != os.getpid()
    assert found.status == "finished" and 2 <= server.peak <= 4
    assert server.simulator.calls <= found.spent.calls <= 2 * 5 * SPLIT["audit"] + 4


def test_a_users_own_system_is_compared_with_its_optimized_prompts(tmp_path, pytestconfig):
    with Endpoint(lambda body: "two weeks") as endpoint:
        model = {"name": "m", "base_url": endpoint.url}
        study = {
            "tasks": {"handbook": pytestconfig.rootpath / "examples/document_qa/task.toml"},
            "teams": ["baseline", "zero-shot"],
            "searches": {"cepo": {}},
            "model": model,
            "optimizer": model,
        }
        found = run(study, out=tmp_path)
    run_of_cepo = evo_mas.open_run(tmp_path / "cells/handbook/cepo/seed-0")
    assert found.status == "finished" and found.cells[0]["team"] == run_of_cepo.record.baseline
    assert found.line("handbook", "baseline").tokens > found.line("handbook", "zero-shot").tokens
