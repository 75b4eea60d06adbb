"""A stopped run goes on to the same result, and pays again only for what was in flight."""

import asyncio
import multiprocessing
import random
import signal

import pytest

import evo_mas
from evo_mas.store.run_store import RunStore
from experiments.kills import result_of
from experiments.simulator.server import Server
from tests.support.runs import CONCURRENCY, UNCAPPED, run_until_signal


@pytest.fixture(scope="module")
def processes():
    context = multiprocessing.get_context("forkserver")  # imports the product once for all kills
    context.set_forkserver_preload(["tests.support.runs", "evo_mas.runs.run"])
    return context


def test_kills_in_baseline_search_and_audit_change_nothing(trial, unbroken, expected, processes):
    total = int(unbroken.spent.calls)
    moments = [3, total // 3, total // 3, total - 2 * (total // 3) - 10]
    for calls in moments:
        process = processes.Process(
            target=run_until_signal, args=(trial.task, trial.out, calls, signal.SIGKILL)
        )
        process.start()
        process.join()
        assert process.exitcode == -signal.SIGKILL
        assert evo_mas.open_run(trial.out).status == "paused"
    run = trial.run()
    bill = [int(line) for line in trial.out.with_suffix(".bill").read_text().split()]
    assert result_of(run) == expected
    assert total < len(bill) + trial.service.calls <= run.spent.calls <= total + len(moments) * CONCURRENCY
    assert sum(bill) + trial.service.tokens <= run.spent.tokens


def test_a_search_on_a_tight_budget_resumes_exactly_from_any_stage(trial, monkeypatch):
    """Here what is left of the budget shapes the choice and the audit."""
    stores, write = [], RunStore.write

    def write_and_copy(store, *records):
        write(store, *records)
        stores.append(store._database.connection.serialize())

    trial.configure(split={"train": 12, "dev": 30, "audit": 300}, search=UNCAPPED, budget={"calls": 1000})
    with monkeypatch.context() as patch:
        patch.setattr(RunStore, "write", write_and_copy)
        run = trial.run()
    for stage, store in {
        "search": stores[len(stores) // 2],
        "choice": stores[-3],
        "audit": stores[-2],
    }.items():
        trial.out = trial.folder / stage
        trial.out.mkdir()
        (trial.out / "run.sqlite").write_bytes(store)
        assert result_of(trial.run(shuffled(trial.service))) == result_of(run)


def shuffled(service):
    rng = random.Random(0)

    async def transport(body):
        for _ in range(rng.randrange(10)):
            await asyncio.sleep(0)
        return service.complete(body)

    return transport


def test_the_order_of_replies_changes_nothing(trial, expected):
    assert result_of(trial.run(shuffled(trial.service))) == expected


@pytest.fixture
def background_job():
    """A script starts one with SIGINT ignored."""
    before = signal.signal(signal.SIGINT, signal.SIG_IGN)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.usefixtures("background_job")
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_pauses_keeps_the_calls_in_flight_and_says_how_to_go_on(
    stop, trial, unbroken, expected, monkeypatch, capsys
):
    complete = trial.service.complete

    def interrupting(body):
        if trial.service.calls == unbroken.spent.calls // 2:
            signal.raise_signal(stop)
        return complete(body)

    monkeypatch.setattr(trial.service, "complete", interrupting)
    with Server(trial.service) as server:
        trial.configure(url=server.url)
        assert trial.command(monkeypatch) == 3
    assert "same command" in capsys.readouterr().err
    assert evo_mas.open_run(trial.out).status == "paused"
    run = trial.run()
    assert result_of(run) == expected
    assert trial.service.calls == run.spent.calls == unbroken.spent.calls


def test_running_a_finished_run_again_pays_nothing(trial, expected):
    calls = trial.run().spent.calls
    assert result_of(trial.run()) == expected and trial.service.calls == calls
