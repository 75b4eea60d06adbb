"""All that follows a run as it goes: the display, the user's callback and tracking. None can end it."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from evo_mas.config.task_file import Config
from evo_mas.report.progress import watching
from evo_mas.runs.tracking import tracking
from evo_mas.search.journal import Progress, Watcher

_log = logging.getLogger(__name__)


@contextmanager
def following(config: Config, folder: Path, progress: Watcher | bool | None) -> Iterator[Watcher | None]:
    """`progress` is a callback, or whether to show the display. Enter it before the first paid call."""
    with ExitStack() as stack:
        if config.tracking.mlflow:
            stack.enter_context(tracking(config.tracking.mlflow, folder))
        watcher = stack.enter_context(watching(config)) if progress is True else progress
        yield _guarded(watcher) if watcher else None


def _guarded(watcher: Watcher) -> Watcher:
    warned = False

    def watch(progress: Progress) -> None:
        nonlocal warned
        try:
            watcher(progress)
        except (Exception, SystemExit) as error:  # KeyboardInterrupt is the way to pause
            if not warned:
                _log.warning("The progress callback raised %r. The run goes on.", error, exc_info=True)
            warned = True

    return watch
