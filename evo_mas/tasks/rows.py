"""A row of data, and its input as agents see it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, slots=True)
class Question:
    texts: Mapping[str, str]  # by field, in the order shown
    images: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # data URLs by field
    history: tuple[dict[str, Any], ...] = ()  # earlier chat turns, oldest first, as they are sent

    def text(self, sees: Sequence[str] | None = None) -> str:
        if len(self.texts) == 1:
            return "".join(value for name, value in self.texts.items() if sees is None or name in sees)
        return "\n\n".join(
            f"{name}:\n{value}"
            for name, value in self.texts.items()
            if value and (sees is None or name in sees)
        )

    def pictures(self, sees: Sequence[str] | None = None) -> tuple[str, ...]:
        return tuple(
            url for name, urls in self.images.items() if sees is None or name in sees for url in urls
        )


@dataclass(frozen=True, slots=True)
class Row:
    id: str  # a hash of the question alone, so it survives reordering and added rows
    question: Question
    gold: Any  # a string; a tuple of accepted strings; a mapping for `json` and `code`
    group: str = ""  # rows of one group stay in one split; empty when the row stands alone
    record: Mapping[str, Any] = field(default_factory=dict)  # the row as it was in the file
    line: int = 0  # where it was, for messages
