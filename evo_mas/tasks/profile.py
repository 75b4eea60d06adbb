"""What kind of values each column holds, judged from a sample of the rows."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, Literal, TypeVar

from evo_mas import limits
from evo_mas.models.call import Message
from evo_mas.tasks.chats import turns_in
from evo_mas.tasks.column_names import CLASS_WORDS, words_of
from evo_mas.tasks.values import (
    DATE,
    Record,
    as_list,
    as_text,
    flattened,
    fold,
    is_blank,
    look_up,
    unpacked,
    word_count,
)

ColumnKind = Literal[
    "empty", "constant", "chat", "images", "id", "date", "link", "number", "class", "word", "text"
]
Value = TypeVar("Value")

SET_FLAGS = {"1", "1.0", "true"}
_FLAGS = SET_FLAGS | {"0", "0.0", "false"}
_RUNS, _RUN = 10, 30
_TELLING = 5  # rows; fewer cannot show that a column is constant or an id
_LONGEST = 20_000  # characters of a value that are looked at
_DEEPEST = 5
_IMAGE_NAME = re.compile(r"^data:image/|\.(png|jpe?g|webp|gif)$", re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?[\d.,]*\d")
_CODE = re.compile(r"(?=.*\d)[-A-Za-z\d_/:.#]{2,80}")
_SPLITS = {"train", "training", "dev", "val", "valid", "validation", "test"}
_ID_WORDS = ("id", "idx", "index", "uid", "uuid", "guid", "qid")


def share(test: Callable[[Value], object], values: Sequence[Value]) -> float:
    return sum(bool(test(value)) for value in values) / max(len(values), 1)


def sample_of(records: Sequence[Record]) -> Sequence[Record]:
    """Runs of rows from all over: files are often sorted, and neighbours often share a passage."""
    if len(records) <= _RUNS * _RUN:
        return records
    starts = (run * (len(records) // _RUNS) for run in range(_RUNS))
    return [record for start in starts for record in records[start : start + _RUN]]


@dataclass(frozen=True)
class Column:
    name: str
    values: Sequence[Any]

    @classmethod
    def of(cls, name: str, sample: Sequence[Record]) -> "Column":
        return cls(name, [look_up(record, name) for record in sample])

    @cached_property
    def texts(self) -> list[str]:
        """One for each row."""
        return [_spelt(value)[:_LONGEST] for value in self.values]

    @cached_property
    def filled(self) -> list[str]:
        return list(filter(None, self.texts))

    @property
    def sparse(self) -> bool:
        return 2 * len(self.filled) <= len(self.values)

    @cached_property
    def words(self) -> float:
        """In a value, on average."""
        return sum(map(word_count, self.filled)) / max(len(self.filled), 1)

    @cached_property
    def chats(self) -> list[list[Message]]:
        return list(filter(None, map(turns_in, self.values)))

    @property
    def is_flag(self) -> bool:
        return bool(self.filled) and {text.lower() for text in self.filled} <= _FLAGS

    @property
    def asks(self) -> bool:
        return share(lambda text: text.endswith(("?", "\uff1f")), self.filled) > 0.5

    @property
    def holds_lists(self) -> bool:
        return share(lambda value: len(as_list(value)) > 1, self.values) > 0.9

    @property
    def examples(self) -> str:
        return " | ".join(list(dict.fromkeys(self.filled))[:4])

    @cached_property
    def kind(self) -> ColumnKind:
        filled, distinct = self.filled, len(set(self.filled))
        if not filled:
            return "empty"
        if 2 * len(self.chats) > len(filled):
            return "chat"
        if self._holds_images():
            return "images"
        if distinct == 1 and len(filled) >= _TELLING and len(filled) == len(self.values):
            return "constant"
        if self._is_id():
            return "id"
        if share(lambda text: len(text) < 40 and DATE.match(text), filled) > 0.5:
            return "date"
        if share(lambda text: re.fullmatch(r"https?://\S+|[^\s@]+@[^\s@]+", text[:500]), filled) > 0.5:
            return "link"
        if distinct <= len(filled) / 2 and self.words < 5 and not self.asks:
            return "class"
        if share(lambda text: _NUMBER.fullmatch(text[:50]), filled) > 0.9:
            return "number"
        return "text" if self.words >= 3 or self.asks else "word"

    def _holds_images(self) -> bool:
        return all(
            _IMAGE_NAME.search(image.strip())
            if isinstance(image, str)
            else isinstance(image, bytes)
            or hasattr(image, "getbands")
            or (isinstance(image, dict) and "bytes" in image)
            for value in self.values
            for image in as_list(value)
        )

    def _is_id(self) -> bool:
        """Named as one, the name of a split, or distinct: counted numbers, long numbers, or codes."""
        filled, words = self.filled, [word for word in words_of(self.name) if not word.isdecimal()]
        if self.words < 3 and words and words[-1] in _ID_WORDS and CLASS_WORDS.isdisjoint(words):
            return True
        if set(filled) <= _SPLITS:
            return True
        if len(filled) < _TELLING or len(set(filled)) < 0.9 * len(filled):
            return False
        if all(text.isdecimal() and len(text) < 40 for text in filled):
            counts = share(lambda pair: int(pair[1]) - int(pair[0]) == 1, list(pairwise(filled))) > 0.7
            return counts or (len(set(map(len, filled))) == 1 and len(filled[0]) > 4)
        if all(re.fullmatch(r"[-\w]{1,80}", text) for text in filled) and len(set(map(len, filled))) == 1:
            return len(filled[0]) > 1 and share(_CODE.fullmatch, filled) > 0.3 and not DATE.match(filled[0])
        codes = [text for text in filled if _CODE.fullmatch(text) and re.search("[A-Za-z]", text)]
        return len(codes) > 0.9 * len(filled) and share(DATE.match, filled) < 0.5


def numbered_alike(columns: Sequence[Column]) -> bool:
    """As sentence1 and sentence2 are."""
    found = [re.fullmatch(r"(\D+)(?:\d+|_[a-c])", fold(column.name)) for column in columns]
    stems = {match[1] if match else None for match in found}
    return len(columns) > 1 and len(stems) == 1 and stems.isdisjoint({None, "column_"})


def column_names(records: Sequence[Record]) -> list[str]:
    return list(dict.fromkeys(name for record in sample_of(records) for name in record))[: limits.COLUMNS]


def profile(sample: Sequence[Record]) -> list[Column]:
    """The columns in the file's order. One that holds objects gives way to their members."""
    columns = (Column.of(name, sample) for name in column_names(sample))
    return [leaf for column in columns for leaf in _leaves(column, sample)][: limits.COLUMNS]


def _leaves(column: Column, sample: Sequence[Record], depth: int = 0) -> Iterator[Column]:
    items = flattened(list(map(unpacked, column.values)))
    members = list(dict.fromkeys(name for item in items if isinstance(item, Mapping) for name in item))
    # Keys that differ from row to row are data, not names.
    if not 0 < len(members) <= 40 or depth == _DEEPEST or column.kind in ("chat", "images"):
        yield column
        return
    for member in members:
        yield from _leaves(Column.of(f"{column.name}.{member}", sample), sample, depth + 1)


def _spelt(value: Any) -> str:
    if isinstance(value, list | tuple):
        return "\n".join(filter(None, map(_spelt, value)))
    if isinstance(value, Mapping):
        return _spelt(list(value.values()))
    if isinstance(value, bytes):
        return repr(value[:50])
    return "" if is_blank(value) else as_text(value)
