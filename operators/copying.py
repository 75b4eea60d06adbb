"""How much of one text stands in another."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache

SHORTEST_ROW = 16  # a shorter input, such as "thank you", can turn up in a prompt by chance
PASSAGE = 60
PASSAGES_A_ROW = 8
BOILERPLATE = 3  # a passage in this many rows belongs to their template
_KEY = re.compile(r"(?=\w*\d)\w{3,}")  # such as an order number


def _plain(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.casefold()))


class RowIndex:
    """Finds the inputs of rows inside a prompt, whatever their case, spacing and punctuation."""

    def __init__(self, texts: Iterable[str], answered: Iterable[tuple[str, str]] = ()) -> None:
        """`answered` has each row's input and answer, to find a prompt that lists rows by their keys."""
        rows = [(set(_plain(text).split()), _plain(answer)) for text, answer in answered]
        uses = Counter(word for words, _ in rows for word in words)
        self._keys = {
            word: answer for words, answer in rows for word in words if uses[word] == 1 and _KEY.match(word)
        }
        counts = Counter(passage for text in set(map(_plain, texts)) for passage in set(_passages(text)))
        self._by_opening: dict[str, list[str]] = defaultdict(list)
        for passage, count in counts.items():
            if count < BOILERPLATE:
                self._by_opening[passage[:SHORTEST_ROW]].append(passage)

    def copied(self, prompt: str) -> set[str]:
        text = _plain(prompt)
        listed = {
            f"{word} {self._keys[word]}"
            for line in map(_plain, prompt.splitlines())
            for word in line.split()
            if word in self._keys and f" {self._keys[word]} " in f" {line} ".replace(f" {word} ", " ")
        }
        return listed | {
            passage
            for start in range(len(text))
            for passage in self._by_opening.get(text[start : start + SHORTEST_ROW], ())
            if text.startswith(passage, start)
        }


def _passages(text: str) -> Iterator[str]:
    if SHORTEST_ROW <= len(text) <= PASSAGE:
        yield text
    elif len(text) > PASSAGE:
        stride = max(PASSAGE, len(text) // PASSAGES_A_ROW)
        yield from (text[start : start + PASSAGE] for start in range(0, len(text) - PASSAGE, stride))
        yield text[-PASSAGE:]


@lru_cache(maxsize=64)
def _fragments(text: str) -> Counter[str]:
    plain = _plain(text)
    return Counter(plain[start : start + SHORTEST_ROW] for start in range(len(plain) - SHORTEST_ROW + 1))


def retained(original: str, edited: str) -> float:
    """The share of `original` that still stands in `edited`, in any order."""
    before = _fragments(original)
    return (before & _fragments(edited)).total() / before.total() if before else 1.0
