"""Whatever has changed, the same folder goes on from its teams, and the audit stays honest."""

import pytest

import evo_mas
from evo_mas.database import open_database
from experiments.kills import result_of
from tests.support.endpoint import completion
from tests.support.parcels import BINS, Parcels, current_prompt, parcel_task, respond
from tests.support.runs import UNCAPPED

METRIC = "def score(reply, gold, question):\n    {}\n    return float(gold in reply)\n"


@pytest.fixture
def run(tmp_path):
    def run(task, service=None, **options):
        return evo_mas.run(task, tmp_path / "run", transport=service or Parcels(), report=False, **options)

    return run


def teach_all(body):
    """As `respond`, but an optimizer that learns every rule at once."""
    text = "\n".join(message["content"] for message in body["messages"])
    if "<current_prompt>" not in text:
        return respond(body)
    rules = " ".join(f"Paper that is {colour} means {place}." for colour, place in BINS.items())
    return f"<prompt>{current_prompt(text)} {rules}</prompt>"


def stop_after_a_generation(progress):
    if progress.generation >= 1:
        raise KeyboardInterrupt


def test_a_metric_that_raises_on_an_audit_row_can_be_mended_without_paying_again(run, tmp_path):
    file, service = tmp_path / "metric.py", Parcels()
    task = parcel_task(task={"metric": f"{file}:score"}, budget={"calls": 600})
    file.write_text(METRIC.format("pass"))
    whole = evo_mas.run(task, tmp_path / "whole", transport=Parcels(), report=False)
    row = whole.rows(split="audit")[0].input
    file.write_text(METRIC.format(f"assert {row!r} not in str(question)"))
    with pytest.raises(evo_mas.InputError):
        run(task, service)
    file.write_text(METRIC.format("pass  # mended"))
    mended = run(task, service)
    assert "the metric's code" in mended.stages[-1].changes
    assert (mended.audit.verdict, mended.audit.exploratory) == ("better", False)
    asked = [str(body["messages"]) for body in service.requests if "<current_prompt>" not in str(body)]
    assert len(asked) == len(set(asked)) and mended.spent.calls <= 600


def test_a_changed_setting_is_named_and_gets_a_new_look_on_other_rows_or_an_exploratory_one(run):
    first = run(parcel_task())
    second = run(parcel_task(model={"temperature": 0.3}))
    assert "model.temperature" in second.record.warnings[0]
    assert first.selected.id in second.stages[1].seeds
    assert second.audit.look == 2 and second.audit.exploratory
    measured = {team.id for team in second.teams.values() if team.complete}
    assert set(second.record.front) <= measured < set(second.teams)
    service = Parcels()
    assert result_of(run(parcel_task(model={"temperature": 0.3}), service)) == result_of(second)
    assert not service.requests


@pytest.mark.parametrize("seed", range(3))
def test_rows_that_shaped_teams_stay_out_of_the_audit_when_the_data_changes(run, seed):
    shaped, looked_at = set(), set()
    for rows in (72, 144, 288):
        split = {"train": 24, "dev": 24, "audit": 12 if rows == 72 else 60, "seed": seed + rows}
        result = run(parcel_task(rows, task={"split": split}))
        audited = set(result.audit.row_ids)
        assert not audited & shaped and (result.audit.exploratory or not audited & looked_at)
        shaped |= {*result.record.splits["train"], *result.record.splits["dev"]}
        looked_at |= audited
        assert shaped == {
            *result.record.inherited_rows,
            *result.record.splits["train"],
            *result.record.splits["dev"],
        }
    assert len(result.stages) == 3 and result.audit.verdict == "better"


def test_a_change_that_the_budget_cannot_pay_for_leaves_the_result_as_it_is(run, tmp_path):
    first = run(parcel_task())
    budget = {"calls": int(first.spent.calls) + 5}
    with pytest.raises(evo_mas.Paused, match=r"temperature.*Undo that, or raise"):
        run(parcel_task(model={"temperature": 0.3}, budget=budget))
    assert result_of(evo_mas.open_run(tmp_path / "run")) == result_of(first)


def test_another_task_is_not_mixed_into_the_folder(run):
    run(parcel_task())
    task, service = parcel_task(), Parcels()
    task["task"]["data"] = [row | {"text": f"Other {row['text']}"} for row in task["task"]["data"]]
    with pytest.raises(evo_mas.InputError, match="another task"):
        run(task, service)
    assert not service.requests


def test_a_replay_that_diverges_goes_on_from_the_leaders_that_a_paused_run_lists(trial):
    with pytest.raises(KeyboardInterrupt):
        evo_mas.run(trial.task, trial.out, transport=trial.service, progress=stop_after_a_generation)
    leaders = [team.id for team in evo_mas.open_run(trial.out).leaders]
    with open_database(trial.out, write=True) as database:
        database.connection.execute("DELETE FROM calls WHERE rowid = 1")
    run = trial.run()
    assert run.audit and "replayed" in run.stages[1].changes
    assert leaders and list(run.stages[1].seeds)[: len(leaders)] == leaders


def test_a_run_starts_from_what_a_diagnosis_found(run, tmp_path):
    task = parcel_task(120, diagnose={"candidates": 6, "grid": 2})
    found = evo_mas.diagnose(task, tmp_path / "run", transport=Parcels(teach_all))
    result = run(task | {"cepo": {"targets": "none", "coordinator": False}})
    assert found.headroom.worthwhile and result.selected.operator == "diagnosis"
    assert all(colour in str(result.selected.team) for colour in BINS)


def test_a_diagnosis_in_a_finished_runs_folder_keeps_the_budget(trial):
    trial.configure(search=UNCAPPED, budget={"calls": 700}, cepo={"executor_iterations": 50})
    trial.run()
    try:
        evo_mas.diagnose(trial.task, trial.out, transport=trial.service)
    except evo_mas.InputError as refusal:
        assert "too little left" in str(refusal)
    assert 400 < trial.service.calls <= 700


def test_how_a_model_is_reached_and_priced_is_no_change(run, monkeypatch):
    budget = {"calls": 300}
    first, service = run(parcel_task(budget=budget)), Parcels()
    monkeypatch.setenv("OTHER_KEY", "made-up")
    model = {"base_url": "http://127.0.0.1:9/v2", "api_key_env": "OTHER_KEY", "timeout": 7, "concurrency": 3}
    again = run(parcel_task(model=model | {"prices": {"input": 1, "output": 2}}, budget=budget), service)
    assert result_of(again) == result_of(first) and not service.requests


def test_more_generations_give_a_finished_run_a_new_stage(trial):
    first = trial.run()
    trial.configure(search={"generations": 4})
    assert (len(first.stages), len(trial.run().stages)) == (1, 2)


def test_a_budget_that_runs_out_on_the_baseline_pauses_until_it_is_raised(run):
    async def wordy(body):
        return completion("north", completion_tokens=body["max_tokens"] - 1)

    with pytest.raises(evo_mas.Paused, match=r"Raise \[budget\]"):
        run(parcel_task(budget={"tokens": 4500}, model={"concurrency": 1, "max_tokens": 700}), wordy)
    assert run(parcel_task(budget={"tokens": 50_000})).audit
