"""Mirrors a run's records to MLflow. It reads the run's folder from a thread, so no call waits for it."""

import logging
import os
import re
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from evo_mas.deploy.export import export
from evo_mas.errors import InputError
from evo_mas.phrases import clipped
from evo_mas.report.tallies import flat_settings
from evo_mas.store.run import Run, open_run

ID_FILE = "mlflow-run-id"  # so that a resumed run goes on in the same MLflow run
SECONDS_BETWEEN_UPDATES = 30.0
LONGEST_VALUE = 500  # which every MLflow server takes
# MLflow's own defaults report usage to its makers, wait for minutes on a server that is down,
# and print to stdout, which holds only our result.
_DEFAULTS = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "30",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
}

_log = logging.getLogger(__name__)


@contextmanager
def tracking(experiment: str, folder: Path) -> Iterator[None]:
    """Raises only on entry, when nothing has been paid for."""
    tracker, ended = _connect(experiment, folder), threading.Event()

    def follow() -> None:
        while not ended.wait(SECONDS_BETWEEN_UPDATES):
            tracker.update()

    thread = threading.Thread(target=follow, name="evo-mas tracking", daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
        tracker.close()


def _connect(experiment: str, folder: Path) -> "Tracker":
    for name, value in _DEFAULTS.items():
        os.environ.setdefault(name, value)
    try:
        return Tracker(experiment, folder)
    except ImportError as error:
        raise InputError(f"[tracking] needs MLflow ({error}): pip install 'evo-mas[mlflow]'") from None
    except Exception as error:  # each of MLflow's stores has errors of its own
        raise InputError(
            f"cannot log to the MLflow experiment {experiment!r}: {_cause(error)} "
            "Check MLFLOW_TRACKING_URI, or remove [tracking]."
        ) from None


class Tracker:
    def __init__(self, experiment: str, folder: Path) -> None:
        from mlflow import MlflowClient

        self._client, self._folder, self._warned = MlflowClient(), folder, False
        self._id = self._resumed_or_new(experiment)
        self._client.update_run(self._id, status="RUNNING")
        self._params = dict(self._client.get_run(self._id).data.params)
        logged = self._client.get_metric_history(self._id, "generation")
        self._steps = {metric.step for metric in logged}

    def update(self) -> None:
        self._attempt(self._log_settings, self._log_generations)

    def close(self) -> None:
        self._warned = False  # earlier trouble is made up for here, so trouble now is news
        self._attempt(self._log_settings, self._log_generations, self._log_results, self._log_files)
        with suppress(Exception):
            self._client.set_terminated(self._id, self._status())

    def _resumed_or_new(self, name: str) -> str:
        from mlflow.exceptions import MlflowException

        known, file = self._client.get_experiment_by_name(name), self._folder / ID_FILE
        experiment = known.experiment_id if known else self._client.create_experiment(name)
        with suppress(FileNotFoundError, MlflowException):  # of another store, or deleted since
            info = self._client.get_run(file.read_text().strip()).info
            if (info.experiment_id, info.lifecycle_stage) == (experiment, "active"):
                return str(info.run_id)
        run_id = str(self._client.create_run(experiment, run_name=self._folder.resolve().name).info.run_id)
        file.write_text(run_id)
        return run_id

    def _status(self) -> str:
        with suppress(InputError):
            return "FINISHED" if open_run(self._folder).status == "finished" else "KILLED"
        return "FAILED"

    def _attempt(self, *steps: Callable[[Run], None]) -> None:
        try:
            run = open_run(self._folder)
        except InputError:
            return  # nothing is on record yet
        for step in steps:
            try:
                step(run)
            except Exception as error:
                if not self._warned:
                    _log.warning("MLflow lacks part of this run, which is itself intact: %s", _cause(error))
                self._warned = True

    def _log_settings(self, run: Run) -> None:
        from mlflow.entities import Param, RunTag

        settings = flat_settings(run.record.settings | {"data_hash": run.record.data_hash})
        values = {_key(name): clipped(value, LONGEST_VALUE) for name, value in settings}
        new = {name: value for name, value in values.items() if name not in self._params}
        # A parameter cannot change, but a budget can.
        changed = {name: value for name, value in values.items() if self._params.get(name, value) != value}
        params = [Param(name, value) for name, value in new.items()]
        tags = [RunTag(f"changed.{name}", value) for name, value in changed.items()]
        if params or tags:
            self._client.log_batch(self._id, params=params, tags=tags)
        self._params |= values

    def _log_generations(self, run: Run) -> None:
        figures = {}
        for generation in run.generations:
            if generation.index not in self._steps:
                numbers = {name: value for name, value in generation if isinstance(value, float)}
                figures[generation.index] = numbers | {
                    "generation": generation.index,
                    "front_size": len(generation.front),
                    "work_tokens": generation.work.tokens,
                    **{f"control.{name}": value for name, value in generation.control.items()},
                }
        self._log_metrics(figures)
        self._steps |= figures.keys()

    def _log_results(self, run: Run) -> None:
        figures = {f"spent.{name}": getattr(run.spent, name) for name in ("calls", "tokens", "usd")}
        tags = {"status": run.status, "reason": clipped(run.record.reason, LONGEST_VALUE)}
        if audit := run.audit:
            tags |= {"verdict": audit.verdict, "recommended": audit.recommended}
            for part in ("recommended", "baseline"):
                if result := audit.teams.get(getattr(run.record, part)):
                    figures |= {
                        f"{part}.{name}": getattr(result, name) for name in ("accuracy", "tokens", "usd")
                    }
        self._log_metrics({max(self._steps, default=0): figures})
        for name, value in tags.items():
            self._client.set_tag(self._id, name, value)

    def _log_files(self, run: Run) -> None:
        self._client.log_dict(self._id, {"front": run.summary()["front"]}, "front.json")
        if (report := self._folder / "report.html").exists():
            self._client.log_artifact(self._id, str(report))
        if run.status == "finished":
            with tempfile.TemporaryDirectory() as teams:
                export(run, teams)
                self._client.log_artifacts(self._id, teams, "export")

    def _log_metrics(self, by_step: Mapping[int, Mapping[str, float]]) -> None:
        from mlflow.entities import Metric

        now = int(1000 * time.time())
        metrics = [
            Metric(_key(name), float(value), now, step)
            for step, figures in by_step.items()
            for name, value in figures.items()
        ]
        if metrics:
            self._client.log_batch(self._id, metrics=metrics)


def _key(name: str) -> str:
    """MLflow takes few characters in a name, and none that could be read as a path."""
    return re.sub(r"[^\w.-]+|\.{2,}", "_", name).strip("._")[:200]


def _cause(error: Exception) -> str:
    """A tracking address may hold a password."""
    return clipped(re.sub(r"//[^/\s]*@", "//", " ".join(str(error).split())), 300).rstrip(".") + "."
