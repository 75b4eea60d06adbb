"""What a study would cost, worked out without a call."""

from dataclasses import asdict, dataclass
from typing import Any

from evo_mas.budget.limits import UNITS
from evo_mas.runs.estimate import estimate
from evo_mas.studies.allotment import allot, cell_config, scoring_estimate
from evo_mas.studies.cells import Cell, list_cells
from evo_mas.studies.settings import StudySettings, StudySource, load_study
from evo_mas.usage import Usage


@dataclass(frozen=True)
class CellEstimate:
    name: str
    usage: Usage
    allotted: dict[str, float]
    warnings: list[str]


@dataclass(frozen=True)
class StudyEstimate:
    cells: list[CellEstimate]

    @property
    def total(self) -> Usage:
        return sum((cell.usage for cell in self.cells), Usage())

    def summary(self) -> dict[str, Any]:
        return asdict(self.total) | {"cells": [asdict(cell) for cell in self.cells]}


def estimate_study(source: StudySource) -> StudyEstimate:
    settings = load_study(source)
    known: dict[tuple[str, str], tuple[Usage, list[str]]] = {}
    cells = []
    for cell in allot(list_cells(settings), settings):
        if (line := (cell.column, cell.variant)) not in known:  # seeds cost alike
            known[line] = _cost(cell, settings)
        allotted = {unit: limit for unit in UNITS if (limit := getattr(cell.budget, unit))}
        cells.append(CellEstimate(cell.name, known[line][0], allotted, known[line][1]))
    return StudyEstimate(cells)


def _cost(cell: Cell, settings: StudySettings) -> tuple[Usage, list[str]]:
    usage, warnings = scoring_estimate(cell, settings), []
    if cell.searches:
        search = estimate(cell_config(cell))
        unaudited = 1 - search.audit_rows / len(cell.setup.task.audit)
        usage = usage * unaudited + Usage(search.calls, search.tokens, search.usd or 0.0)
        warnings = search.warnings
    if any(getattr(usage, unit) > (getattr(cell.budget, unit) or float("inf")) for unit in UNITS):
        warnings = [*warnings, "Its share of the budget may not reach every audit row."]
    return usage, warnings
