"""Answers that are sets of labels: how cells spell them, and whether a list is one."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import combinations
from typing import Any

from evo_mas import limits
from evo_mas.errors import InputError
from evo_mas.tasks.column_names import ANSWER_WORDS, SET_WORDS, has_word, words_of
from evo_mas.tasks.columns import Columns
from evo_mas.tasks.profile import SET_FLAGS, Column, share
from evo_mas.tasks.undecided import undecided
from evo_mas.tasks.values import Record, as_list, as_text, flattened, look_up

_SEPARATORS = "|;,"
_BRACKETED = re.compile(r"[\[{]([^\[\]{}]*)[\]}]")
_GROUPED_NUMBER = re.compile(r"\d{1,3}(,\d{3})+|\d+,(5|50|25|75|0|00)")  # thousands, or a decimal comma


def tag_reader(
    columns: Columns, records: Sequence[Record], labels: Sequence[str]
) -> Callable[[Record], tuple[str, ...]]:
    """From one column of lists, a column of 0 or 1 for each tag, or several columns with a tag each."""
    cells = [Column.of(name, records) for name in columns.answer]
    if len(cells) > 1 and all(column.is_flag or not column.filled for column in cells):
        return lambda record: tuple(
            name for name in columns.answer if as_text(look_up(record, name)).lower() in SET_FLAGS
        )
    texts = {value for column in cells for value in column.values if isinstance(value, str)}
    separator = _separator([text for text in texts if text not in labels])

    def read(record: Record) -> tuple[str, ...]:
        values = (look_up(record, name) for name in columns.answer)
        found = (tag for value in values for tag in _items(value, "" if value in labels else separator))
        return tuple(dict.fromkeys(found))

    return read


def is_set(answer: Column) -> bool:
    """Whether a row's several answers are all wanted. Asks where they could be alternatives."""
    named = not SET_WORDS.isdisjoint(words_of(answer.name))
    if any(isinstance(value, list | tuple) or as_list(value) not in ([], [value]) for value in answer.values):
        return _lists_are_sets(answer, named)
    if all(map(_BRACKETED.fullmatch, answer.filled)):
        lists = [_items(text, "") for text in answer.filled]
        if not any(":" in text for text in answer.filled) and (named or _is_closed(lists)):
            return _lists_are_sets(answer, named)
        return False
    return _joined_are_sets(answer, named)


def _lists_are_sets(answer: Column, named: bool) -> bool:
    if any(
        isinstance(item, list) and len(item) > 1 and not isinstance(item[0], str)
        for value in answer.values
        for item in as_list(value)
    ):
        raise undecided(
            f"{answer.name!r} holds lists of lists, such as spans, which no built-in metric scores.",
            [({"metric": "checks.py:score"}, "your own function")],
        )
    lists = [_items(value, "") for value in answer.values]
    several = [items for items in lists if len(set(items)) > 1]
    if not several:
        return named and 0.1 < share(lambda items: not items, lists) < 1
    # Votes of several raters, and a label for each word of a text, repeat within a row.
    repeats = any(len(set(items)) < len(items) for items in lists)
    distinct = len({item for items in lists for item in items})
    if named and not repeats and distinct <= limits.LABELS and (_is_closed(lists) or not _vary_one(several)):
        return True
    if not named and _vary_one(several) and (has_word(answer.name, ANSWER_WORDS) or not _is_closed(lists)):
        return False
    raise _set_or(answer, several[0], "label" if _is_closed(lists) else "exact", "any one of them is right")


def _set_or(answer: Column, example: Sequence[str], metric: str, meaning: str) -> InputError:
    return undecided(
        f"{answer.name!r} has several items in a row, as in {list(example[:4])}. Are they a set?",
        [({"metric": "tags"}, "all of them are wanted, in any order"), ({"metric": metric}, meaning)],
    )


def _joined_are_sets(answer: Column, named: bool) -> bool:
    """`3,17` or `billing; refund`, where the parts are classes that other rows have alone."""
    separator = _separator(answer.filled)
    lists = [_items(text, separator) for text in answer.filled]
    several = [items for items in lists if len(items) > 1]
    if not several or answer.words > 12 or _is_sequence(several):
        return False
    parts = {item for items in several for item in items}
    alone = {items[0] for items in lists if len(items) == 1}
    if len(parts | alone) > limits.LABELS or any(len(set(items)) < len(items) for items in several):
        return False
    if named and words_of(answer.name) != ("label",):
        return True
    numbers = all(map(str.isdecimal, parts))
    if numbers and separator == "," and all(_GROUPED_NUMBER.fullmatch(",".join(items)) for items in several):
        return False
    if len(parts & alone) >= len(parts) / 2 and _is_closed(lists):
        return True
    if numbers and "answer" not in words_of(answer.name) and max(map(len, parts)) < 4:
        raise _set_or(answer, several[0], "exact", "the cell is one answer")
    # The steps of a path, or the halves of a label with a comma, keep their places.
    places = {(item, at) for items in several for at, item in enumerate(items)}
    if _is_closed(lists) and len(places) > 1.3 * len(parts):
        raise _set_or(answer, several[0], "exact", "the cell is one answer, in its order")
    return False


def _is_sequence(several: Sequence[Sequence[str]]) -> bool:
    """Long lists of one length are rankings, not the few labels that apply."""
    return len({len(items) for items in several}) == 1 and len(several[0]) > 3


def _is_closed(lists: Sequence[Sequence[str]]) -> bool:
    counts = Counter(item for items in lists for item in set(items))
    return len(counts) <= min(limits.LABELS, counts.total() / 2)


def _vary_one(several: Sequence[Sequence[str]]) -> bool:
    """Whether the items of a list tend to be wordings of one answer."""

    def alike(one: str, other: str) -> bool:
        words = [set(re.findall(r"\w+", text.casefold())) for text in (one, other)]
        within = min(one, other, key=len).casefold() in max(other, one, key=len).casefold()
        overlap = 2 * len(words[0] & words[1]) > min(map(len, words))
        return overlap or (within and not (one + other).isdecimal())

    return share(lambda items: any(alike(*pair) for pair in combinations(set(items[:8]), 2)), several) >= 0.4


def _separator(cells: Sequence[str]) -> str:
    bare = [cell for cell in cells if not _BRACKETED.fullmatch(cell.strip())]
    return next((mark for mark in _SEPARATORS if any(mark in cell for cell in bare)), "")


def _items(value: Any, separator: str) -> list[str]:
    items = flattened(as_list(value))
    if isinstance(value, str) and items == [value]:
        if inside := _BRACKETED.fullmatch(value.strip()):  # NumPy prints numbers without commas
            spaced = re.fullmatch(r"[\d\s]*", inside[1])
            items = [part.strip(" '\"") for part in inside[1].split(None if spaced else ",")]
        elif separator:
            items = list(value.split(separator))
    return list(filter(None, map(as_text, items)))
