"""A sample of a table's rows, by column."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from evo_mas.tasks.column_names import WRAPPERS
from evo_mas.tasks.profile import Column, column_names, profile, sample_of
from evo_mas.tasks.values import Record, fold, is_within


class Sample:
    def __init__(self, records: Sequence[Record]) -> None:
        self.records = sample_of(records)
        self._known: dict[str, Column] = {}

    @cached_property
    def columns(self) -> list[Column]:
        return [self._known.setdefault(column.name, column) for column in profile(self.records)]

    def column(self, name: str) -> Column:
        if name not in self._known:
            self._known[name] = Column.of(name, self.records)
        return self._known[name]

    def named(self, names: Iterable[str]) -> list[Column]:
        """Those of the names that hold something, spelt as in the file. `text` also finds `data.text`."""
        found = (self.column(self._spellings.get(fold(name), name)) for name in names)
        return [column for column in found if column.filled]

    def besides(self, taken: Sequence[str]) -> list[Column]:
        return [column for column in self.columns if not any(is_within(column.name, name) for name in taken)]

    def place(self, name: str) -> int:
        """How far right the column is."""
        places = (at for at, column in enumerate(self.columns) if is_within(column.name, name))
        return next(places, len(self.columns))

    @cached_property
    def _spellings(self) -> dict[str, str]:
        wrapped = {
            fold(member): f"{name}.{member}"
            for name, value in reversed(list(self.records[0].items()))
            if isinstance(value, dict) and fold(name) in WRAPPERS
            for member in value
        }
        return wrapped | {fold(name): name for name in column_names(self.records)}
