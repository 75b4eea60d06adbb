"""Runs a user's plain function without blocking the event loop."""

import asyncio
import concurrent.futures
import threading
from collections.abc import Callable
from typing import Any

Ending = tuple[Any, BaseException | None]  # what the function returned, or raised


def in_thread(function: Callable[[], Any]) -> asyncio.Future[Ending]:
    """A daemon thread of its own: in a pool, a hung one would hold a place and keep the process alive."""
    ending: concurrent.futures.Future[Ending] = concurrent.futures.Future()
    ending.set_running_or_notify_cancel()

    def work() -> None:
        try:
            ending.set_result((function(), None))
        except BaseException as error:
            ending.set_result(("", error))

    threading.Thread(target=work, daemon=True).start()
    return asyncio.wrap_future(ending)
