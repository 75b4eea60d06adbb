"""`evo-mas study`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evo_mas.cli.options import DryRun, Json
from evo_mas.cli.output import note, plain, print_json
from evo_mas.cli.stopping import interrupt_on_sigterm, pausing
from evo_mas.errors import InputError, Paused

if TYPE_CHECKING:
    from evo_mas.studies.outcome import Study
    from evo_mas.studies.results import CellResult


def study(
    file: Annotated[Path, typer.Argument(metavar="STUDY", help="The study file.")],
    out: Annotated[
        Path | None, typer.Option(help="The study's folder. [default: studies/NAME beside STUDY]")
    ] = None,
    workers: Annotated[
        int | None, typer.Option(min=1, help="Cells to run at once. [default: 4, or the cluster's threads]")
    ] = None,
    scheduler: Annotated[str | None, typer.Option(help="The address of a Dask scheduler to run on.")] = None,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Compare baselines, ablations and transfer over seeds. Run it again to resume."""
    if dry_run:
        _print_estimate(file, as_json)
        return

    from evo_mas.runs.run import INTERRUPTED
    from evo_mas.studies import running

    interrupt_on_sigterm()
    with pausing(INTERRUPTED):
        result = running.study(file, out, workers=workers, scheduler=scheduler, progress=_tell)
    if not result.lines and result.cells[0]["status"] == "failed":
        raise InputError(f"no cell finished. {result.cells[0]['name']}: {result.cells[0]['reason']}")
    _print_result(result, as_json)
    if result.status == "paused":
        left = sum(cell["status"] != "partial" for cell in result.unfinished)
        raise Paused(
            f"{left} of {len(result.cells)} cells did not finish. Run the same command to retry them."
        )


def _tell(name: str, result: "CellResult", done: int, total: int) -> None:
    accuracy = f" {sum(result.scores) / len(result.scores):.1%}" if result.scores else ""
    note(f"[{done}/{total}] {name}: {result.status}{accuracy} {result.reason}".rstrip())


def _print_result(result: "Study", as_json: bool) -> None:
    if as_json:
        print_json(result.summary())
        return
    print(plain(result.markdown))
    money = f" (${result.spent.usd:,.2f})" if result.spent.usd else ""
    print(f"Spent {result.spent.calls:,.0f} calls and {result.spent.tokens:,.0f} tokens{money}.")
    print(plain(f"Tables and plots are in {result.folder}"))


def _print_estimate(file: Path, as_json: bool) -> None:
    from evo_mas.studies.estimate import estimate_study

    found = estimate_study(file)
    if as_json:
        print_json(found.summary())
        return
    width = max(len(cell.name) for cell in found.cells)
    for cell in found.cells:
        limits = [f"${n:,.2f}" if unit == "usd" else f"{n:,} {unit}" for unit, n in cell.allotted.items()]
        share = f"; allotted {', '.join(limits)}" if limits else ""
        print(f"{cell.name:{width}}  about {cell.usage.tokens:>13,.0f} tokens{share}")
        for warning in cell.warnings:
            note(f"warning: {cell.name}: {warning}")
    total = found.total
    money = f"${total.usd:,.2f}" if total.usd else "no prices given"
    print(
        f"{len(found.cells)} cells: about {total.calls:,.0f} calls and {total.tokens:,.0f} tokens ({money})."
    )
    print("Reply lengths are guessed here; the budget is what limits the spend.")
