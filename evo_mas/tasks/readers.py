"""Read records from wherever the user keeps them."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from evo_mas import limits
from evo_mas.errors import InputError
from evo_mas.files import located, read_bytes, read_text
from evo_mas.tasks.formats.delimited import delimited_cells
from evo_mas.tasks.formats.grid import grid_records
from evo_mas.tasks.formats.json_rows import json_records
from evo_mas.tasks.formats.layout import Layout, Numbered
from evo_mas.tasks.formats.memory import memory_rows
from evo_mas.tasks.formats.nested import WHOLE, unnested

_SEPARATORS = {".csv": ",", ".tsv": "\t", ".tab": "\t", ".txt": "\t"}
_WORKBOOKS = (".xlsx", ".xlsm")
_FORMATS = ".csv, .tsv, .json, .jsonl (each may be gzipped), .parquet or .xlsx"


@dataclass(frozen=True)
class Table:
    name: str
    folder: Path  # image paths are relative to this
    unit: str  # what `numbers` counts: line or row
    numbers: list[int]
    records: list[dict[str, Any]]

    @property
    def has_header(self) -> bool:
        return _ending(Path(self.name)) in (*_SEPARATORS, *_WORKBOOKS)


def read_source(source: Any, folder: Path, layout: Layout) -> list[Table]:
    """`source` is a file name, a list of file names, a list of dicts or a data frame."""
    files = [source] if isinstance(source, str | Path) else source
    if isinstance(files, list) and files and all(isinstance(file, str | Path) for file in files):
        paths = [folder / os.path.expanduser(str(file).replace("\\", "/")) for file in files]
        return [read_table(path, layout) for path in paths]
    with located("data"):
        return [_table("data", folder, "row", _inner(memory_rows(source), layout))]


def read_table(path: Path, layout: Layout) -> Table:
    with located(path):
        return _table(str(path), path.parent, *_parse(path, layout))


def _ending(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _parse(path: Path, layout: Layout) -> tuple[str, Iterable[Numbered]]:
    ending = _ending(path)
    if ending in _SEPARATORS:
        cells = delimited_cells(_text(path, layout), _SEPARATORS[ending])
        return "line", grid_records(cells, layout)
    if ending in (".json", ".jsonl", ".ndjson"):
        return json_records(_text(path, layout), layout)
    content = read_bytes(path, limits.DATA_FILE_BYTES)
    if ending in _WORKBOOKS:
        from evo_mas.tasks.formats.workbook import workbook_cells

        return "row", grid_records(workbook_cells(content, layout.sheet), layout, notes_beside=True)
    if ending == ".parquet":
        from evo_mas.tasks.formats.parquet import parquet_rows

        return "row", _inner(parquet_rows(content), layout)
    raise InputError(f"this kind of file is not read. Save it as {_FORMATS}.")


def _inner(records: Iterable[dict[str, Any]], layout: Layout) -> Iterable[Numbered]:
    return unnested(enumerate(records, 1), layout, layout.rows or [WHOLE])


def _text(path: Path, layout: Layout) -> str:
    if layout.own or not layout.encoding:
        return read_text(path, limits.DATA_FILE_BYTES, encoding=layout.encoding)
    return read_text(path, limits.DATA_FILE_BYTES, among=["utf-8", "utf-8-sig", "utf-16", layout.encoding])


def _table(name: str, folder: Path, unit: str, rows: Iterable[Numbered]) -> Table:
    kept = list(islice(rows, limits.ROWS + 1))
    limits.check_limit(len(kept), limits.ROWS, "rows")
    if not kept:
        raise InputError("there are no rows in it")
    return Table(name, folder, unit, [number for number, _ in kept], [record for _, record in kept])
