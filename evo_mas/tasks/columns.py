"""The columns of a task, and the options that have a column each."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product, takewhile
from string import ascii_lowercase

from evo_mas.config.task import TaskSettings
from evo_mas.errors import InputError
from evo_mas.spelling import suggest
from evo_mas.tasks.column_names import OPTION_STEMS
from evo_mas.tasks.formats.layout import Layout
from evo_mas.tasks.profile import column_names
from evo_mas.tasks.values import Record, fold, is_blank, look_up

_MARKS = (ascii_lowercase, *([str(number) for number in range(first, 27)] for first in (0, 1)))


@dataclass(frozen=True)
class Columns:
    input: tuple[str, ...]
    options: tuple[str, ...]  # one column that holds a list, or a column for each option
    images: tuple[str, ...]
    answer: tuple[str, ...]
    group: str | None
    history: str | None = None
    chat: bool = False  # the one input is a conversation, whose last user turn is the question

    @property
    def option_field(self) -> str | None:
        return "options" if len(self.options) > 1 else next(iter(self.options), None)

    @property
    def names(self) -> tuple[str, ...]:
        others = filter(None, (self.group, self.history))
        return (*self.input, *self.options, *self.images, *self.answer, *others)


def check_columns(names: Sequence[str], records: Sequence[Record]) -> None:
    for name in names:
        if not has_column(name, records):
            known = column_names(records)
            raise InputError(f"there is no column {name!r} among {listed(known)}.{suggest(name, known)}")


def has_column(name: str, records: Sequence[Record]) -> bool:
    return any(name in record or look_up(record, name) is not None for record in records)


def layout_of(settings: TaskSettings, placeholders: Sequence[str] = ()) -> Layout:
    """`placeholders` are those of the task's prompt."""
    inputs = (*(settings.input or placeholders), *(settings.images or ()))
    return Layout(
        settings.sheet,
        settings.columns,
        inputs=inputs,
        answers=settings.answer or (),
        rows=settings.rows,
        encoding=settings.encoding,
    )


def lettered_columns(sample: Sequence[Record], *, expected: bool) -> tuple[str, ...]:
    """A column for each option. Unless options are `expected`, a bare A and B could be anything."""
    names = {fold(name): name for name in column_names(sample)}
    prefixes = (stem + joint for stem in OPTION_STEMS for joint in ("_", ""))
    for prefix, marks in [("", ascii_lowercase), *product(prefixes, _MARKS)]:
        lettered = tuple(names[key] for key in takewhile(names.__contains__, (prefix + x for x in marks)))
        if len(lettered) > (1 if prefix or expected else 2):
            return lettered
    return ()


def with_options(record: Record, columns: Sequence[str]) -> Record:
    """Gathers options that have a column each into one list, as a deployed team takes them."""
    if len(columns) < 2:
        return record
    options = [look_up(record, name) for name in columns]
    while options and is_blank(options[-1]):
        options.pop()
    return {**record, "options": options}


def listed(names: Sequence[str]) -> str:
    return ", ".join(repr(name[:40]) for name in names[:30])
