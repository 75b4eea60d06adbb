"""The right answer of each row, in the shape that its metric takes."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from string import ascii_uppercase as LETTERS
from typing import Any

from evo_mas import limits
from evo_mas.config.task import is_own_code
from evo_mas.errors import InputError
from evo_mas.tasks.columns import Columns
from evo_mas.tasks.formats.json_text import parse_json
from evo_mas.tasks.labels import label_speller
from evo_mas.tasks.present import OWN_LETTER, option_texts
from evo_mas.tasks.tags import tag_reader
from evo_mas.tasks.values import Record, as_list, as_text, flattened, fold, is_blank, look_up

GoldReader = Callable[[Record], Any]
Way = Callable[[str, list[str]], int | None]
LETTER = re.compile(r"\(?([A-Za-z])[).]?")
_OPTION_WORD = re.compile(r"\A(?:option|choice)[ _]?", re.IGNORECASE)


def accepted_answers(record: Record, columns: Columns) -> tuple[str, ...]:
    values = [look_up(record, name) for name in columns.answer]
    return _in_cell(values[0]) if len(values) == 1 and isinstance(values[0], str) else _distinct(values)


@lru_cache(maxsize=1024)  # labels repeat, and this is a third of the time it takes to load them
def _in_cell(cell: str) -> tuple[str, ...]:
    return _distinct([cell])


def _distinct(values: list[Any]) -> tuple[str, ...]:
    items = (item for value in values for item in flattened(as_list(value)))
    return tuple(filter(None, dict.fromkeys(map(as_text, items))))


def gold_reader(
    metric: object, columns: Columns, records: Sequence[Record], labels: Sequence[str]
) -> GoldReader:
    if not columns.answer:
        return lambda record: ""
    if metric == "code":
        return lambda record: _program(record, columns)
    if metric == "json":
        return lambda record: _fields(record, columns)
    if metric == "label":
        spell = label_speller(labels)
        return lambda record: _gold([spell(text) for text in accepted_answers(record, columns)])
    if metric == "tags":
        spell, tags = label_speller(labels), tag_reader(columns, records, labels)
        return lambda record: tuple(sorted(set(map(spell, tags(record)))))
    if metric == "choice" and columns.option_field:
        return _choice_reader(columns, columns.option_field, records)
    if is_own_code(metric):
        return lambda record: _as_given(record, columns)
    return lambda record: _gold(accepted_answers(record, columns))


def readable(gold: GoldReader, records: Sequence[Record]) -> list[Any]:
    golds = []
    for record in records:
        with suppress(InputError):  # reported with its row later
            golds.append(gold(record))
    return golds


def _gold(answers: Sequence[str]) -> str | tuple[str, ...]:
    if not answers:
        raise InputError("the answer is empty")
    limits.check_limit(sum(map(len, answers)), limits.ROW_CHARACTERS, "characters in one answer")
    return answers[0] if len(answers) == 1 else tuple(answers)


def _as_given(record: Record, columns: Columns) -> Any:
    value = look_up(record, columns.answer[0])
    return value if isinstance(value, dict) else _gold(accepted_answers(record, columns))


def _fields(record: Record, columns: Columns) -> Any:
    """One column that holds an object, or a column for each field."""
    values = {name: look_up(record, name) for name in columns.answer}
    if all(map(is_blank, values.values())):
        raise InputError("the answer is empty")
    only = next(iter(values.values())) if len(values) == 1 else None
    if isinstance(only, str) and only.lstrip().startswith("{"):
        try:
            return parse_json(only)
        except InputError as error:
            raise InputError(f"in the answer, {error}") from None
    if isinstance(only, dict):
        return only
    if len(values) == 1:
        raise InputError("the answer is not a JSON object. Give an object, or list a column for each field.")
    return {name: _field(value) for name, value in values.items()}


def _field(value: Any) -> Any:
    if is_blank(value):
        return None
    if isinstance(value, str) and (items := [] if value == "[]" else as_list(value)) != [value]:
        return items
    return value if isinstance(value, int | float | list | dict) else as_text(value)


def _program(record: Record, columns: Columns) -> dict[str, str]:
    """The tests, and what HumanEval and MBPP keep beside them under their own column names."""

    def source(*names: str) -> str:
        return "\n".join(str(part) for name in names for part in as_list(look_up(record, name)))

    gold = {
        "tests": source(*columns.answer),
        "entry_point": source("entry_point"),
        "prompt": source("prompt") if source("entry_point") else "",
        "setup": source("test_imports", "test_setup_code", "setup"),
        "solution": source("canonical_solution") or source("code") or source("solution"),
    }
    if not gold["tests"]:
        raise InputError("the tests are empty")
    return {part: text for part, text in gold.items() if text}


# Ways to name the right option. Each gives its position, or None when it does not fit this answer.
def _by_letter(answer: str, options: list[str]) -> int | None:
    if letter := LETTER.fullmatch(_OPTION_WORD.sub("", answer)):
        return LETTERS.index(letter[1].upper())
    lettered = OWN_LETTER.match(answer)  # "B) Rome", if B is Rome
    position = _by_text(answer[lettered.end() :], options) if lettered else None
    return position if lettered and position == LETTERS.index(lettered[1]) else None


def _by_text(answer: str, options: list[str]) -> int | None:
    if answer not in options:
        answer, options = answer.casefold(), [option.casefold() for option in options]
    return options.index(answer) if answer in options else None


def _from_zero(answer: str, options: list[str]) -> int | None:
    return int(answer) if answer.isdecimal() and len(answer) < 3 else None


def _from_one(answer: str, options: list[str]) -> int | None:
    return int(answer) - 1 if answer.isdecimal() and len(answer) < 3 else None


def _choice_reader(columns: Columns, field: str, records: Sequence[Record]) -> GoldReader:
    """One way serves the whole column, since `2` could be an option's text or either of two positions."""

    def letters(record: Record, way: Way) -> list[str]:
        options = option_texts(look_up(record, field))
        return [_letter(answer, options, way) for answer in accepted_answers(record, columns)]

    ways = (
        (_from_zero,) if "index" in fold(columns.answer[0]) else (_by_letter, _by_text, _from_zero, _from_one)
    )
    sample = records[:: len(records) // 1000 + 1]
    readings = {way: readable(partial(letters, way=way), sample) for way in ways}
    best = max(ways, key=lambda way: len(readings[way]))
    rivals = [other for other in readings.values() if len(other) == len(readings[best])]
    if best is not _by_letter and any(other != readings[best] for other in rivals):
        raise InputError(
            f"the numbers in {columns.answer[0]!r} could be options' texts, or count them from 0 or from 1. "
            "Use letters."
        )
    return lambda record: _gold(letters(record, best))


def _letter(answer: str, options: list[str], way: Way) -> str:
    position = way(answer, options)
    if position is None or not 0 <= position < len(options):
        raise InputError(f"the answer {answer[:80]!r} names none of the {len(options)} options")
    return LETTERS[position]
