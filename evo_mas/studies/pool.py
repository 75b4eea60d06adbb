"""Where cells run. This is the default: processes on this machine, which write to the cells' folders."""

import logging
import os
import signal
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Protocol

from filelock import FileLock
from joblib import Parallel, delayed

from evo_mas.database import LOCK_FILE, is_locked, open_database
from evo_mas.studies.job import CellJob, do_job, failed_result, stopped_result
from evo_mas.studies.results import CellFolders, CellResult

log = logging.getLogger(__name__)

Finished = tuple[str, CellResult]

DEFAULT_WORKERS = 4  # cells mostly wait for the endpoint, so this need not follow the cores
IDLE_SECONDS = 10
MOST_ATTEMPTS = 3
KEEPS_DYING = CellResult(status="failed", reason=f"its worker died {MOST_ATTEMPTS} times")


class WorkerPool(Protocol):
    @property
    def size(self) -> int:
        """The cells to run at once, unless the user says otherwise."""

    def run(self, jobs: Sequence[CellJob], at_once: int) -> Iterator[Finished]:
        """One result for each job, in any order."""

    def stop(self) -> None:
        """From any thread: `run` soon ends, with its unfinished cells paused."""


class LocalPool:
    size = DEFAULT_WORKERS

    def __init__(self, folders: CellFolders, lease: FileLock) -> None:
        self._folders, self._lease = folders, lease

    def stop(self) -> None:
        self._lease.release()

    def run(self, jobs: Sequence[CellJob], at_once: int) -> Iterator[Finished]:
        left = {job.name: job for job in jobs}
        for _ in range(MOST_ATTEMPTS - 1):
            try:
                for name, result in self._round(list(left.values()), at_once):
                    del left[name]
                    yield name, result
                return
            except BrokenProcessPool:
                log.warning("A worker died. The cells under way go on from their stored calls.")
        # One death ends all of a pool's processes, so only running alone shows which cell is at fault.
        for job in left.values():
            try:
                yield from self._round([job], 2)
            except BrokenProcessPool:
                yield job.name, KEEPS_DYING

    def _round(self, jobs: Sequence[CellJob], at_once: int) -> Iterator[Finished]:
        lease = Path(self._lease.lock_file).parent
        calls = (delayed(_work)(job, self._folders.folder(job.name), lease, os.getpid()) for job in jobs)
        # joblib keeps workers while their initializer stays the same, and with them an earlier study's keys.
        workers = {"initializer": _start_worker, "initargs": (lease,), "idle_worker_timeout": IDLE_SECONDS}
        yield from Parallel(
            at_once, "loky", return_as="generator_unordered", batch_size=1, max_nbytes=None, **workers
        )(calls)


@contextmanager
def local_pool(folders: CellFolders) -> Generator[LocalPool]:
    """Workers go on only while we hold the lease, which the system takes away if this process is killed."""
    with TemporaryDirectory() as folder, FileLock(Path(folder) / LOCK_FILE, thread_local=False) as lease:
        yield LocalPool(folders, lease)


def _start_worker(lease: Path) -> None:
    """Ctrl-C reaches every process; the lease stops this one in good order."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _work(job: CellJob, folder: Path, lease: Path, home: int) -> Finished:
    if not is_locked(lease):
        return job.name, stopped_result()
    parent = os.getppid()
    try:
        with open_database(folder, write=True) as database:
            return job.name, do_job(job, database, lambda: not is_locked(lease))
    except (Exception, SystemExit) as error:
        return job.name, failed_result(error)
    finally:
        if os.getpid() != home and os.getppid() != parent:  # the study was killed: do not idle on
            os._exit(0)
