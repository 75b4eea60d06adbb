"""What a cell leaves in its folder, and what may be kept of it when the study is run again."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

import orjson
from pydantic import BaseModel, ValidationError

from evo_mas.budget.limits import UNITS
from evo_mas.config.models import BudgetSettings
from evo_mas.database import DATABASE_FILE, open_database
from evo_mas.errors import InputError
from evo_mas.models.call_store import CallStore
from evo_mas.runs.changes import find_changes, new_record
from evo_mas.store.records import RunRecord
from evo_mas.store.run_store import RunStore
from evo_mas.studies.allotment import cell_config
from evo_mas.studies.cells import Cell, Entry
from evo_mas.usage import Usage
from genomes.genome import Genome, PromptSet

RESULT_FILE = "result.json"


class CellResult(BaseModel):
    """A team's scores on the audit split. It is partial if the cell's budget ran out before the last row."""

    status: Literal["finished", "partial", "paused", "failed"]
    reason: str = ""
    inputs: str = ""  # a hash of all that the result depends on
    team: Genome | PromptSet | None = None
    seen: list[str] = []  # rows that shaped the team
    rows: list[str] = []
    groups: list[str] = []
    scores: list[float] = []
    tokens: float = 0.0  # mean a question, like usd
    usd: float = 0.0
    unreadable: float = 0.0
    hypervolumes: list[float] = []  # by generation
    warnings: list[str] = []

    @property
    def scored(self) -> bool:
        return self.status in ("finished", "partial")


class CellFolders:
    def __init__(self, study_folder: Path) -> None:
        self._root = study_folder / "cells"

    def folder(self, name: str) -> Path:
        return self._root / name

    def kept(self, cell: Cell, entry: Entry | None) -> CellResult | None:
        try:
            result = CellResult.model_validate_json((self.folder(cell.name) / RESULT_FILE).read_bytes())
        except (OSError, ValidationError):
            return None  # the cell's stored calls give it back at no cost
        return result if result.inputs == _inputs(cell, entry) else None

    def keep(self, cell: Cell, entry: Entry | None, result: CellResult) -> None:
        if result.scored:
            stamped = result.model_copy(update={"inputs": _inputs(cell, entry)})
            (self.folder(cell.name) / RESULT_FILE).write_text(stamped.model_dump_json(), encoding="utf-8")

    def spent(self) -> dict[str, Usage]:
        """By cell, with those that the study file no longer lists."""
        found = {}
        for file in sorted(self._root.glob(f"*/*/*/{DATABASE_FILE}")):
            try:
                with open_database(file.parent, write=False) as database:
                    found[file.parent.relative_to(self._root).as_posix()] = CallStore(database).spent()
            except InputError:
                continue  # blank or damaged: the cell will say so
        return found

    def check_resumable(self, cells: Sequence[Cell], total: BudgetSettings) -> None:
        spent = self.spent()
        for cell in cells:
            if cell.searches and cell.name in spent:
                self._check_unchanged(cell)
        for unit in UNITS:
            claims = {name: getattr(usage, unit) for name, usage in spent.items()}
            claims |= {c.name: max(claims.get(c.name, 0), getattr(c.budget, unit) or 0) for c in cells}
            limit, claimed = getattr(total, unit), sum(claims.values())
            if limit and claimed > limit * (1 + 1e-9):
                raise InputError(
                    f"what has been spent no longer fits the cells' shares of budget.{unit} = {limit:,}, "
                    "because cells have changed or the budget has fallen. Raise it in step with the number "
                    "of cells, or give a new --out folder."
                )

    def _check_unchanged(self, cell: Cell) -> None:
        with open_database(self.folder(cell.name), write=False) as database:
            stored = RunStore(database).read(RunRecord)
        if not stored or not stored[0].front:
            return
        # A cell that went on under other settings would no longer compare with the rest.
        if (changes := find_changes(stored[0], _record(cell), cell_config(cell))).by_user:
            raise InputError(
                f"since {cell.name} began, these changed: {changes}. "
                "Undo that, give the variant a new name, or give a new --out folder."
            )


def _record(cell: Cell) -> RunRecord:
    return new_record(replace(cell.setup, config=cell_config(cell)))


def _inputs(cell: Cell, entry: Entry | None) -> str:
    record = _record(cell)
    inputs = [record.settings, record.data_hash, entry and [entry.team.id, sorted(entry.seen)]]
    return hashlib.sha256(orjson.dumps(inputs)).hexdigest()[:16]
