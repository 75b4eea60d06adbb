"""Rows inside rows: the questions on a passage, or the examples of an intent."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any

from evo_mas import limits
from evo_mas.errors import InputError
from evo_mas.tasks.formats.layout import Layout, Numbered
from evo_mas.tasks.undecided import undecided
from evo_mas.tasks.values import fold, word_count

WHOLE = "."  # as `rows`, takes each object as it is
_HEAD = 20
_DEEPEST = 4
_MOST_PATHS = 50


def unnested(rows: Iterator[Numbered], layout: Layout, paths: Sequence[str]) -> Iterator[Numbered]:
    """An inner row has the fields of the objects around it too, and keeps the number of the outermost."""
    head = list(islice(rows, _HEAD))
    records = [record for _, record in head]
    path = paths[0] if paths else None
    if path and path != WHOLE and not any(_descend(record, path.split(".")) for record in records):
        if layout.own:
            raise InputError(f"`rows`: there is no list {path!r} in these rows")
        path = None
    if path is None:
        path = "" if layout.fits(records) else inner_rows(records, layout)
    if path in ("", WHOLE):
        return chain(head, rows)
    return _inner(chain(head, rows), path.split("."))


def _inner(rows: Iterator[Numbered], steps: Sequence[str]) -> Iterator[Numbered]:
    characters = 0  # a passage is stored once but sent with each of its questions
    for number, record in rows:
        for inner in _descend(record, steps):
            characters += sum(map(len, map(str, inner.values())))
            limits.check_limit(characters, limits.UNNESTED_CHARACTERS, "characters in nested rows")
            yield number, inner


def inner_rows(records: Sequence[Any], layout: Layout) -> str:
    """The path of the shallowest list whose items hold an input and an answer, or "" if there is none."""
    head = [record for record in records[:_HEAD] if isinstance(record, dict)]
    paths = list(dict.fromkeys(path for record in head for path in _list_paths(record)))[:_MOST_PATHS]
    for depth in range(1, _DEEPEST + 1):
        fitting = [
            ".".join(path)
            for path in paths
            if len(path) == depth
            and _are_rows([row for one in head for row in _descend(one, path)], head, layout)
        ]
        if len(fitting) > 1:
            raise undecided(
                "each row holds several lists of rows.", [({"rows": path}, "") for path in fitting]
            )
        if fitting:
            return fitting[0]
    return ""


def _are_rows(inner: Sequence[dict[str, Any]], outer: Sequence[dict[str, Any]], layout: Layout) -> bool:
    if layout.fits(inner):  # but a text's entities or annotations are not rows
        return layout.input_in(inner) != layout.input_in(outer)
    # Whatever they are called: the items ask questions, and the objects around them do not.
    unnamed = not (layout.inputs or layout.answers)
    return unnamed and len(inner) > len(outer) and _asks(inner) and not _asks(outer)


def _asks(records: Sequence[dict[str, Any]]) -> bool:
    def is_question(value: Any) -> bool:
        return isinstance(value, str) and value.rstrip().endswith(("?", "\uff1f")) and word_count(value) > 1

    return 2 * sum(any(map(is_question, record.values())) for record in records) > len(records)


def _list_paths(record: dict[str, Any], path: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    for name, value in record.items():
        listed = isinstance(value, list) and bool(value) and isinstance(value[0], dict)
        if listed and not value[0].keys() & {"role", "from"}:
            yield (*path, name)
        if len(path) + 1 < _DEEPEST and (listed or isinstance(value, dict)):
            yield from _list_paths(value[0] if listed else value, (*path, name))


def _descend(record: dict[str, Any], steps: Sequence[str]) -> list[dict[str, Any]]:
    """An outer field that an inner one hides is kept as `outer_NAME`."""
    level = [record]
    for step in steps:
        level = [_joined(outer, step, inner) for outer in level for inner in _children(outer, step)]
    return level


def _children(outer: dict[str, Any], step: str) -> list[dict[str, Any]]:
    value = outer.get(step)
    items = value if isinstance(value, list) else [value]
    children = [item for item in items if isinstance(item, dict)]
    if not children and isinstance(value, list):  # texts, and any lists that run beside them
        beside = {
            name: one for name, one in outer.items() if isinstance(one, list) and len(one) == len(items)
        }
        children = [{name: one[at] for name, one in beside.items()} for at in range(len(items))]
    limits.check_limit(len(children) * len(outer), limits.VALUES, "values")
    return children


def _joined(outer: dict[str, Any], step: str, inner: dict[str, Any]) -> dict[str, Any]:
    own = set(map(fold, inner))
    kept = {
        key: value
        for key, value in outer.items()
        if key != step and not (key in inner and isinstance(value, list))
    }
    return {(f"outer_{key}" if fold(key) in own else key): value for key, value in kept.items()} | inner
