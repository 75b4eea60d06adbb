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
    expected: frozenset[str] = frozenset()  # folded names beside those below, by which a header is known
    inputs: Sequence[str] = ()  # the usual names if empty
    answers: Sequence[str] = ()
    rows: Sequence[str] = ()  # dotted paths to lists of rows
    encoding: str | None = None
    own: bool = True  # the file is the one that the task describes, not another to score on

    @cached_property
    def known_names(self) -> frozenset[str]:
        return self.expected.union(map(fold, (*(self.inputs or INPUTS), *(self.answers or ANSWERS))))

    def names_header(self, cells: Sequence[Any]) -> bool:
        names = {fold(cell) for cell in cells if isinstance(cell, str) and len(cell) < 200}
        return len(names & self.known_names) > 1

    def fits(self, records: Sequence[Any]) -> bool:
        """Whether the first records hold an input and an answer."""
        head = [record for record in records[:20] if isinstance(record, dict)]

        def held(name: str) -> bool:
            return any(look_up(record, name) is not None for record in head)

        has_input = all(map(held, self.inputs)) if self.inputs else any(map(held, (*INPUTS, "messages")))
        return has_input and any(map(held, self.answers or (*ANSWERS, *WEAKER_ANSWERS, "messages")))
