"""JSON and JSON Lines. The content tells them apart, since published files mix up the two endings."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

from evo_mas import limits
from evo_mas.errors import InputError
from evo_mas.spelling import suggest
from evo_mas.tasks.column_names import WRAPPERS
from evo_mas.tasks.formats.grid import grid_records
from evo_mas.tasks.formats.json_text import json_values
from evo_mas.tasks.formats.layout import Layout, Numbered
from evo_mas.tasks.formats.nested import WHOLE, inner_rows, unnested
from evo_mas.tasks.undecided import Suggestion, undecided
from evo_mas.tasks.values import is_within, word_count

log = logging.getLogger(__name__)

_SPLIT = re.compile(r"(?<![a-z])(train(ing)?|val(id(ation)?)?|dev|test|eval)(?![a-z])", re.IGNORECASE)
_DEEPEST = 4
_MANY = 10


def json_records(text: str, layout: Layout) -> tuple[str, Iterable[Numbered]]:
    """Whether the numbers count lines or rows, and the records."""
    limits.check_limit(sum(map(text.count, ",[{")), limits.VALUES, "values")
    values = json_values(text)
    first, second = next(values, None), next(values, None)
    if first is None:
        return "line", ()
    if second is not None:
        return "line", _records("line", chain([first, second], values), layout, layout.rows)
    limits.check_nesting(first[1])
    if not isinstance(first[1], dict):
        listed = first[1] if isinstance(first[1], list) else [first[1]]
        return "row", _records("row", enumerate(listed, 1), layout, layout.rows)
    return "row", _in_document(first[1], layout)


def _in_document(document: dict[str, Any], layout: Layout) -> Iterable[Numbered]:
    lists, keyed = dict(_lists(document)), _keyed_rows(document)
    named = [name for name in lists if any(is_within(path, name) for path in layout.rows)]
    if keyed and not named and not _are_splits(list(document)):
        return _records("row", enumerate(keyed, 1), layout, layout.rows)
    unknown = [path for path in layout.rows if not any(is_within(path, name) for name in named)]
    firsts = [rows[0] for rows in lists.values() if isinstance(rows[0], dict)]
    if layout.own and unknown and unknown != [WHOLE] and not any(unknown[0] in first for first in firsts):
        hint = suggest(unknown[0], lists)
        raise InputError(f"`rows`: there is no list {unknown[0]!r} among {list(lists)[:20]}.{hint}")
    if not named and (not lists or layout.fits([document])):
        return _records("row", enumerate(_by_key(document, layout) or [document], 1), layout, ())
    chosen = named or _choose(lists, layout)
    records = []
    for name in chosen:
        inner = [path[len(name) + 1 :] for path in layout.rows if is_within(path, name)] or unknown
        header = document.get("columns") if isinstance(lists[name][0], list) else None  # as pandas writes it
        rows = [header, *lists[name]] if _are_texts(header) else lists[name]
        source = {} if len(chosen) == 1 or _are_splits(chosen) else {"list": name}
        found = _records(f"{name}, row", enumerate(rows, 1), layout, inner, headed=_are_texts(header))
        records += [record | source for _, record in found]
    return enumerate(records, 1)


def _lists(document: dict[str, Any], path: str = "") -> Iterator[tuple[str, list[Any]]]:
    """Each list of objects or of lists, by its dotted path."""
    for name, value in document.items():
        if isinstance(value, list) and value and isinstance(value[0], dict | list):
            yield path + name, value
        elif isinstance(value, dict) and path.count(".") < _DEEPEST:
            keyed = _keyed_rows(value)
            is_table = len(keyed) > 4 and not _are_splits(list(value))
            yield from [(path + name, keyed)] if is_table else _lists(value, f"{path}{name}.")


def _choose(lists: dict[str, list[Any]], layout: Layout) -> list[str]:
    """The only list, or the only one with inputs and answers. Splits are joined, to be cut again."""
    fitting = [name for name, rows in lists.items() if _holds_rows(rows, layout)]
    names = fitting or [name for name in lists if _are_splits([name])] or list(lists)
    alike = len({_shape(lists[name][0]) for name in names}) == 1 or bool(fitting)
    if len(names) == 1:
        return names
    if alike and _are_splits(names):
        log.warning(
            "The lists %s are read as one table and split anew. `rows` picks among them.", ", ".join(names)
        )
        return names
    choices: list[Suggestion] = [({"rows": name}, f"{len(lists[name]):,} rows") for name in names]
    if alike:
        choices.insert(0, ({"rows": names}, "all, with each one's name in the column `list`"))
    raise undecided("it holds several lists of rows.", choices)


def _holds_rows(rows: list[Any], layout: Layout) -> bool:
    wrapped = [rows[0].get(name) for name in WRAPPERS] if isinstance(rows[0], dict) else []
    return layout.fits(rows) or layout.fits(wrapped) or bool(inner_rows(rows, layout))


def _shape(row: Any) -> object:
    return frozenset(row) if isinstance(row, dict) else len(row)


def _are_splits(names: Sequence[str]) -> bool:
    return all(map(_SPLIT.search, names))


def _are_texts(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, str) for item in value)


def _by_key(document: dict[str, Any], layout: Layout) -> list[Any]:
    """Texts that are listed under their labels, or answers under their questions."""
    if len(document) < 2 or layout.fits([document]):
        return []
    if len(document) >= _MANY and all(
        word_count(key) > 1 and not isinstance(value, list) for key, value in document.items()
    ):
        return [{"input": key, "answer": value} for key, value in document.items()]
    if all(map(_are_texts, document.values())):
        return [{"text": text, "label": label} for label, texts in document.items() for text in texts]
    return []


def _keyed_rows(document: dict[str, Any]) -> list[Any]:
    """The rows of a table that is saved by column, as pandas does by default, or by the rows' ids."""
    long = {name: part for name, part in document.items() if isinstance(part, list) and len(part) >= _MANY}
    if len(long) > 1 and not any(isinstance(document[name], list | dict) for name in document.keys() - long):
        document = long  # without a version or a title beside the columns
    parts = [dict(enumerate(part)) if isinstance(part, list) else part for part in document.values()]
    if len(parts) < 2 or not all(isinstance(part, dict) and part for part in parts):
        return []
    if not all(str(key).isdecimal() for key in parts[0]):
        return parts if all(2 * len(part.keys() & parts[0].keys()) > len(parts[0]) for part in parts) else []
    firsts = [next(iter(part.values())) for part in parts]
    if any(part.keys() != parts[0].keys() for part in parts) or all(
        isinstance(x, dict | list) for x in firsts
    ):
        return []
    return [{name: part[key] for name, part in zip(document, parts, strict=True)} for key in parts[0]]


def _records(
    unit: str,
    values: Iterator[tuple[int, Any]],
    layout: Layout,
    paths: Sequence[str],
    *,
    headed: bool = False,
) -> Iterable[Numbered]:
    """`paths` lead from each value to the rows inside it."""
    first = next(values, None)
    if first is None:
        return ()
    kind = list if isinstance(first[1], list) else dict
    rows = _checked(unit, chain([first], values), kind)
    if kind is dict:
        return unnested(rows, layout, paths)
    if first[1] and all(isinstance(item, dict) for item in first[1]):  # a bare conversation
        return ((number, {"messages": value}) for number, value in rows)
    return grid_records(rows, layout, headed=headed or layout.names_header(first[1]))


def _checked(unit: str, values: Iterator[tuple[int, Any]], kind: type) -> Iterator[tuple[int, Any]]:
    for number, value in values:
        if not isinstance(value, kind):
            wanted = 'an object such as {"question": "...", "answer": "..."}' if kind is dict else "a list"
            raise InputError(f"{unit} {number} is not {wanted}")
        try:
            limits.check_nesting(value)
        except InputError as error:
            raise InputError(f"{unit} {number}: {error}") from None
        yield number, value
