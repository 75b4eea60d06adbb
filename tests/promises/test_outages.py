"""What the service does wrong never becomes a wrong answer."""

import pytest

import evo_mas
from evo_mas.config.task_file import load_config
from evo_mas.models import gateway
from evo_mas.tasks.task import load_task
from experiments.kills import result_of
from experiments.simulator.server import Faults, Server
from tests.support.endpoint import Endpoint, error


def test_a_run_with_three_in_ten_requests_failing_equals_a_clean_one(trial, expected):
    faults = Faults(rate_limit=0.06, server_error=0.08, reset=0.07, stall=0.01, broken_body=0.08)
    with Server(trial.service, faults=faults) as server:
        trial.configure(url=server.url, model={"timeout": 0.3})
        run = evo_mas.run(trial.task, trial.out, report=False)
    assert server.injected.total() > 0.2 * server.requests
    assert result_of(run) == expected


@pytest.mark.parametrize("failure", [lambda: error(503), lambda: error(429, type="insufficient_quota")])
def test_a_long_outage_or_lost_credit_pauses_and_loses_nothing(
    trial, unbroken, expected, failure, monkeypatch, capsys
):
    def script(body):
        return failure() if trial.service.calls >= unbroken.spent.calls // 2 else trial.service.complete(body)

    monkeypatch.setattr(gateway, "PATIENCE_SECONDS", 0.1)
    with Endpoint(script) as endpoint:
        trial.configure(url=endpoint.url)
        assert trial.command(monkeypatch) == 3
    assert "same command" in capsys.readouterr().err
    assert evo_mas.open_run(trial.out).status == "paused"
    assert result_of(trial.run()) == expected
    assert trial.service.calls == unbroken.spent.calls


def test_a_row_that_the_service_always_refuses_is_set_aside(trial, unbroken):
    config = load_config(trial.task)
    row = load_task(config.task, config.folder).dev[3]

    def script(body):
        refused = body["messages"][-1]["content"].startswith(row.question.text())
        return error(400, code="content_filter") if refused else trial.service.complete(body)

    with Endpoint(script) as endpoint:
        trial.configure(url=endpoint.url)
        run = evo_mas.run(trial.task, trial.out, report=False)
    assert run.record.set_aside == [row.id]
    assert {team.rows for team in run.front} == {unbroken.selected.rows - 1}
