"""A cell on a Dask worker: it asks the study for its files and its store, and sends every write back."""

import multiprocessing
import pickle
import sys
from collections.abc import Generator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from inspect import getattr_static
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

from distributed import Queue, get_client

from evo_mas.database import DATABASE_FILE, open_database
from evo_mas.errors import Paused
from evo_mas.studies.job import CellJob, do_job, failed_result
from evo_mas.studies.mirror import MirroredDatabase, Statements
from evo_mas.studies.pool import Finished
from evo_mas.studies.results import CellResult
from evo_mas.studies.shipping import unpack

PATIENCE_SECONDS = 120


@dataclass(frozen=True)
class WorkerMessage:
    cell: str
    attempt: str  # also names the queue for the answer
    statements: Statements | None  # None: the attempt begins


@dataclass(frozen=True)
class CellInputs:
    job: CellJob
    folder: str  # the task's, among `files`
    files: dict[str, bytes]
    store: bytes


@dataclass(frozen=True)
class StudyMessage:
    inputs: CellInputs | None = None
    stop: bool = False  # wind down; writes are still taken
    refusal: CellResult | None = None  # this attempt is over, and ends so


def work(cell: str, inbox: str) -> Finished:
    """Dask runs this again elsewhere if its worker dies, and it then goes on from the study's copy."""
    # Dask's workers are daemons, which may not start the processes that scoring needs.
    multiprocessing.current_process().daemon = False
    channel = _Channel(cell, inbox)
    try:
        inputs = channel.send(None).inputs
        assert inputs
        with _scratch() as scratch:
            folder = Path(scratch, "run")
            folder.mkdir()
            (folder / DATABASE_FILE).write_bytes(inputs.store)
            config = unpack(inputs.files, inputs.folder, inputs.job.config, Path(scratch, "files"))
            with open_database(folder, write=True) as own:
                database = MirroredDatabase(own, channel.send)
                return cell, do_job(replace(inputs.job, config=config), database, lambda: channel.stop)
    except (Exception, SystemExit) as error:
        return cell, channel.refusal or failed_result(error)
    finally:
        channel.close()


@contextmanager
def _scratch() -> Generator[str]:
    """A worker outlives a study, and the next may bring other code under the same module names."""
    with TemporaryDirectory(prefix="evo-mas-") as name:
        folder = str(Path(name).resolve())
        try:
            yield folder
        finally:
            for entry in [entry for entry in sys.path if entry.startswith(folder)]:
                sys.path.remove(entry)
            for module, loaded in list(sys.modules.items()):
                if str(getattr_static(loaded, "__file__", "")).startswith(folder):
                    sys.modules.pop(module, None)


class _Channel:
    def __init__(self, cell: str, inbox: str) -> None:
        self.stop = False
        self.refusal: CellResult | None = None
        self._cell, self._attempt = cell, f"evo-mas-{uuid4().hex}"
        self._out: Any = Queue(inbox, client=get_client())
        self._back: Any = Queue(self._attempt, client=get_client())

    def send(self, statements: Statements | None) -> StudyMessage:
        if not self.refusal:
            self._out.put(pickle.dumps(WorkerMessage(self._cell, self._attempt, statements)))
            try:
                answer: StudyMessage = pickle.loads(self._back.get(timeout=PATIENCE_SECONDS))
            except TimeoutError:
                answer = StudyMessage(
                    refusal=CellResult(status="paused", reason="The study stopped answering.")
                )
            self.stop, self.refusal = answer.stop, answer.refusal
        if self.refusal:
            raise Paused(self.refusal.reason)
        return answer

    def close(self) -> None:
        self._out.close()
        self._back.close()
