"""Cells on a Dask cluster. This process keeps every file, and workers reach it through the scheduler."""

import logging
import pickle
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from importlib.metadata import version
from itertools import islice
from pathlib import Path
from threading import Lock
from typing import Any
from uuid import uuid4

import cloudpickle
from distributed import Client, KilledWorker, Queue, as_completed

from evo_mas.database import Database, open_database
from evo_mas.errors import InputError, Paused
from evo_mas.studies import remote
from evo_mas.studies.job import CellJob, failed_result, stopped_result
from evo_mas.studies.mirror import apply
from evo_mas.studies.pool import KEEPS_DYING, MOST_ATTEMPTS, Finished
from evo_mas.studies.remote import CellInputs, StudyMessage, WorkerMessage
from evo_mas.studies.results import CellFolders, CellResult
from evo_mas.studies.shipping import pack, portable

log = logging.getLogger(__name__)

FilesOf = Callable[[str], set[Path]]

_CONNECT_SECONDS = 10
_WORKER_SECONDS = 60
_SUPERSEDED = CellResult(status="paused", reason="Another worker has taken this cell over.")


class ClusterPool:
    def __init__(self, client: Any, folders: CellFolders, files_of: FilesOf) -> None:
        self._client, self._folders, self._files_of = client, folders, files_of
        self._stopping = False
        self._jobs: Mapping[str, CellJob] = {}
        self._attempts: Counter[str] = Counter()
        self._holders: dict[str, tuple[Any, Database]] = {}  # the one attempt that may write each cell
        self._lock = Lock()

    @property
    def size(self) -> int:
        return max(1, int(sum(self._client.nthreads().values())))

    def stop(self) -> None:
        self._stopping = True

    def run(self, jobs: Sequence[CellJob], at_once: int) -> Iterator[Finished]:
        self._jobs, name = {job.name: job for job in jobs}, f"evo-mas-{uuid4().hex}"
        inbox = Queue(name, client=self._client)
        # Only `at_once` are ever submitted, so the concurrency limit holds however many workers there are.
        waiting = (self._client.submit(remote.work, job.name, name, pure=False) for job in jobs)
        with ThreadPoolExecutor(1) as thread:
            thread.submit(self._serve, inbox)
            try:
                running = as_completed(list(islice(waiting, at_once)), loop=self._client.loop)
                for future in running:
                    cell, result = future.result()
                    self._release(cell)
                    running.update(list(islice(waiting, 1)))
                    yield cell, result
            except (CancelledError, KilledWorker, OSError) as error:
                raise Paused(
                    f"the cluster failed ({type(error).__name__}). Run the same command again to go on."
                ) from None
            finally:
                with suppress(Exception):  # a scheduler that has gone has ended `_serve` already
                    inbox.put(None)
                for cell in list(self._holders):
                    self._release(cell)

    def _serve(self, inbox: Any) -> None:
        while message := inbox.get():
            request: WorkerMessage = pickle.loads(message)
            with self._lock:
                holder = self._holders.get(request.cell)
                holds = holder is not None and holder[0].name == request.attempt
                back = holder[0] if holder and holds else Queue(request.attempt, client=self._client)
                try:
                    answer = cloudpickle.dumps(self._answer(request, back, holds))
                except Exception as error:
                    answer = pickle.dumps(StudyMessage(refusal=failed_result(error)))
                back.put(answer)

    def _answer(self, request: WorkerMessage, back: Any, holds: bool) -> StudyMessage:
        if request.statements is None:
            return self._begin(request.cell, back)
        if not holds:
            return StudyMessage(refusal=_SUPERSEDED)
        apply(request.statements, self._holders[request.cell][1])
        return StudyMessage(stop=self._stopping)

    def _begin(self, cell: str, back: Any) -> StudyMessage:
        if self._stopping:
            return StudyMessage(refusal=stopped_result())
        if self._attempts[cell] == MOST_ATTEMPTS:
            return StudyMessage(refusal=KEEPS_DYING)
        self._attempts[cell] += 1
        if cell in self._holders:
            log.warning("The worker of %s was lost. The cell goes on from its stored calls.", cell)
            database = self._holders[cell][1]
        else:
            database = open_database(self._folders.folder(cell), write=True)
        self._holders[cell] = back, database
        job, files = self._jobs[cell], pack(self._files_of(cell))
        return StudyMessage(
            CellInputs(job, portable(job.config.folder), files, database.connection.serialize())
        )

    def _release(self, cell: str) -> None:
        with self._lock:
            if holder := self._holders.pop(cell, None):
                holder[1].close()


@contextmanager
def cluster_pool(address: str, folders: CellFolders, files_of: FilesOf) -> Generator[ClusterPool]:
    try:
        client: Any = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        _check_workers(client, address)
        yield ClusterPool(client, folders, files_of)


def _check_workers(client: Any, address: str) -> None:
    try:
        client.wait_for_workers(1, timeout=_WORKER_SECONDS)
    except TimeoutError:
        raise InputError(f"no worker has joined; start some with: dask worker {address}") from None
    own = version("evo-mas")
    for worker, found in client.run(version, "evo-mas", on_error="return").items():
        if found != own:
            raise InputError(f"the worker {worker} needs evo-mas {own} installed, as here")
