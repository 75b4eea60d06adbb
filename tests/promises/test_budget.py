"""The budget holds, ends in a usable result, and can be raised."""

import json
import random

import pytest

import evo_mas
from evo_mas.budget.planner import AUDIT_SHARE
from evo_mas.errors import InputError
from evo_mas.models.spend import Spend
from evo_mas.usage import Usage
from experiments.kills import result_of
from tests.support.endpoint import Endpoint, last_message, metered
from tests.support.runs import CONCURRENCY, UNCAPPED, Trial

PRICED = {"prices": {"input": 1.0, "output": 4.0}, "max_tokens": 600}


@pytest.mark.parametrize(("unit", "cap"), [("calls", 200), ("tokens", 40_000), ("usd", 0.06)])
def test_a_spent_budget_ends_with_an_audit_and_raising_it_goes_on(trial, unit, cap):
    trial.configure(search=UNCAPPED, model=PRICED, budget={unit: cap})
    first = trial.run()
    assert first.status == "finished" and first.front and first.audit
    assert (first.spent.calls, first.spent.tokens) == (trial.service.calls, trial.service.tokens)
    assert getattr(first.spent, unit) <= cap
    assert sum(first.spend_by_purpose.values(), Usage()).calls == first.spent.calls

    trial.configure(search=UNCAPPED, model=PRICED, budget={unit: 4 * cap})
    second = trial.run()
    assert second.status == "finished" and second.audit
    assert len(second.proposals) > len(first.proposals)
    assert second.spent.calls == trial.service.calls
    assert getattr(first.spent, unit) < getattr(second.spent, unit) <= 4 * cap


@pytest.mark.parametrize(("unit", "cap"), [("calls", 250), ("tokens", 90_000)])
def test_billed_replies_that_never_arrive_cannot_break_the_cap_or_cost_the_audit(trial, unit, cap):
    rng = random.Random(0)

    async def lossy(body):
        reply = trial.service.complete(body)
        return "<html>" if rng.random() < 0.2 else reply

    trial.configure(search=UNCAPPED, model=PRICED, budget={unit: cap})
    run = trial.run(lossy, report=True)
    assert getattr(trial.service, unit) <= getattr(run.spent, unit) <= cap
    assert run.status == "finished" and run.front and run.audit
    assert (trial.out / "report.html").exists()


def test_a_hard_stop_keeps_the_teams_that_were_already_paid_for(tmp_path):
    """The paper protocol starts all its first teams at once, and lost replies use up their budget."""
    trial = Trial(tmp_path, "coevolve")

    async def lossy(body):
        reply = trial.service.complete(body)
        return "<html>" if trial.service.calls % 4 == 0 else reply

    trial.configure(search={"protocol": "paper"}, budget={"calls": 400})
    run = trial.run(lossy)
    stopped = [proposal for proposal in run.proposals if "budget ran out" in proposal.reason]
    assert stopped and run.audit
    assert len([team for team in run.teams.values() if team.complete]) > 1


def test_the_judge_the_optimizer_and_the_audit_share_one_budget(trial):
    sent = []

    async def transport(body):
        sent.append(body)
        if body["model"] == "referee":
            return metered(body, f"Verdict: {'correct' if len(last_message(body)) % 2 else 'incorrect'}")
        return trial.service.complete(body)

    tables = {"task": {"metric": "judge"}, "judge": {"name": "referee"}, "budget": {"calls": 500}}
    trial.configure(search=UNCAPPED, **tables)
    run = trial.run(transport)
    assert run.audit and len(sent) == run.spent.calls <= 500
    assert {"search", "optimizer", "judge", "audit"} <= run.spend_by_purpose.keys()


@pytest.mark.parametrize("protocol", ["efficient", "paper"])
def test_a_time_limit_ends_with_an_audit_even_when_the_service_slows_down(trial, protocol, monkeypatch):
    monkeypatch.setattr(Spend, "seconds", property(lambda _: clock[0]))
    clock = [0.0]

    async def transport(body):
        clock[0] += 0.1 if trial.service.calls < 60 else 2
        return trial.service.complete(body)

    trial.configure(search=UNCAPPED | {"protocol": protocol}, budget={"minutes": 2})
    run = trial.run(transport)
    assert run.status == "finished" and run.audit
    assert 60 < clock[0] <= 120 * (1 + AUDIT_SHARE) + 4 * CONCURRENCY


def test_a_raise_too_small_to_pay_for_another_audit_leaves_the_result_alone(trial, caplog):
    trial.configure(search=UNCAPPED, budget={"calls": 45})
    first = result_of(trial.run())
    trial.configure(search=UNCAPPED, budget={"calls": 46})
    assert result_of(trial.run()) == first and "Raise it further" in caplog.text


def test_a_budget_raised_in_mid_search_is_used(trial):
    def crash(progress):
        if progress.generation >= 1:
            raise KeyboardInterrupt

    trial.configure(search=UNCAPPED, budget={"calls": 300})
    with pytest.raises(KeyboardInterrupt):
        evo_mas.run(trial.task, trial.out, transport=trial.service, progress=crash)
    trial.configure(search=UNCAPPED, budget={"calls": 600})
    run = trial.run()
    assert len(run.audits) == 1 and 300 < run.spent.calls == trial.service.calls <= 600


def test_a_dry_run_estimates_within_the_budget_and_neither_calls_nor_writes(trial, monkeypatch, capsys):
    with Endpoint() as endpoint:
        trial.configure(url=endpoint.url, search=UNCAPPED, model=PRICED, budget={"usd": 0.2})
        assert trial.command(monkeypatch, "run", trial.task, "--out", trial.out, "--dry-run", "--json") == 0
    estimate = json.loads(capsys.readouterr().out)
    assert not endpoint.requests and not trial.out.exists()
    assert 0.15 < estimate["usd"] <= 0.2 and 0 < estimate["detectable_gain"] <= 1


@pytest.mark.parametrize(
    ("tables", "cause"),
    [({"budget": {"usd": 5}}, "prices"), ({"budget": {"calls": 3}}, "budget"), ({"model": PRICED}, "budget")],
)
def test_a_budget_that_cannot_be_kept_is_refused_before_any_call(trial, tables, cause):
    trial.configure(**tables)
    with pytest.raises(InputError, match=cause):
        trial.run()
    assert trial.service.calls == 0


def test_the_top_of_a_dry_runs_range_covers_a_model_that_reasons_at_length(trial):
    async def reasoning(body):
        reply = trial.service.complete(body)
        for count in ("completion_tokens", "total_tokens"):
            reply["usage"][count] += 1500
        return reply

    trial.configure(search=UNCAPPED, model={"prices": PRICED["prices"]}, budget={"calls": 200})
    estimate, spent = evo_mas.estimate(trial.task), trial.run(reasoning).spent
    assert estimate.low.usd <= estimate.usd < spent.usd / 2 and spent.usd <= estimate.high.usd
    assert spent.calls <= estimate.high.calls <= 200
