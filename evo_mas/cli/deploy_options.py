"""The arguments and the progress display that `ask`, `eval` and `serve` share."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evo_mas.cli.output import note
from evo_mas.cli.stopping import interrupt_on_sigterm, pausing
from evo_mas.errors import InputError

if TYPE_CHECKING:
    from evo_mas.deploy.deployment import Bindings

TeamArgument = Annotated[str, typer.Argument(help="A team's file, an export, a run or a named team.")]
TaskFile = Annotated[Path | None, typer.Option(help="A task file, for its endpoints and tools.")]
Model = Annotated[
    list[str] | None, typer.Option(metavar="[OLD=]NEW", help="Replace the default model, or the model OLD.")
]
BaseUrl = Annotated[str | None, typer.Option(help="The endpoint. Default: the task's, or OPENAI_BASE_URL.")]
ApiKeyEnv = Annotated[str | None, typer.Option(help="The environment variable that holds its key.")]
Concurrency = Annotated[int | None, typer.Option(help="The most calls that a model gets at once.")]
Tools = Annotated[
    list[str] | None,
    typer.Option(metavar="FILE.py:NAME", help="A tool's function. Default: the task's tools."),
]

_SECONDS_BETWEEN_LINES = 5


def bindings(
    model: list[str] | None,
    base_url: str | None,
    api_key_env: str | None,
    concurrency: int | None,
    tools: list[str] | None,
) -> "Bindings":
    remap = {old: new for old, _, new in (entry.rpartition("=") for entry in model or [])}
    if len(remap) < len(model or []) or not all(remap.values()):
        raise InputError("--model takes NEW or OLD=NEW, once for each model")
    return {
        "model": remap,
        "base_url": base_url,
        "api_key_env": api_key_env,
        "concurrency": concurrency,
        "tools": tools,
    }


RUN_AGAIN = "Run the same command again to go on."


@contextmanager
def working_through_rows(go_on: str) -> Iterator[Callable[[int, int], None]]:
    """Shows progress. A signal is a pause, so that the calls in flight are kept."""
    interrupt_on_sigterm()
    with pausing(f"interrupted. {go_on}"), _row_progress() as progress:
        yield progress


@contextmanager
def _row_progress() -> Iterator[Callable[[int, int], None]]:
    """A bar on a terminal; elsewhere a line now and then."""
    if not sys.stderr.isatty():
        yield _plain_lines()
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        rows = bar.add_task("rows", total=None)
        yield lambda done, total: bar.update(rows, completed=done, total=total)


def _plain_lines() -> Callable[[int, int], None]:
    last = time.monotonic()

    def show(done: int, total: int) -> None:
        nonlocal last
        if done == total or time.monotonic() - last >= _SECONDS_BETWEEN_LINES:
            last = time.monotonic()
            note(f"{done} of {total} rows")

    return show
