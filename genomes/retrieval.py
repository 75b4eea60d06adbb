"""The train rows nearest to a question, and the answer that they suggest."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

from genomes.genome import WorkedExample, content_id

if TYPE_CHECKING:
    from genomes.tfidf import Index

Neighbour = tuple[WorkedExample, float]  # with its similarity, from 0 to 1

CACHED_QUESTIONS = 8192
CACHED_NEIGHBOURS = 32  # one ranking serves every usual k
SHARPNESS = 3  # a neighbour's vote weighs its similarity to this power
DOUBT = 0.1  # as if one more neighbour of this similarity disagreed, so that far rows give no confidence
_MARKS = re.compile(r"[.,;:!?](?![^\s.,;:!?])|[\"'`\u2018-\u201f\u3001\u3002]")  # but not the point of 1.5


class Pool:
    """Rows to retrieve from. The index is built on first use."""

    def __init__(self, examples: Iterable[WorkedExample]) -> None:
        self.examples = tuple(examples)
        self._ranking = lru_cache(CACHED_QUESTIONS)(self._rank)

    def __len__(self) -> int:
        return len(self.examples)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Pool) and self.examples == other.examples

    def __hash__(self) -> int:
        return hash(self.id)

    def __reduce__(self) -> tuple[Any, ...]:
        return Pool, (self.examples,)

    @cached_property
    def id(self) -> str:
        return content_id([(example.input, example.output, example.row) for example in self.examples])

    @cached_property
    def by_row(self) -> dict[str, WorkedExample]:
        return {example.row: example for example in self.examples}

    def nearest(self, text: str, k: int, exclude: Collection[str] = ()) -> list[Neighbour]:
        """Nearest first. Never a row whose id is in `exclude`, nor one that asks `text` itself."""
        count = CACHED_NEIGHBOURS
        while k > 0 and self.examples:
            found = [pair for pair in self._ranking(text, count) if pair[0].row not in exclude]
            if len(found) >= k or count >= len(self):
                return found[:k]
            count *= 4
        return []

    def _rank(self, text: str, count: int) -> list[Neighbour]:
        asked = wording(text)
        best = self._index.best(asked, count)
        return [(self.examples[at], similarity) for at, similarity in best if self._wordings[at] != asked]

    @cached_property
    def _wordings(self) -> list[str]:
        return [wording(example.input) for example in self.examples]

    @cached_property
    def _index(self) -> "Index":
        from genomes.tfidf import Index  # numpy loads only for a team that retrieves

        return Index(self._wordings)


def weighted_vote(neighbours: Sequence[Neighbour]) -> tuple[str, float]:
    """The output with the most weight, and its share of the weight. A tie goes to the nearest."""
    weights: dict[str, float] = defaultdict(float)
    for example, similarity in neighbours:
        weights[example.output] += similarity**SHARPNESS
    winner = max(weights, key=weights.__getitem__, default="")
    return winner, round(weights[winner] / (sum(weights.values()) + DOUBT**SHARPNESS), 6)


def wording(text: str) -> str:
    """Case, spacing, quotation marks and stops do not make a question new."""
    return " ".join(_MARKS.sub("", unicodedata.normalize("NFKC", text)).casefold().split())
