"""`evo-mas run`."""

from pathlib import Path
from typing import Annotated

import typer

from evo_mas.cli.options import DryRun, Json
from evo_mas.cli.output import note, print_json
from evo_mas.cli.stopping import interrupt_on_sigterm, pausing


def run(
    task: Annotated[Path, typer.Argument(help="The task file.")],
    out: Annotated[
        Path | None, typer.Option(help="The run's folder. [default: runs/NAME beside TASK]")
    ] = None,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Search, audit and report. Run it again to resume."""
    if dry_run:
        _print_estimate(task, as_json)
        return

    from evo_mas.cli.show import show
    from evo_mas.runs import run as running

    interrupt_on_sigterm()
    with pausing(running.INTERRUPTED):
        result = running.run(task, out or running.default_folder(task))
    show(result.folder, as_json=as_json)


def _print_estimate(task: Path, as_json: bool) -> None:
    from evo_mas.runs.estimate import estimate

    found = estimate(task)
    if as_json:
        print_json(found.as_dict())
        return
    print("\n".join(found.sentences()))
    for warning in found.warnings:
        note(f"warning: {warning}")
