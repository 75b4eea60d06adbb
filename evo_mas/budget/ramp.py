"""Work through many rows at once, so that a spent budget strands few of them."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

from evo_mas.errors import BudgetSpent

Item = TypeVar("Item")
RowProgress = Callable[[int, int], None]  # rows done, rows in all

FIRST_WIDTH = 4


async def work_through(
    items: Sequence[Item],
    work: Callable[[Item], Awaitable[None]],
    *,
    width: int,
    assured: int = 0,
    progress: RowProgress | None = None,
) -> bool:
    """Whether every item was done before the budget ran out. `assured` items surely fit it.

    A row that is half done when the cap strikes is paid for and of no use. So the rows under way start
    few, and grow with the rows done, up to `width`.
    """
    waiting, done, spent = iter(items), 0, False
    workers = min(width, max(FIRST_WIDTH, assured))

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
