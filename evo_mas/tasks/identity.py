"""What makes rows the same: their ids, their groups, and the hash of a whole task."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise

import orjson

from evo_mas.errors import InputError
from evo_mas.tasks.chats import content_text
from evo_mas.tasks.metrics.typography import as_typed
from evo_mas.tasks.rows import Question, Row

_MOST_BRANCHES = 3  # of one conversation, as when a user rewords a message
_STOPS = re.compile(r"[.,;:!?]{1,6}+(?!\S)|[\u3001\u3002]")  # but not the point of 1.5


def digest(content: object) -> str:
    try:
        encoded = orjson.dumps(content, default=str, option=orjson.OPT_SORT_KEYS)
    except orjson.JSONEncodeError as error:
        raise InputError(f"it holds a value that cannot be sent to a model ({error})") from None
    return hashlib.sha256(encoded).hexdigest()[:16]


class RowIds:
    """Names a question by what it says, so that renaming a column changes nothing."""

    def __init__(self) -> None:
        self._images: dict[str, str] = {}

    def __call__(self, question: Question) -> str:
        pictures = [self._image(url) for url in question.pictures()] if question.images else []
        history = [question.history] if question.history else []
        return digest([list(question.texts.values()), pictures, *history])

    def _image(self, url: str) -> str:
        if url not in self._images:
            self._images[url] = digest(url)
        return self._images[url]


def with_joined_groups(rows: Sequence[Row]) -> list[Row]:
    """Gives one group to rows that ask the same question, or that a chain of groups and copies links.

    Case, spacing, typography and stops do not make a question or a group new. A group also tells the audit
    that its rows are not independent. Turns of one conversation are linked too.
    """
    parents = list(range(len(rows)))

    def root(index: int) -> int:
        while parents[index] != index:
            parents[index] = parents[parents[index]]
            index = parents[index]
        return index

    first: dict[object, int] = {}
    for index, (row, keys) in enumerate(zip(rows, _conversation_keys(rows), strict=True)):
        for key in (*keys, _wording(row.group)) if row.group else keys:
            if (earlier := first.setdefault(key, index)) != index:
                parents[root(index)] = root(earlier)
    roots = [root(index) for index in range(len(rows))]
    sizes = Counter(roots)
    names: dict[int, tuple[bool, str]] = {}
    for row, top in zip(rows, roots, strict=True):
        if sizes[top] > 1:
            name = (not row.group, row.group or row.id)
            names[top] = min(name, names.get(top, name))
    return [
        replace(row, group=names[top][1]) if top in names and row.group != names[top][1] else row
        for row, top in zip(rows, roots, strict=True)
    ]


def _conversation_keys(rows: Sequence[Row]) -> list[list[object]]:
    """For each row, what the user has said up to its question, and up to each earlier turn.

    An opening from which many conversations go on, such as a greeting or worked examples, links none.
    """
    asked = [(_wording(" ".join(row.question.texts.values())), *row.question.images.values()) for row in rows]
    if not any(row.question.history for row in rows):
        return [[key] for key in asked]
    numbers: dict[object, int] = {}
    paths = []
    for row, last in zip(rows, asked, strict=True):
        earlier = (turn["content"] for turn in row.question.history if turn["role"] == "user")
        blank = [()] * len(row.question.images)
        path = [-1]
        for said in (*((_wording(content_text(content)), *blank) for content in earlier), last):
            path.append(numbers.setdefault((path[-1], said), len(numbers)))
        paths.append(path)
    branches = Counter(step for step, _ in {pair for path in paths for pair in pairwise(path)})
    starts = [
        max(at for at, step in enumerate(path[:-1]) if at == 0 or branches[step] > _MOST_BRANCHES) + 1
        for path in paths
    ]
    return [list(path[start:]) for path, start in zip(paths, starts, strict=True)]


def clashing_copies(rows: Sequence[Row]) -> list[tuple[Row, Row]]:
    """For each question that has different answers, two rows that show it. Groups must be joined."""
    first: dict[object, Row] = {}
    clashes: dict[object, tuple[Row, Row]] = {}
    for row in rows:
        if row.group:
            question = row.question
            key = (
                row.id if question.history or question.images else _wording(" ".join(question.texts.values()))
            )
            if (earlier := first.setdefault(key, row)).gold != row.gold:
                clashes.setdefault(key, (earlier, row))
    return list(clashes.values())


def _wording(text: str) -> str:
    return " ".join(_STOPS.sub("", as_typed(text)).casefold().split())


def data_hash(splits: Iterable[Sequence[Row]]) -> str:
    return digest([[(row.id, repr(row.gold), row.group) for row in rows] for rows in splits])
