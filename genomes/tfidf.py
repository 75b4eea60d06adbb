"""Cosine similarity of texts by TF-IDF over words and character 4-grams."""

import math
import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

GRAM = 4
LONGEST_TEXT = 2000  # characters; of a longer text, the start and the end count
# Thai, Lao, Burmese, Khmer, kana and Han put no spaces between words.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+")
_UNSPACED_PAIR = re.compile(rf"(?=([{_UNSPACED}]{{2}}))")


class Index:
    """An inverted index. Sums run in the order of the text, so every process gets the same figures."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._size = len(texts)
        self._ids: dict[str, int] = {}
        found: list[int] = []
        counts: list[int] = []
        lengths = []
        for text in texts:
            terms = _terms(text)
            found += [self._ids.setdefault(term, len(self._ids)) for term in terms]
            counts += terms.values()
            lengths.append(len(terms))
        ids, rows = np.array(found, dtype=np.intp), np.repeat(np.arange(self._size), lengths)
        frequencies = np.bincount(ids)
        self._idf = [self._rarity(frequency) for frequency in frequencies.tolist()]
        weights = np.sqrt(counts) * np.array(self._idf)[ids]
        weights /= np.sqrt(np.bincount(rows, weights * weights, self._size))[rows]
        order = np.argsort(ids, kind="stable")
        self._rows, self._weights = rows[order], weights[order]
        self._starts: list[int] = [0, *np.cumsum(frequencies).tolist()]

    def best(self, text: str, count: int) -> list[tuple[int, float]]:
        """The positions and similarities of the `count` nearest texts. A tie goes to the earlier one."""
        scores = self.similarities(text).round(9)
        cut = self._size - min(count, self._size)
        close = np.flatnonzero(scores >= np.partition(scores, cut)[cut])
        order = close[np.argsort(-scores[close], kind="stable")[:count]]
        return list(zip(order.tolist(), scores[order].tolist(), strict=True))

    def similarities(self, text: str) -> NDArray[np.float64]:
        spans, factors, square, unseen = [], [], 0.0, self._rarity(0)
        for term, count in _terms(text).items():
            known = self._ids.get(term)
            weight = math.sqrt(count) * (unseen if known is None else self._idf[known])
            square += weight * weight
            if known is not None:
                spans.append(slice(self._starts[known], self._starts[known + 1]))
                factors.append(weight)
        if not spans:
            return np.zeros(self._size)
        rows = np.concatenate([self._rows[span] for span in spans])
        weights = np.concatenate([self._weights[span] for span in spans])
        weights *= np.repeat(factors, [span.stop - span.start for span in spans])
        return np.bincount(rows, weights, self._size) / math.sqrt(square)

    def _rarity(self, frequency: int) -> float:
        return 1 + math.log((1 + self._size) / (1 + frequency))


def _terms(text: str) -> Counter[str]:
    if len(text) > LONGEST_TEXT:
        text = f"{text[: LONGEST_TEXT // 2]} {text[-LONGEST_TEXT // 2 :]}"
    padded = f" {text} "
    # The mark keeps a word of four letters apart from the same 4-gram.
    words = [f"\n{word}" for word in (*_WORD.findall(text), *_UNSPACED_PAIR.findall(text))]
    return Counter(words + [padded[start : start + GRAM] for start in range(len(padded) - GRAM + 1)])
