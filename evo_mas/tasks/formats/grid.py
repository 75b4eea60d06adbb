"""Records from rows of cells, as CSV files and spreadsheets hold them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

from evo_mas import limits
from evo_mas.errors import InputError
from evo_mas.tasks.formats.layout import Layout, Numbered
from evo_mas.tasks.values import DATE, as_text, fold, is_blank, word_count

Cells = tuple[int, Sequence[Any]]

SAMPLE_ROWS = 60
_COMPARED_ROWS = 1000
_LOWEST_HEADER = 15
_MMLU_COLUMNS = ("question", "A", "B", "C", "D", "answer")


def grid_records(
    grid: Iterable[Cells], layout: Layout, *, notes_beside: bool = False, headed: bool | None = None
) -> Iterator[Numbered]:
    """Skips blank rows, titles above the header and repeats of it.

    Cells right of the last column are notes in a spreadsheet, but in a CSV file they mean a cut text.
    Unless `headed` says, the values tell whether there is a header. Without one, columns are numbered.
    """
    rows = _filled(grid)
    head = list(islice(rows, _COMPARED_ROWS))
    if not head:
        return
    names = list(layout.columns or (_MMLU_COLUMNS if _is_mmlu(head[:SAMPLE_ROWS]) else ()))
    header: Sequence[Any] = names
    if not names:
        if headed is None:
            head = head[_header_position(head[:SAMPLE_ROWS], layout) :]
            headed = _is_header(head[0][1], [cells for _, cells in head[1:]], layout)
        if headed:
            header, head = head[0][1], head[1:]
            names = _column_names(header)
        else:
            widths = Counter(len(cells) for _, cells in head)
            width = max(width for width, count in widths.items() if 10 * count >= widths.most_common(1)[0][1])
            names = numbered_columns(width)
    for line, cells in chain(head, rows):
        if cells == header:
            continue
        if len(cells) > len(names) and not notes_beside:
            raise InputError(
                f"line {line} has {len(cells)} cells but there are {len(names)} columns. "
                "Give each column a name, and put quotes around a text that holds the separator."
            )
        record = dict(zip(names, chain(cells, [None] * (len(names) - len(cells))), strict=False))
        record.pop("", None)
        yield line, record


def numbered_columns(count: int) -> list[str]:
    return [f"column_{number}" for number in range(1, count + 1)]


def _filled(grid: Iterable[Cells]) -> Iterator[Cells]:
    """The rows that hold something, without their empty cells on the right."""
    total = 0
    for line, cells in grid:
        width = len(cells)
        total += width + 1
        limits.check_limit(total, limits.VALUES, "cells")
        while width and is_blank(cells[width - 1]):
            width -= 1
        limits.check_limit(width, limits.COLUMNS, "columns")
        if width:
            yield line, cells[:width]


def _is_mmlu(head: list[Cells]) -> bool:
    """MMLU has no header: a question, four options and a letter. A header would not end in that letter."""
    return all(len(cells) == 6 and cells[5] in ("A", "B", "C", "D") for _, cells in head) and (
        list(head[0][1][2:]) != ["A", "B", "C", "D"]
    )


def _header_position(head: list[Cells], layout: Layout) -> int:
    """The first row with two expected names, or else the first that is about as full as the others."""
    for position, (_, cells) in enumerate(head[:_LOWEST_HEADER]):
        if layout.names_header(cells):
            return position
    counts = [sum(not is_blank(cell) for cell in cells) for _, cells in head]
    usual = max(Counter(counts).items(), key=lambda item: (item[1], item[0]))[0]
    needed = min(usual, max(2, usual - 1))  # an index column has no name
    full = [position for position, count in enumerate(counts) if count >= needed]
    return next(position for position in full if not _is_title(head[position : position + 2], usual))


def _is_header(first: Sequence[Any], rows: Sequence[Sequence[Any]], layout: Layout) -> bool:
    names = [as_text(cell) for cell in first]
    if layout.names_header(first) or names == [str(number) for number in range(len(names))]:  # from pandas
        return True
    columns = [
        [as_text(row[at]) for row in rows if at < len(row) and row != first] for at in range(len(names))
    ]
    named = list(zip(names, columns, strict=True))
    if any(fold(name[:200]) in layout.known_names and name not in values for name, values in named):
        return True
    return not any(_is_value(name, values) for name, values in named if name)


def _is_value(name: str, values: Sequence[str]) -> bool:
    """Whether a name reads like its column: one of its values, a number, a date, a sentence or a question."""
    is_question = name.endswith("?")
    return (
        name in values
        or len(name) > 80
        or name.replace(".", "").isdecimal()
        or DATE.match(name) is not None
        or (is_question and 2 * sum(value.endswith("?") for value in values) > len(values))
        or (word_count(name) > 5 and not is_question and not name.endswith((":", ")")))
    )


def _is_title(rows: list[Cells], usual: int) -> bool:
    """Whether the first of two rows is narrower than the table, with a blank row under it."""
    return len(rows) == 2 and len(rows[0][1]) < usual and rows[1][0] > rows[0][0] + 1


def _column_names(header: Sequence[Any]) -> list[str]:
    names = [as_text(cell) for cell in header]
    for name, count in Counter(fold(name) for name in names if name).items():
        if count > 1:
            raise InputError(
                f"{count} columns are named {name[:80]!r}. Rename one or, if the file has no header, "
                'name its columns in the task file: columns = ["text", "label"]'
            )
    return names
