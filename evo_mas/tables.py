"""Write tables as files. A CSV file is safe to open in a spreadsheet."""

import csv
import io
import json
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from evo_mas.errors import InputError

_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")
_NUMBER = re.compile(r"[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?")
_DELIMITERS = {".csv": ",", ".tsv": "\t"}
_FORMATS = (*_DELIMITERS, ".jsonl", ".json")


def write_csv(path: str | Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    Path(path).write_bytes(csv_bytes(header, rows))


def csv_bytes(
    header: Sequence[str],
    rows: Iterable[Sequence[object]],
    delimiter: str = ",",
    verbatim: Collection[str] = (),
) -> bytes:
    """The columns in `verbatim` came from the user's own file, and go back as they came."""
    kept = {place for place, name in enumerate(header) if name in verbatim}
    text = io.StringIO(newline="")
    csv.writer(text, delimiter=delimiter).writerows(
        [cell if place in kept else _inert(cell) for place, cell in enumerate(row)] for row in (header, *rows)
    )
    return text.getvalue().encode(errors="replace")


def table_format(path: Path) -> str:
    if path.suffix.lower() not in _FORMATS:
        raise InputError(f"{path} must end in one of {', '.join(_FORMATS)}")
    return path.suffix.lower()


def table_bytes(path: Path, records: Sequence[Mapping[str, Any]], verbatim: Collection[str] = ()) -> bytes:
    """In the format that the name of `path` gives."""
    suffix = table_format(path)
    if suffix == ".json":
        return _json(records).encode()
    if suffix == ".jsonl":
        return "".join(f"{_json(record)}\n" for record in records).encode()
    header = header_of(records)
    rows = ([_json(v) if isinstance(v, list | dict) else v for v in map(r.get, header)] for r in records)
    return csv_bytes(header, rows, _DELIMITERS[suffix], verbatim)


def header_of(records: Iterable[Mapping[str, Any]]) -> list[str]:
    return list(dict.fromkeys(name for record in records for name in record))


def _json(value: object) -> str:
    """Half an emoji, as a cut-off text holds, has no UTF-8 and goes back out as the escape that it was."""
    return json.dumps(value, ensure_ascii=False, default=str).encode(errors="backslashreplace").decode()


def _inert(cell: object) -> object:
    """A leading apostrophe makes a spreadsheet show the text and not compute it."""
    if isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell):
        return f"'{cell}"
    return cell
