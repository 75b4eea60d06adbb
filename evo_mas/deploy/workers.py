"""Work through many rows at once, under a budget."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from evo_mas.database import open_database
from evo_mas.errors import BudgetSpent, InputError
from evo_mas.models.call_store import CallStore

Item = TypeVar("Item")
Progress = Callable[[int, int], None]  # rows done, rows in all

_FIRST_WIDTH = 4


async def work_through(
    items: Sequence[Item],
    work: Callable[[Item], Awaitable[None]],
    *,
    width: int,
    budgeted: bool,
    progress: Progress | None = None,
) -> bool:
    """Whether every item was done before the budget ran out.

    A row that is half done when the cap strikes is paid for and of no use. So under a budget the rows
    under way start few, and grow with the rows done.
    """
    waiting, done, spent = iter(items), 0, False
    workers = min(width, _FIRST_WIDTH) if budgeted else width

    async def worker() -> None:
        nonlocal done, spent, workers
        for item in waiting:
            try:
                await work(item)
            except BudgetSpent:
                spent = True
            else:
                done += 1
                if progress:
                    progress(done, len(items))
            if spent:
                return
            if workers < min(width, done // 2):
                workers += 1
                group.create_task(worker())

    try:
        async with asyncio.TaskGroup() as group:
            for _ in range(min(workers, len(items))):
                group.create_task(worker())
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
    return not spent


@contextmanager
def kept_calls(folder: str | Path | None) -> Iterator[CallStore | None]:
    """A store of paid replies, so that a second try does not pay for them again."""
    if folder is None:
        yield None
        return
    with open_database(folder, write=True) as database:
        if database.read("SELECT 1 FROM records LIMIT 1"):
            raise InputError(f"{folder} is a run, whose budget these calls would use up; name a new folder")
        yield CallStore(database)
