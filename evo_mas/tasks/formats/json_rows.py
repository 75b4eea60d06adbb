"""JSON and JSON Lines. The content tells them apart, since published files mix up the two endings."""

import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from evo_mas import limits
from evo_mas.errors import InputError
from evo_mas.tasks.formats.grid import Numbered

_VISIBLE = re.compile(r"[^\s\ufeff]")  # files joined with `cat` keep their byte-order marks


def json_records(text: str) -> tuple[str, Iterator[Numbered]]:
    """Whether the numbers count lines or rows, and the records."""
    limits.check_limit(sum(map(text.count, ",[{")), limits.VALUES, "values")
    values = _values(text)
    first = next(values, None)
    if first is None:
        return "line", iter(())
    second = next(values, None)
    if second is None:
        return "row", _objects("row", enumerate(_rows_in(first[1]), 1))
    return "line", _objects("line", chain([first, second], values))


def parse_json(text: str) -> Any:
    values = [value for _, value in islice(_values(text), 2)]
    if len(values) != 1:
        raise InputError("this is not one JSON value")
    limits.check_nesting(values[0])
    return values[0]


def _values(text: str) -> Iterator[tuple[int, Any]]:
    decoder = json.JSONDecoder(
        strict=False, object_pairs_hook=_without_repeats, parse_constant=lambda _: None
    )
    line, start, end = 1, 0, 0
    while visible := _VISIBLE.search(text, end):
        line += text.count("\n", start, visible.start())
        start = visible.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except RecursionError:
            raise InputError(f"line {line}: {limits.too_deep()}") from None
        except json.JSONDecodeError as error:
            raise InputError(
                f"line {error.lineno}, column {error.colno} is not valid JSON: {error.msg}"
            ) from None
        except ValueError as error:
            raise InputError(f"line {line}: {error}") from None
        yield line, value


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        for name, value in pairs:
            if members[name] is not value and members[name] != value:
                raise InputError(f"the key {name[:80]!r} is given twice, with different values")
    return members


def _rows_in(document: Any) -> list[Any]:
    """A list, or the one list of objects that an object wraps, as BIG-Bench Hard does."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    lists = {
        name: value
        for name, value in document.items()
        if isinstance(value, list) and value and isinstance(value[0], dict)
    }
    if len(lists) > 1:
        raise InputError(
            f"it holds several lists of rows, {list(lists)[:10]}. Save each in a file of its own."
        )
    return next(iter(lists.values()), None) or _keyed_rows(document) or [document]


def _keyed_rows(document: dict[str, Any]) -> list[Any]:
    """The rows of a table that is saved by column, as pandas does by default, or by the rows' ids."""
    parts = [dict(enumerate(part)) if isinstance(part, list) else part for part in document.values()]
    if len(parts) < 2 or not all(isinstance(part, dict) and part.keys() == parts[0].keys() for part in parts):
        return []
    if not all(str(key).isdecimal() for key in parts[0]):
        return parts
    return [{name: part[key] for name, part in zip(document, parts, strict=True)} for key in parts[0]]


def _objects(unit: str, values: Iterator[tuple[int, Any]]) -> Iterator[Numbered]:
    for number, value in values:
        if not isinstance(value, dict):
            raise InputError(
                f'{unit} {number} is not an object such as {{"question": "...", "answer": "..."}}'
            )
        try:
            limits.check_nesting(value)
        except InputError as error:
            raise InputError(f"{unit} {number}: {error}") from None
        yield number, value
