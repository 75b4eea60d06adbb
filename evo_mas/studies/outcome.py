"""A study as it stands, and the files that show it."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any

from evo_mas.studies import tables
from evo_mas.studies.cells import Cell
from evo_mas.studies.comparison import Line, compare
from evo_mas.studies.results import CellFolders, CellResult
from evo_mas.studies.settings import StudySettings
from evo_mas.tables import write_csv
from evo_mas.usage import Usage


@dataclass(frozen=True)
class Study:
    folder: Path
    reference: str
    lines: list[Line] = field(repr=False)
    cells: list[dict[str, Any]] = field(repr=False)  # as in cells.csv
    spent: Usage
    markdown: str = field(repr=False)

    @property
    def unfinished(self) -> list[dict[str, Any]]:
        return [cell for cell in self.cells if cell["status"] != "finished"]

    @property
    def status(self) -> str:
        """A spent budget is done, as it is for a run; a failed or paused cell is tried again next time."""
        return "paused" if any(cell["status"] != "partial" for cell in self.unfinished) else "finished"

    def line(self, column: str, variant: str) -> Line:
        return {(line.column, line.variant): line for line in self.lines}[column, variant]

    def summary(self) -> dict[str, Any]:
        return {
            "status": self.status,
            "folder": str(self.folder),
            "reference": self.reference,
            "spent": asdict(self.spent),
            "lines": [asdict(line) for line in self.lines],
            "cells": self.cells,
        }


def conclude(
    settings: StudySettings,
    cells: Sequence[Cell],
    results: Mapping[str, CellResult],
    folder: Path,
    *,
    plots: bool,
) -> Study:
    reference, spent = settings.reference_variant, CellFolders(folder).spent()
    lines = compare(cells, results, reference)
    listed = [_listing(cell, results[cell.name], spent.get(cell.name, Usage())) for cell in cells]
    markdown = tables.markdown(lines, reference, {cell.name: results[cell.name] for cell in cells})
    (folder / "table.md").write_text(markdown, encoding="utf-8")
    write_csv(folder / "table.csv", tables.CSV_HEADER, map(tables.csv_row, lines))
    write_csv(folder / "cells.csv", list(listed[0]), (list(cell.values()) for cell in listed))
    if plots:
        from evo_mas.studies.plots import write_plots  # matplotlib is slow to import

        write_plots(folder, lines, cells, results)
    return Study(folder, reference, lines, listed, sum(spent.values(), Usage()), markdown)


def _listing(cell: Cell, result: CellResult, spent: Usage) -> dict[str, Any]:
    return {
        "name": cell.name,
        "column": cell.column,
        "variant": cell.variant,
        "seed": cell.seed,
        "status": result.status,
        "team": result.team and result.team.id,
        "accuracy": fmean(result.scores) if result.scores else None,
        "tokens": result.tokens if result.scores else None,
        "rows": len(result.rows),
        **{f"spent_{unit}": amount for unit, amount in asdict(spent).items()},
        **{f"allotted_{unit}": getattr(cell.budget, unit) for unit in asdict(spent)},
        "reason": result.reason,
    }
