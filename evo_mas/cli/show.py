"""`evo-mas show`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evo_mas.cli.options import Json, RunFolder
from evo_mas.cli.output import note, plain, print_json
from evo_mas.errors import InputError
from evo_mas.phrases import count

if TYPE_CHECKING:
    from evo_mas.store.run import Run


def show(
    run: RunFolder,
    team: Annotated[
        str | None, typer.Argument(help="A team's id or its start, or recommended, selected or baseline.")
    ] = None,
    rows: Annotated[
        Path | None, typer.Option(help="Write a line for each row and team: .csv, .tsv, .jsonl or .json.")
    ] = None,
    split: Annotated[
        str | None, typer.Option(help="With --rows: dev or audit. Reading audit rows is recorded as a look.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Print a run's verdict, front and spend, or one team in full."""
    from evo_mas.report.text import find_team, run_lines, team_lines
    from evo_mas.store.run import open_run

    if split and not rows:
        raise InputError("--split goes with --rows FILE")
    found = open_run(run)
    record = None if team is None else find_team(found, team)
    if rows:
        _write_rows(found, record.id if record else None, split, rows)
    if as_json:
        print_json(record.model_dump(mode="json") if record else found.summary())
    elif not rows:
        print(plain("\n".join(team_lines(found, record) if record else run_lines(found))))


def _write_rows(run: "Run", team: str | None, split: str | None, path: Path) -> None:
    from evo_mas.store.row_results import check_rows_file
    from evo_mas.store.rows import run_rows

    check_rows_file(path)  # before a look at the audit's rows is recorded
    rows = run_rows(run, team, split)
    rows.write(path)
    for text in (*rows.notes, f"Wrote {count(len(rows), 'line')} to {path}."):
        note(text)
