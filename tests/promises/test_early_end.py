"""A search that lost calls, the cap or the clock cut short keeps what it has found."""

import random

import pytest

import evo_mas
from evo_mas.budget.planner import AUDIT_SHARE
from evo_mas.models.spend import Spend
from evo_mas.runs import stage
from tests.support.endpoint import Endpoint, error, metered
from tests.support.parcels import Parcels, parcel_task, respond

ENDLESS = {"executor_iterations": 100}


@pytest.fixture(params=["coevolve", "cepo"])
def run(request, tmp_path):
    def run(transport, rows=360, **tables):
        task = parcel_task(rows, search={"mode": request.param}, cepo=ENDLESS, **tables)
        return evo_mas.run(task, tmp_path / "run", transport=transport, report=False)

    return run


def kept_its_gain(run):
    return run.audit.verdict == "better" and run.recommended.id == run.selected.id != run.record.baseline


@pytest.mark.parametrize("start", [0, 400, 650])
def test_replies_that_are_billed_and_lost_from_any_point_on_leave_the_leaders_audited(run, start):
    rng, service = random.Random(0), Parcels()

    async def lossy(body):
        reply = await service(body)
        return "<html>" if len(service.requests) > start and rng.random() < 0.3 else reply

    result = run(lossy, budget={"calls": 1000})
    assert kept_its_gain(result) and len(service.requests) <= result.spent.calls <= 1000


@pytest.mark.parametrize("slowdown", [1, 10])
def test_a_tight_clock_leaves_the_leaders_audited(run, slowdown, monkeypatch):
    clock, service = [0.0], Parcels()
    monkeypatch.setattr(Spend, "seconds", property(lambda _: clock[0]))

    async def slow(body):
        clock[0] += 0.06 * (slowdown if len(service.requests) > 600 else 1)
        return await service(body)

    assert kept_its_gain(run(slow, budget={"minutes": 1}))


def test_rows_over_the_context_use_none_of_the_budget(run):
    data = parcel_task(360)["task"]["data"]
    for row in data[::10]:
        row["text"] += " and so on" * 4000

    def script(body):
        if len(str(body["messages"])) > 30_000:
            return error(
                400, "This model's maximum context length is 4096 tokens.", code="context_length_exceeded"
            )
        return metered(body, respond(body))

    with Endpoint(script) as endpoint:
        result = run(None, task={"data": data}, model={"base_url": endpoint.url}, budget={"tokens": 150_000})
    assert kept_its_gain(result)
    assert result.spent.tokens > 75_000 or "budget" not in result.record.reason


def test_a_leader_that_cannot_be_completed_is_chosen_on_the_rows_that_can_be_paid_for(tmp_path, monkeypatch):
    clock, service = [0.0], Parcels()
    monkeypatch.setattr(Spend, "seconds", property(lambda _: clock[0]))

    def slow_down_at_the_first_gain(progress):
        if any(team.accuracy > 0.5 and not team.complete for team in progress.front) and not clock[0]:
            clock[0] = 60.0

    async def transport(body):
        clock[0] += 0.2 * bool(clock[0])
        return await service(body)

    search = {"mode": "coevolve", "without": ["no_call", "retrieval", "examples"]}
    task = parcel_task(600, search=search, model={"concurrency": 4}, budget={"minutes": 1, "calls": 20_000})
    result = evo_mas.run(
        task, tmp_path, transport=transport, progress=slow_down_at_the_first_gain, report=False
    )
    assert result.selected.id != result.record.baseline and result.audit
    assert {team.rows for team in result.front} == {result.selected.rows} and result.selected.rows < 200
    assert f"compared on {result.selected.rows} of" in " ".join(result.record.warnings)


def test_after_lost_calls_the_ending_wants_no_more_for_the_audit_than_was_set_aside(run, monkeypatch):
    rng, service, wanted, choose = random.Random(0), Parcels(), [], stage.choose

    async def lossy(body):
        return "<html>" if rng.random() < 0.3 else await service(body)

    def watched(contenders, planner, reserve, *rest):
        wanted.append(reserve.audit_cost(contenders[0].row_cost).calls)
        return choose(contenders, planner, reserve, *rest)

    monkeypatch.setattr(stage, "choose", watched)
    result = run(lossy, budget={"calls": 1000})
    lost = result.generations[-1].outlook.lost.calls
    assert lost > 100 and wanted[0] <= AUDIT_SHARE * (1000 - lost)
    assert result.teams[next(iter(result.stages[0].contenders))].complete
