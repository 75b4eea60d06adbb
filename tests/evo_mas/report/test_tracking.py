"""[tracking], on a real MLflow store in SQLite."""

import sys
import time
from pathlib import Path

import pytest

import evo_mas
from evo_mas.runs import tracking
from tests.support.runs import Trial


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mlflow")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
        patch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{folder / 'mlflow.db'}")
        patch.chdir(folder)  # where it keeps artifacts
        from mlflow import MlflowClient

        yield MlflowClient()


@pytest.fixture
def tracked(store, tmp_path):
    trial = Trial(tmp_path, "coevolve")
    trial.configure(tracking={"mlflow": tmp_path.name})
    return trial


def logged(store, trial):
    return store.search_runs([store.get_experiment_by_name(trial.folder.name).experiment_id])


def test_settings_generations_the_front_and_the_export_are_logged(store, tracked, tmp_path):
    run = tracked.run(report=True)
    (entry,) = logged(store, tracked)
    assert (entry.info.status, entry.data.tags["verdict"]) == ("FINISHED", run.audit.verdict)
    assert entry.data.params["search.generations"] == "2" and "127.0.0.1" not in str(entry.data.params)
    assert entry.data.metrics["baseline.accuracy"] == run.audit.baseline_accuracy
    assert entry.data.metrics["spent.tokens"] == run.spent.tokens
    history = store.get_metric_history(entry.info.run_id, "best_accuracy")
    assert sorted((m.step, m.value) for m in history) == [(g.index, g.best_accuracy) for g in run.generations]
    files = Path(store.download_artifacts(entry.info.run_id, "", tmp_path))
    assert run.front[0].id in (files / "front.json").read_text() and (files / "report.html").exists()
    assert evo_mas.load(files / "export", task=tracked.task).file.genome.id == run.recommended.id


def test_a_resumed_run_goes_on_in_the_same_entry_and_is_logged_as_it_goes(store, tracked, monkeypatch):
    monkeypatch.setattr(tracking, "SECONDS_BETWEEN_UPDATES", 0.02)

    def interrupt(progress):
        if progress.stage == "auditing":
            while "generation" not in logged(store, tracked)[0].data.metrics:
                time.sleep(0.02)
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        evo_mas.run(tracked.task, tracked.out, transport=tracked.service, progress=interrupt, report=False)
    assert logged(store, tracked)[0].info.status == "KILLED"
    tracked.configure(tracking={"mlflow": tracked.folder.name}, search={"generations": 3})
    run = tracked.run()
    (entry,) = logged(store, tracked)
    assert (entry.info.status, entry.data.tags["changed.search.generations"]) == ("FINISHED", "3")
    steps = [metric.step for metric in store.get_metric_history(entry.info.run_id, "generation")]
    assert sorted(steps) == [generation.index for generation in run.generations]


def test_a_store_that_fails_midway_does_not_end_the_run(store, tracked, caplog):
    def delete(progress):
        for entry in logged(store, tracked):
            store.delete_run(entry.info.run_id)

    run = evo_mas.run(tracked.task, tracked.out, transport=tracked.service, progress=delete, report=False)
    assert run.status == "finished" and caplog.text.count("MLflow lacks part of this run") == 1


def test_a_store_that_cannot_be_used_is_named_before_any_call(tracked, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "nonsense://user:made-up-secret@localhost")
    with pytest.raises(evo_mas.InputError, match="MLFLOW_TRACKING_URI") as refusal:
        tracked.run()
    assert "made-up-secret" not in str(refusal.value)
    monkeypatch.setitem(sys.modules, "mlflow", None)
    with pytest.raises(evo_mas.InputError, match=r"evo-mas\[mlflow\]"):
        tracked.run()
    assert tracked.service.calls == 0
