"""Find a value in a record, and spell it as text."""

import ast
import json
import re
import unicodedata
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime, time
from decimal import Decimal
from functools import lru_cache
from typing import Any

from evo_mas import limits
from evo_mas.errors import InputError
from evo_mas.phrases import encodable
from evo_mas.tasks.formats.json_text import parse_json

Record = Mapping[str, Any]

DATE = re.compile(r"\d{1,4}([-./])\d\d?\1\d{2,4}(?!\d)")
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]{3}")  # about a word of Thai, kana or Han
_LIST_OF_STRINGS = re.compile(r"""\s*\[\s*["'].*["']\s*\]\s*""", re.DOTALL)
_STRING_LITERAL = re.compile(r"""('(?:[^'\\]|\\.)*+'?|"(?:[^"\\]|\\.)*+"?)\s*,?""")
_LEADING_BLANK_LINES = re.compile(r"\A\s*\n")
_LONGEST_WRITTEN_LIST = 100_000


@lru_cache(maxsize=4096)
def fold(name: str) -> str:
    """A column's name without the differences that people do not mean: case, spaces, hyphens."""
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


def is_within(name: str, outer: str) -> bool:
    """Whether `name` is the column `outer`, or reaches into it."""
    return f"{fold(name)}.".startswith(f"{fold(outer)}.")


def look_up(record: Record, field: str) -> Any:
    """The value of a column, or of a path such as `answers.text` or `turns.-1`. None when absent."""
    if field in record:
        return record[field]
    wanted = fold(field)
    for name, value in record.items():
        if fold(str(name)) == wanted:
            return value
    parent, dot, step = field.rpartition(".")
    return _step_into(look_up(record, parent), step) if dot and field.count(".") <= limits.NESTING else None


def _step_into(value: Any, step: str) -> Any:
    value = unpacked(value)
    if isinstance(value, Mapping):
        return look_up(value, step)
    items = as_list(value)
    if re.fullmatch(r"-?\d{1,9}", step):
        return items[int(step)] if -len(items) <= int(step) < len(items) else None
    found = [look_up(item, step) for item in flattened(items) if isinstance(item, Mapping)]
    return [item for item in found if item is not None] or None


def unpacked(value: Any) -> Any:
    """The object or list that a cell holds as JSON. Any other value is kept."""
    if isinstance(value, str) and value.startswith(("{", "[")) and value.rstrip().endswith(("}", "]")):
        with suppress(InputError):
            return parse_json(value)
    return value


def flattened(items: Sequence[Any]) -> list[Any]:
    return [one for item in items for one in (flattened(item) if isinstance(item, list | tuple) else [item])]


def as_list(value: Any) -> list[Any]:
    """A list as it is, a list of strings written in one cell as that list, and anything else alone."""
    if isinstance(value, list | tuple):
        return list(value)
    if isinstance(value, str) and len(value) < _LONGEST_WRITTEN_LIST and _LIST_OF_STRINGS.fullmatch(value):
        return _written_list(value.strip())
    return [] if is_blank(value) else [value]


def _written_list(cell: str) -> list[Any]:
    for parse in (json.loads, _printed_list):
        try:
            with warnings.catch_warnings(action="ignore"):
                items = parse(cell)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
        if isinstance(items, list) and all(isinstance(item, str) for item in items):
            return items
    return [cell]


def _printed_list(cell: str) -> Any:
    """pandas writes a list as Python prints it, and an array without the commas."""
    return ast.literal_eval(_STRING_LITERAL.sub(r"\1,", cell))


def is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def word_count(text: str) -> int:
    return len(_UNSPACED.sub("x ", text).split())


def as_text(value: Any) -> str:
    """One spelling for a value, whichever format it came in."""
    if isinstance(value, str):
        return _tidy(value)
    if value is None:
        return ""
    if isinstance(value, float):
        return format(Decimal(f"{value:.15g}"), "f")  # 7.0 is 7, and 0.1 + 0.2 is 0.3
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, Mapping):
        return json.dumps(value, ensure_ascii=False, default=as_text)
    if isinstance(value, list | tuple):
        paragraphs = any(isinstance(item, list | tuple) and _holds_list(item) for item in value)
        return ("\n\n" if paragraphs else "\n").join(map(as_text, value))
    if isinstance(value, bytes):
        raise InputError("holds bytes, not text. If it is an image, name its column under `images`.")
    return str(value)


def _holds_list(items: list[Any] | tuple[Any, ...]) -> bool:
    return any(isinstance(item, list | tuple) for item in items)


def _tidy(text: str) -> str:
    text = encodable(unicodedata.normalize("NFC", text)).replace("\r\n", "\n").replace("\0", "").rstrip()
    # The first line of a block may be indented code.
    return _LEADING_BLANK_LINES.sub("", text) if "\n" in text else text.lstrip()
