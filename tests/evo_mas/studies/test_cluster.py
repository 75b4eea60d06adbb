import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

import evo_mas
from experiments.simulator.service import Simulator
from experiments.studies.loopback import cluster, kill, wait_until
from tests.support.endpoint import Endpoint
from tests.support.studies import SEARCH, WORLD, write_study

KEY = "only-the-workers-know-this"
CONCURRENCY = 6
METRIC = """
import multiprocessing
import os
from pathlib import Path
from reading import last_word

AT_HOME = "HOME_ALLOWED" in os.environ

def score(reply, gold):
    assert not multiprocessing.current_process().daemon
    assert str(Path(__file__).parent) != Path(__file__).with_name("home.txt").read_text() or AT_HOME
    return float(last_word(reply) == gold)
"""


def with_own_metric(folder):
    """It needs a neighbour and a further file, and fails if a worker reads it from the study's disk."""
    (folder / "metric.py").write_text(METRIC)
    (folder / "reading.py").write_text("def last_word(text):\n    return text.split()[-1]\n")
    (folder / "home.txt").write_text(str(folder))
    task = folder / "task.toml"
    task.write_text(task.read_text().replace('metric = "label"', 'metric = "metric.py:score"'))


def stored(folder):
    with closing(sqlite3.connect(folder / "run.sqlite")) as connection:
        return set(connection.execute("SELECT key, text FROM calls"))


def test_a_cluster_that_loses_a_worker_gives_the_local_table(tmp_path, monkeypatch):
    with Endpoint(Simulator(WORLD, fresh=False).complete) as endpoint:
        file = write_study(
            tmp_path,
            endpoint.url,
            concurrency=CONCURRENCY,
            model={"api_key_env": "STUDY_KEY"},
            teams=["zero-shot"],
            searches={"full": SEARCH},
            seeds=2,
            ship=["tickets/home.txt"],
            budget={"tokens": 2_000_000},
        )
        with_own_metric(tmp_path / "tickets")
        with monkeypatch.context() as home:
            home.setenv("STUDY_KEY", "the-key-at-home-is-another")
            home.setenv("HOME_ALLOWED", "1")
            local = evo_mas.study(file, tmp_path / "local", workers=1, plots=False)
        unbroken = len(endpoint.requests)
        endpoint.requests.clear()

        with cluster(tmp_path / "dask", 2, {"STUDY_KEY": KEY}) as dask, ThreadPoolExecutor(1) as thread:
            out = tmp_path / "cluster"
            running = thread.submit(evo_mas.study, file, out, scheduler=dask.address, plots=False)
            searches = [out / "cells/tickets/full" / f"seed-{seed}" for seed in (0, 1)]
            wait_until(lambda: running.done() or all(well_begun(folder) for folder in searches))
            assert not running.done(), running.result().markdown
            kill(dask.workers[0])
            remote = running.result()

            # One thread is left, which joblib alone would take as a reason to work at home.
            again = write_study(
                tmp_path / "again",
                endpoint.url,
                model={"api_key_env": "STUDY_KEY"},
                teams=["zero-shot"],
                ship=["tickets/home.txt"],
                budget={"calls": 16},
            )
            with_own_metric(tmp_path / "again/tickets")
            (tmp_path / "again/tickets/reading.py").write_text("def last_word(text):\n    return ''\n")
            alone = evo_mas.study(again, scheduler=dask.address, plots=False)

    assert alone.lines[0].accuracy.value == 0 < remote.lines[0].accuracy.value  # no code is left over
    assert local.status == remote.status == alone.status == "finished"
    assert remote.markdown == local.markdown
    assert stored(searches[0]) == stored(tmp_path / "local/cells/tickets/full/seed-0")
    billed = len(endpoint.requests) - alone.spent.calls
    # Beside the calls in flight: after a loss, output caps are tighter and a few replies are asked again.
    assert unbroken <= billed <= remote.spent.calls <= unbroken * 1.01 + CONCURRENCY // 2
    assert {request.headers["Authorization"] for request in endpoint.requests} == {f"Bearer {KEY}"}
    assert not any(KEY.encode() in path.read_bytes() for path in out.rglob("*") if path.is_file())


def well_begun(folder):
    try:
        return evo_mas.open_run(folder).spent.calls > 10
    except evo_mas.InputError:
        return False


def test_a_scheduler_that_is_not_one_is_bad_input(tmp_path):
    file = write_study(tmp_path, "http://127.0.0.1:9/v1", teams=["zero-shot"])
    with pytest.raises(evo_mas.InputError, match="cannot reach a Dask scheduler"):
        evo_mas.study(file, scheduler="nonsense://nowhere")
