"""Excel workbooks."""

import io
import posixpath
import re
import warnings
import zipfile
from collections.abc import Iterator
from itertools import islice
from typing import Any

import openpyxl
from defusedxml.ElementTree import fromstring  # type: ignore[import-untyped]
from openpyxl.utils import column_index_from_string

from evo_mas import limits
from evo_mas.errors import InputError
from evo_mas.spelling import suggest
from evo_mas.tasks.formats.grid import SAMPLE_ROWS, Cells
from evo_mas.tasks.values import as_text, is_blank

_LAST_ROW = 2**20  # Excel's own
_ZERO_PADDED = re.compile(r"00+")
_MERGED = re.compile(rb'mergeCell ref="([A-Z]{1,3})(\d{1,7}):[A-Z]{1,3}(\d{1,7})"')


def workbook_cells(content: bytes, sheet: str | None) -> Iterator[Cells]:
    try:
        _check_size(content)
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which we do not read
            book = openpyxl.load_workbook(
                io.BytesIO(content), read_only=True, data_only=True, keep_links=False
            )
        chosen = _choose_sheet(book, sheet)
        yield from _within_limit(_filled_down(_cells(chosen), _merged(content, chosen.title)))
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise
        raise InputError(f"this is not a readable .xlsx workbook ({type(error).__name__})") from None


def _check_size(content: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        # zipfile never unpacks more than a member declares.
        unpacked = sum(member.file_size for member in archive.infolist())
        limits.check_limit(unpacked, limits.DATA_FILE_BYTES, "bytes once unpacked")
        elements = 0
        for member in archive.infolist():
            if member.filename.endswith((".xml", ".rels")):
                xml = archive.read(member)
                elements += xml.count(b"<") - xml.count(b"</")
                limits.check_limit(elements, limits.WORKBOOK_ELEMENTS, "XML elements")


def _choose_sheet(book: Any, name: str | None) -> Any:
    sheets = {sheet.title: sheet for sheet in book.worksheets}
    if name is not None:
        if name not in sheets:
            raise InputError(f"there is no sheet {name!r} among {list(sheets)}.{suggest(name, sheets)}")
        return sheets[name]
    tables = [title for title, sheet in sheets.items() if sheet.sheet_state == "visible" and _is_table(sheet)]
    if len(tables) > 1:
        raise InputError(f"several sheets hold tables, {tables}. Name one in [task]: sheet = {tables[0]!r}")
    return sheets[tables[0]] if tables else book.worksheets[0]


def _is_table(sheet: Any) -> bool:
    head = islice(_within_limit(_cells(sheet)), SAMPLE_ROWS)
    return sum(sum(not is_blank(cell) for cell in cells) > 1 for _, cells in head) > 1


def _cells(sheet: Any) -> Iterator[Cells]:
    sheet.reset_dimensions()  # some programs declare a size that is too small, or the whole grid
    for number, row in enumerate(sheet.iter_rows(), 1):
        limits.check_limit(number, _LAST_ROW, "rows")
        yield number, [_shown(cell) for cell in row]


def _within_limit(rows: Iterator[Cells]) -> Iterator[Cells]:
    characters = 0  # a workbook stores a repeated text once, so its size says little about this
    for number, cells in rows:
        characters += sum(len(cell) for cell in cells if isinstance(cell, str))
        limits.check_limit(characters, limits.DATA_FILE_BYTES, "characters once unpacked")
        yield number, cells


def _merged(content: bytes, title: str) -> dict[int, dict[int, int]]:
    """The last row of each merged cell, by its first row and column."""
    ends: dict[int, dict[int, int]] = {}
    with zipfile.ZipFile(io.BytesIO(content)) as archive:  # openpyxl lists them only if it loads all cells
        for column, first, last in _MERGED.findall(archive.read(_sheet_part(archive, title))):
            ends.setdefault(int(first), {})[column_index_from_string(column.decode()) - 1] = int(last)
    return ends


def _sheet_part(archive: zipfile.ZipFile, title: str) -> str:
    def targets(part: str) -> list[tuple[dict[str, str], str]]:
        folder, name = posixpath.split(part)
        links = fromstring(archive.read(posixpath.join(folder, "_rels", name + ".rels")))
        return [
            (link.attrib, posixpath.normpath(posixpath.join(folder, link.get("Target"))).lstrip("/"))
            for link in links
        ]

    book = next(part for link, part in targets("") if link["Type"].endswith("/officeDocument"))
    sheet = next(
        one for one in fromstring(archive.read(book)).iterfind(".//{*}sheet") if one.get("name") == title
    )
    wanted = next(value for name, value in sheet.items() if name.endswith("}id"))
    return next(part for link, part in targets(book) if link["Id"] == wanted)


def _filled_down(rows: Iterator[Cells], merged: dict[int, dict[int, int]]) -> Iterator[Cells]:
    """A passage or a group that is merged down several rows belongs to each of them."""
    above: dict[int, tuple[int, Any]] = {}
    for number, cells in rows:
        if above and not all(map(is_blank, cells)):
            above = {column: (last, value) for column, (last, value) in above.items() if last >= number}
            values = dict(enumerate(cells)) | {column: value for column, (_, value) in above.items()}
            cells = [values.get(column) for column in range(max(values) + 1)]
        for column, last in merged.get(number, {}).items():
            if column < len(cells):
                above[column] = last, cells[column]
        yield number, cells


def _shown(cell: Any) -> Any:
    """The value, with the formats that change what it says: 007 and 50%."""
    value = cell.value
    if cell.data_type == "e":
        return None
    if isinstance(value, str):
        return value.replace("_x000D_", "")  # Excel's escape for the first half of a Windows line end
    if cell.data_type == "n" and value is not None:
        style = cell.number_format
        if _ZERO_PADDED.fullmatch(style):
            return as_text(value).zfill(len(style))
        if style.endswith("%"):
            return as_text(value * 100) + "%"
    return value
