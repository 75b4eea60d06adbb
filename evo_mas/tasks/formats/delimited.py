"""CSV and TSV. Every cell stays text, so `007`, `NA` and `None` are what they say."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from evo_mas import limits
from evo_mas.errors import InputError
from evo_mas.tasks.formats.grid import SAMPLE_ROWS, Cells

_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\n')  # Excel's way to name the separator
_LINE = re.compile(r"[^\n]*\n|[^\n]+")


def delimited_cells(text: str, usual: str) -> Iterator[Cells]:
    """`usual` is the separator that the file's name promises; it wins a tie."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.DATA_FILE_BYTES))
    text = text.replace("\n\ufeff", "\n")  # files joined with `cat` keep their byte-order marks
    if named := _SEPARATOR_LINE.match(text):
        text, separator = "\n" + text[named.end() :], named[1]
    else:
        sample = text[: limits.ROW_CHARACTERS]
        separator = max(usual + ",;\t|", key=lambda each: _evenness(sample, each, _quote(sample, each)))
    limits.check_limit(text.count(separator) + text.count("\n"), limits.VALUES, "cells")
    return _cells(text, separator, _quote(text, separator))


def _cells(text: str, separator: str, quote: str | None) -> Iterator[Cells]:
    # Strict, because a quote that is never closed would otherwise swallow the rows after it.
    reader = csv.reader(
        _lines(text), delimiter=separator, quotechar=quote, skipinitialspace=True, strict=True
    )
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"line {line} has a stray or unclosed quote ({error}). "
            'Put the whole cell in quotes and write each quote inside it as "".'
        ) from None


def _lines(text: str) -> Iterator[str]:
    return (match[0] for match in _LINE.finditer(text))


def _quote(text: str, separator: str) -> str | None:
    """Spreadsheets quote a TSV's cells as they do a CSV's, but most programs write the text as it is."""
    if separator != "\t" or '"' not in text:
        return '"'
    if len({line.count("\t") for line in _lines(text) if line.strip()}) > 1:
        return '"'
    try:
        # Every line is a whole row, so a quote that joins lines is part of the text.
        joins = any("\n" in cell for _, cells in _cells(text, separator, '"') for cell in cells)
    except InputError:
        return None
    return None if joins else '"'


def _evenness(sample: str, separator: str, quote: str | None) -> float:
    """The share of the first rows that this separator cuts into the same number of cells, two or more."""
    widths: Counter[int] = Counter()
    try:
        widths.update(
            len(cells) for _, cells in islice(_cells(sample, separator, quote), SAMPLE_ROWS) if cells
        )
    except InputError:
        widths[0] += 1
    return max((count / widths.total() for width, count in widths.items() if width > 1), default=0)
