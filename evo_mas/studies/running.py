"""`evo_mas.study`: run every cell that is not done yet, then write the tables and plots."""

import asyncio
from collections.abc import Callable, Generator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from evo_mas.errors import InputError
from evo_mas.studies.allotment import allot, cell_config
from evo_mas.studies.cells import Cell, Entry, list_cells
from evo_mas.studies.job import CellJob
from evo_mas.studies.outcome import Study, conclude
from evo_mas.studies.pool import WorkerPool, local_pool
from evo_mas.studies.results import CellFolders, CellResult
from evo_mas.studies.settings import StudySettings, StudySource, load_study
from evo_mas.studies.shipping import further_files, needed_files
from evo_mas.sync import run_sync

CellProgress = Callable[[str, CellResult, int, int], None]  # a cell's name and result; cells done, and in all

_LOCK_FILE = "study.lock"


def default_folder(source: StudySource) -> Path:
    path = Path(source) if isinstance(source, str | Path) else Path("study")
    return path.parent / "studies" / path.stem


def study(source: StudySource, out: str | Path | None = None, **options: Any) -> Study:
    """Takes the options of `astudy`."""
    return run_sync(astudy(source, out, **options))


async def astudy(
    source: StudySource,
    out: str | Path | None = None,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: CellProgress | None = None,
    plots: bool = True,
) -> Study:
    """`source` is a study file or its tables. `workers` cells run at once, on Dask if given a `scheduler`.

    A cell that fails does not raise: see the result's `status` and `cells`.
    """
    if workers is not None and workers < 1:
        raise InputError("workers must be at least 1")
    settings = load_study(source)
    cells = allot(await asyncio.to_thread(list_cells, settings), settings)
    folder = (Path(out) if out else default_folder(source)).absolute()
    folders = CellFolders(folder)
    with ExitStack() as closing:
        opening = _pool(settings, cells, folders, scheduler)
        closing.enter_context(_claimed(folder))
        folders.check_resumable(cells, settings.budget)
        pool = await asyncio.to_thread(closing.enter_context, opening)
        most = _most_at_once(cells, workers, pool, clustered=bool(scheduler))
        dispatcher = _Dispatcher(cells, folders, pool, most, progress, {})
        work = asyncio.ensure_future(asyncio.to_thread(dispatcher.run))
        try:
            await asyncio.shield(work)
        except asyncio.CancelledError:
            pool.stop()
            await work
            raise
        return await asyncio.to_thread(conclude, settings, cells, dispatcher.results, folder, plots=plots)


@dataclass(frozen=True)
class _Dispatcher:
    cells: Sequence[Cell]
    folders: CellFolders
    pool: WorkerPool
    most: int
    progress: CellProgress | None
    results: dict[str, CellResult]

    def run(self) -> None:
        # Searches go first because they take longest; transfers wait for the teams that those find.
        first = sorted((cell for cell in self.cells if not cell.source), key=lambda cell: not cell.searches)
        self._dispatch([(cell, cell.entry) for cell in first])
        ready: list[tuple[Cell, Entry | None]] = []
        for cell in (cell for cell in self.cells if cell.source):
            found = self.results[cell.source]
            if found.team:
                ready.append((cell, Entry(found.team, frozenset(found.seen))))
            else:
                self._finish(cell.name, CellResult(status="paused", reason=f"It waits for {cell.source}."))
        self._dispatch(ready)

    def _dispatch(self, cells: Sequence[tuple[Cell, Entry | None]]) -> None:
        open_cells = {}
        for cell, entry in cells:
            if kept := self.folders.kept(cell, entry):
                self.results[cell.name] = kept
            else:
                open_cells[cell.name] = cell, entry
        if not open_cells:
            return
        at_once = min(self.most, len(open_cells))
        jobs = [CellJob(c.name, cell_config(c), c.budget, entry, at_once) for c, entry in open_cells.values()]
        for name, result in self.pool.run(jobs, at_once):
            self.folders.keep(*open_cells[name], result)
            self._finish(name, result)

    def _finish(self, name: str, result: CellResult) -> None:
        self.results[name] = result
        if self.progress:
            self.progress(name, result, len(self.results), len(self.cells))


def _most_at_once(cells: Sequence[Cell], workers: int | None, pool: WorkerPool, *, clustered: bool) -> int:
    models = [model for cell in cells for model in cell.setup.config.models.values()]
    # An embedded model takes every core of its machine.
    usual = 1 if not clustered and any(model.local for model in models) else pool.size
    return min(workers or usual, *(model.concurrency for model in models))


def _pool(
    settings: StudySettings, cells: Sequence[Cell], folders: CellFolders, scheduler: str | None
) -> AbstractContextManager[WorkerPool]:
    further = further_files(settings.ship, settings.folder)
    if not scheduler:
        return local_pool(folders)
    if not find_spec("distributed"):
        raise InputError("a scheduler needs Dask. Install it with: pip install 'evo-mas[cluster]'")
    from evo_mas.studies.cluster import cluster_pool

    setups = {id(cell.setup): cell.setup for cell in cells}
    needed = {key: needed_files(setup) | further for key, setup in setups.items()}
    return cluster_pool(scheduler, folders, {cell.name: needed[id(cell.setup)] for cell in cells}.__getitem__)


@contextmanager
def _claimed(folder: Path) -> Generator[None]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()) and not (folder / "cells").is_dir():
            raise InputError(f"{folder} is not empty and holds no study. Choose a new or empty folder.")
        (folder / "cells").mkdir(exist_ok=True)
        lock = FileLock(folder / _LOCK_FILE, thread_local=False)
        lock.acquire(timeout=0)
    except Timeout:
        raise InputError(f"Another process is running {folder}. Wait for it to end, or stop it.") from None
    except OSError as error:
        raise InputError(f"Cannot use {folder} as a study's folder: {error.strerror}.") from None
    try:
        yield
    finally:
        lock.release()
