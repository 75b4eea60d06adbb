import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import evo_mas
from evo_mas.config.task_file import load_config
from evo_mas.errors import InputError, Paused
from evo_mas.tasks.task import load_rows
from genomes.document import Provenance
from genomes.genome import Agent, Genome
from tests.support.endpoint import error, last_message
from tests.support.exports import CASCADE, save_export
from tests.support.teams import INTERFACE, PANEL, evo_mas_command, labelled, route, save_task, save_team

LAZY = Genome.build([Agent("router", "Be lazy.")])


def half_right_when_lazy_or_tiny(body):
    return "billing" if "lazy" in body["messages"][0]["content"] or body["model"] == "tiny" else route(body)


def test_each_team_of_an_export_is_paid_for_once_and_paired_with_the_baseline(tmp_path, endpoint):
    endpoint.script = half_right_when_lazy_or_tiny
    task = save_task(tmp_path, endpoint.url, rows=40)
    rows = load_rows(load_config(task).task, tmp_path)[2]
    for name in ("recommended", "selected"):
        save_team(tmp_path / f"export/{name}.json")
    save_team(tmp_path / "export/baseline.json", LAZY, provenance=Provenance(rows=[r.id for r in rows[:15]]))
    result = evo_mas.eval(tmp_path / "export", task)
    best, baseline = result.teams
    assert (best.names, result.accuracy, result.examples) == (["recommended", "selected"], 1.0, 40)
    assert (baseline.accuracy, baseline.seen, baseline.unseen_accuracy) == (0.5, 15, 5 / 25)
    assert best.versus_baseline.difference == 0.5
    assert best.versus_baseline.interval[0] > 0
    assert 0 < best.latency["median"] <= best.latency["p95"]
    assert len(endpoint.requests) == 80
    assert (best.tokens + baseline.tokens) * 40 == pytest.approx(endpoint.billed_tokens)


@pytest.mark.parametrize(
    ("gate", "passed"),
    [
        ({"min_accuracy": 0.5}, True),
        ({"min_accuracy": 0.51}, False),
        ({"against": "t.json", "max_drop": 0.5}, True),
        ({"against": "t.json", "max_drop": 0.49}, False),
        ({"against": "t.json"}, False),
    ],
)
def test_the_gate_on_a_new_model(tmp_path, endpoint, monkeypatch, gate, passed):
    monkeypatch.chdir(tmp_path)
    endpoint.script = half_right_when_lazy_or_tiny
    team, task = save_team(tmp_path / "t.json"), save_task(tmp_path, endpoint.url, rows=6)
    assert evo_mas.eval(team, task, model="tiny", **gate).passed is passed


@pytest.mark.parametrize(
    ("filtered", "gate", "passed"),
    [
        ({"tiny"}, {"min_accuracy": 0.9}, False),
        ({"tiny"}, {"against": "t.json"}, False),
        ({"tiny", "small"}, {"against": "t.json"}, True),
    ],
)
def test_rejected_rows_count_against_a_team_at_the_gate(
    tmp_path, endpoint, monkeypatch, filtered, gate, passed
):
    monkeypatch.chdir(tmp_path)
    endpoint.script = lambda body: (
        error(400, "filtered")
        if body["model"] in filtered and "invoice" in last_message(body)
        else route(body)
    )
    team, task = save_team(tmp_path / "t.json"), save_task(tmp_path, endpoint.url, rows=6)
    result = evo_mas.eval(team, task, model="tiny", **gate)
    assert (result.accuracy, result.examples, result.passed) == (1.0, 3, passed)


def test_a_failed_gate_has_its_own_exit_code(tmp_path, endpoint):
    endpoint.script = lambda body: "billing"
    task = save_task(tmp_path, endpoint.url)
    done = evo_mas_command("eval", "zero-shot", "--task", task, "--min-accuracy", 0.9, "--json")
    result = json.loads(done.stdout)
    assert (done.returncode, result["accuracy"], result["examples"]) == (4, 0.5, 20)
    assert result["tokens"] == pytest.approx(endpoint.billed_tokens / 20)
    assert result["gate"]["passed"] is False


def test_a_spent_budget_gives_a_fair_sample_that_passes_no_gate(tmp_path, endpoint):
    team, kept = save_team(tmp_path / "t.json", PANEL), tmp_path / "calls"
    task = save_task(tmp_path, endpoint.url, rows=40, more="[budget]\ncalls = 60")
    result = evo_mas.eval(team, task, min_accuracy=0.5, resume=kept)
    assert len(endpoint.requests) <= 60
    assert 8 <= result.examples <= 15
    assert (result.accuracy, result.passed, result.summary()["complete"]) == (1.0, False, False)
    assert {"invoice" in last_message(body) for body in endpoint.bodies} == {True, False}

    assert evo_mas.eval(
        team, save_task(tmp_path, endpoint.url, rows=40), min_accuracy=0.5, resume=kept
    ).passed
    assert len(endpoint.requests) == 40 * 4


def test_a_pause_says_when_the_replies_were_not_kept(tmp_path, endpoint):
    endpoint.script = lambda body: error(402)
    with pytest.raises(Paused, match=r"out of credit.*--resume"):
        evo_mas.eval(save_team(tmp_path / "t.json"), save_task(tmp_path, endpoint.url))


def test_other_data_reaches_the_team_under_its_own_names_and_format(tmp_path, endpoint):
    interface = replace(INTERFACE, fields=("message",), answer_format="One word.")
    team = save_team(tmp_path / "t.json", Genome.build([Agent("a", sees=("message",))]), interface=interface)
    data = [*labelled(3), {"text": "A broken hinge", "label": "repairs"}]
    result = evo_mas.eval(team, save_task(tmp_path, endpoint.url), data=data)
    assert (result.accuracy, result.examples) == (0.75, 4)
    assert endpoint.bodies[0]["messages"][0]["content"] == "One word."
    assert result.notes == ["The team was never told of these labels: repairs."]


@pytest.mark.parametrize(
    ("options", "fields", "cause"),
    [
        ({"min_accuracy": 90}, ("text",), "fraction"),
        ({"max_drop": 0.1}, ("text",), "--against"),
        ({}, ("subject", "body"), "inputs are subject, body, but the task's are text"),
    ],
)
def test_a_mistake_is_refused_before_any_call(tmp_path, endpoint, options, fields, cause):
    team = save_team(tmp_path / "t.json", interface=replace(INTERFACE, fields=fields))
    with pytest.raises(InputError, match=cause):
        evo_mas.eval(team, save_task(tmp_path, endpoint.url), **options)
    assert not endpoint.requests


def test_a_new_model_under_a_money_cap_is_told_where_its_prices_go(tmp_path, endpoint):
    task = save_task(tmp_path, endpoint.url, more="prices = { input = 1, output = 1 }\n[budget]\nusd = 1")
    with pytest.raises(InputError, match=r"tiny.*\[\[model\]\] table"):
        evo_mas.eval(save_team(tmp_path / "t.json"), task, model="tiny")


def test_a_runs_folder_is_not_used_to_keep_replies(tmp_path, endpoint):
    run = shutil.copytree(Path(__file__).parents[2] / "fixtures/run-v1-coevolve", tmp_path / "run")
    with pytest.raises(InputError, match="is a run"):
        evo_mas.eval(save_team(tmp_path / "t.json"), save_task(tmp_path, endpoint.url), resume=run)
    assert not endpoint.requests


def test_each_agents_share_of_the_questions_and_the_dearest_questions(tmp_path, endpoint):
    data = [*labelled(18), {"text": "zzz", "label": "delivery"}, {"text": "qqq", "label": "delivery"}]
    teams = save_export(tmp_path / "teams", recommended=CASCADE)
    [card] = evo_mas.eval(teams, save_task(tmp_path, endpoint.url), data=data).teams
    assert card.agents == {"nearest": 1.0, "router": 0.1}
    assert card.tokens_p95 == pytest.approx(endpoint.billed_tokens / 2) == pytest.approx(10 * card.tokens)


@pytest.mark.parametrize(
    ("settings", "objections"),
    [
        ({}, []),
        ({"objective": "balanced_accuracy"}, ["balanced accuracy 0.5000 is under 0.8"]),
        ({"objective": "macro_f1"}, ["macro-F1 0.4737 is under 0.8"]),
        ({"floors": {"recall:billing": 0.9}}, ["recall:billing 0.0000 is under its floor of 0.9"]),
        ({"floors": {"recall:delivery": 0.9}}, []),
    ],
)
def test_the_gate_goes_by_the_objective_and_the_floors(tmp_path, endpoint, settings, objections):
    endpoint.script = lambda body: "delivery"
    task = {"task": {"data": labelled(36)[16:], "metric": "label", **settings}, "model": {"name": "small"}}
    result = evo_mas.eval(save_team(tmp_path / "t.json"), task, min_accuracy=0.8)
    summary = json.loads(json.dumps(result.summary()))
    assert (summary["gate"]["objections"], summary["mean_score"]) == (objections, 0.9)
    assert [(line["label"], line["recall"]) for line in summary["classes"]] == [
        ("billing", 0),
        ("delivery", 1),
    ]
    assert summary["confusion"] == {"billing": {"delivery": 2}, "delivery": {"delivery": 18}}


def test_named_metrics_are_each_reported(tmp_path, endpoint):
    endpoint.script = lambda body: "delivery"
    metric = {"exact": 1, "brief": {"metric": lambda reply, row: 1.0, "weight": 3}}
    task = {"task": {"data": labelled(4), "metric": metric}, "model": {"name": "small"}}
    result = evo_mas.eval(save_team(tmp_path / "t.json"), task)
    assert (result.teams[0].metrics, result.accuracy) == ({"exact": 0.5, "brief": 1.0}, 0.875)
    assert list(result.rows().frame()["metric:exact"]) == [0, 0, 1, 1]
