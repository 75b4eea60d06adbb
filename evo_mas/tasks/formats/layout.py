"""What a task says about where its table is in a file."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from evo_mas.tasks.column_names import ANSWERS, INPUTS, WEAKER_ANSWERS
from evo_mas.tasks.values import fold, look_up

Numbered = tuple[int, dict[str, Any]]  # a record, with the line or row that it came from


@dataclass(frozen=True)
class Layout:
    sheet: str | None = None
    columns: Sequence[str] = ()  # stands in for a header
    inputs: Sequence[str] = ()  # the usual names if empty
    answers: Sequence[str] = ()
    rows: Sequence[str] = ()  # dotted paths to lists of rows
    encoding: str | None = None
    own: bool = True  # the file is the one that the task describes, not another to score on

    @cached_property
    def known_names(self) -> frozenset[str]:
        return frozenset(map(fold, (*(self.inputs or INPUTS), *(self.answers or ANSWERS))))

    def names_header(self, cells: Sequence[Any]) -> bool:
        names = {fold(cell) for cell in cells if isinstance(cell, str) and len(cell) < 200}
        return len(names & self.known_names) > 1

    def fits(self, records: Sequence[Any]) -> bool:
        """Whether the first records hold an input and an answer."""
        answers = self.answers or (*ANSWERS, *WEAKER_ANSWERS, "messages")
        return bool(self.input_in(records)) and any(_holds(records, name) for name in answers)

    def input_in(self, records: Sequence[Any]) -> Sequence[str]:
        """The task's inputs if the first records hold them all, or else the most telling usual one."""
        if self.inputs:
            return self.inputs if all(_holds(records, name) for name in self.inputs) else ()
        return next(([name] for name in (*INPUTS, "messages") if _holds(records, name)), ())


def _holds(records: Sequence[Any], name: str) -> bool:
    return any(isinstance(record, dict) and look_up(record, name) is not None for record in records[:20])
