"""Live progress on a terminal, and plain lines anywhere else."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from evo_mas.cli.output import note
from evo_mas.config.models import BudgetSettings
from evo_mas.search.journal import Progress, Watcher

SECONDS_BETWEEN_LINES = 2
TEAMS_SHOWN = 8


class Display:
    def __init__(self, budget: BudgetSettings) -> None:
        self._budget = budget
        self._latest: Progress | None = None
        # When, and how far along, this process began to search.
        self._first: tuple[float, float] | None = None
        self._ends: float | None = None
        self._printed = 0.0

    def update(self, progress: Progress) -> None:
        now, self._latest, self._ends = time.monotonic(), progress, None
        if progress.done is not None:
            began, done = self._first = self._first or (now, progress.done)
            if progress.done > done:
                self._ends = now + (now - began) * (1 - progress.done) / (progress.done - done)

    def print_line(self, progress: Progress) -> None:
        same_stage = self._latest and self._latest.stage == progress.stage
        self.update(progress)
        if not same_stage or time.monotonic() - self._printed >= SECONDS_BETWEEN_LINES:
            self._printed = time.monotonic()
            note(self._status(progress))

    def __rich__(self) -> RenderableType:
        progress = self._latest
        if not progress:
            return Text("starting")
        table = Table("team", "dev accuracy", "rows", "tokens", "complexity", box=None)
        for team in progress.front[:TEAMS_SHOWN]:
            table.add_row(
                team.id, f"{team.accuracy:.1%}", str(team.rows), f"{team.tokens:,.0f}", str(team.complexity)
            )
        bar = ProgressBar(total=1, completed=progress.done or 0, width=60, pulse=progress.done is None)
        return Group(Text(self._status(progress)), bar, Text(), table if progress.front else Text())

    def _status(self, progress: Progress) -> str:
        spent, budget = progress.spent(), self._budget
        parts = [f"generation {progress.generation}" if progress.stage == "searching" else progress.stage]
        if progress.front:
            best = max(progress.front, key=lambda team: team.accuracy)
            parts.append(f"front of {len(progress.front)}, best {best.accuracy:.0%} on {best.rows} dev rows")
        parts.append(f"{spent.calls:,.0f}{_of(budget.calls)} calls")
        parts.append(f"{spent.tokens:,.0f}{_of(budget.tokens)} tokens")
        if spent.usd or budget.usd:
            parts.append(f"${spent.usd:,.2f}" + (f" of ${budget.usd:,.2f}" if budget.usd else ""))
        if self._ends:
            parts.append(f"{timedelta(seconds=round(max(0, self._ends - time.monotonic())))} of search left")
        return " | ".join(parts)


@contextmanager
def watching(budget: BudgetSettings) -> Iterator[Watcher]:
    display, console = Display(budget), Console(stderr=True)
    if not console.is_terminal:
        yield display.print_line
        return
    with Live(display, console=console, transient=True, refresh_per_second=2):
        yield display.update


def _of(limit: int | None) -> str:
    return f" of {limit:,}" if limit else ""
