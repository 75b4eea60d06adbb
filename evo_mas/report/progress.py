"""Live progress on a terminal and in a notebook, and plain lines anywhere else."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from html import escape
from importlib import import_module

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.text import Text

from evo_mas.config.task_file import Config
from evo_mas.report.team_table import Terms, aligned, team_columns
from evo_mas.report.wording import best_first
from evo_mas.search.journal import Progress, Watcher

SECONDS_BETWEEN_LINES = 2
TEAMS_SHOWN = 8


class Display:
    def __init__(self, config: Config) -> None:
        self._budget, self._terms = config.budget, Terms.under(config)
        self._latest: Progress | None = None
        # When, and how far along, this process began to search.
        self._first: tuple[float, float] | None = None
        self._ends: float | None = None
        self._shown = 0.0

    def update(self, progress: Progress) -> None:
        now, self._latest, self._ends = time.monotonic(), progress, None
        if progress.done is not None:
            began, done = self._first = self._first or (now, progress.done)
            if progress.done > done:
                self._ends = now + (now - began) * (1 - progress.done) / (progress.done - done)

    def now_and_then(self, show: Watcher) -> Watcher:
        def watch(progress: Progress) -> None:
            same_stage = self._latest and self._latest.stage == progress.stage
            self.update(progress)
            if not same_stage or time.monotonic() - self._shown >= SECONDS_BETWEEN_LINES:
                self._shown = time.monotonic()
                show(progress)

        return watch

    def __rich__(self) -> RenderableType:
        progress = self._latest
        if not progress:
            return Text("starting")
        bar = ProgressBar(total=1, completed=progress.done or 0, width=60, pulse=progress.done is None)
        table = Text(self._table(progress), no_wrap=True, overflow="ellipsis")
        return Group(Text(self.status(progress)), bar, Text(), table)

    def cell(self, progress: Progress) -> dict[str, str]:
        """A notebook's output, by media type."""
        text = f"{self.status(progress)}\n{self._table(progress)}"
        bar = "" if progress.done is None else f' value="{progress.done:.3f}"'
        return {"text/plain": text, "text/html": f"<progress{bar}></progress><pre>{escape(text)}</pre>"}

    def status(self, progress: Progress) -> str:
        spent, budget = progress.spent(), self._budget
        parts = [f"generation {progress.generation}" if progress.stage == "searching" else progress.stage]
        if progress.front:
            best = best_first(progress.front)[0]
            score = f"{self._terms.objective} {best.accuracy:.0%}".removeprefix("accuracy ")
            parts.append(f"front of {len(progress.front)}, best {score} on {best.rows} dev rows")
        parts.append(f"{spent.calls:,.0f}{_of(budget.calls)} calls")
        parts.append(f"{spent.tokens:,.0f}{_of(budget.tokens)} tokens")
        if spent.usd or budget.usd:
            parts.append(f"${spent.usd:,.2f}" + (f" of ${budget.usd:,.2f}" if budget.usd else ""))
        if self._ends:
            parts.append(f"{timedelta(seconds=round(max(0, self._ends - time.monotonic())))} of search left")
        return " | ".join(parts)

    def _table(self, progress: Progress) -> str:
        teams = best_first(progress.front)[:TEAMS_SHOWN]
        return "\n".join(aligned(team_columns(teams, self._terms))) if teams else ""


@contextmanager
def watching(config: Config) -> Iterator[Watcher]:
    display, console = Display(config), Console(stderr=True)
    if console.is_jupyter:
        with _output_cell() as show:
            yield display.now_and_then(lambda progress: show(display.cell(progress)))
    elif console.is_terminal:
        with Live(display, console=console, transient=True, refresh_per_second=2):
            yield display.update
    else:
        yield display.now_and_then(lambda progress: print(display.status(progress), file=sys.stderr))


@contextmanager
def _output_cell() -> Iterator[Callable[[dict[str, str]], None]]:
    """Rich's own live display needs widgets, which many notebooks lack."""
    handle = import_module("IPython.display").DisplayHandle()
    handle.display({"text/plain": "starting"}, raw=True)
    try:
        yield lambda content: handle.update(content, raw=True)
    finally:
        handle.update({"text/plain": ""}, raw=True)


def _of(limit: int | None) -> str:
    return f" of {limit:,}" if limit else ""
