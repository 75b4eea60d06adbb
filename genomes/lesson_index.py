"""The lessons nearest to a question."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from genomes.genome import Lesson
from genomes.retrieval import CACHED_QUESTIONS, Pool, wording
from genomes.tfidf import Index

SAMPLE_ROWS = 100
LEAST_SPREAD = 1e-3


class LessonIndex:
    """A lesson has two cues: a question's similarity to its text, and on average to its rows.

    A whole row resembles any question more than a short rule does. So each cue counts by how far it stands
    out from its values on a sample of the pool, and the two are added.
    """

    def __init__(self, lessons: tuple[Lesson, ...], pool: Pool) -> None:
        own = {row for lesson in lessons for row in lesson.rows}
        # Lessons without rows may be deployed without a pool, and must be picked alike there.
        others = [example.input for example in pool.examples if own and example.row not in own]
        sample = others[:: max(1, len(others) // SAMPLE_ROWS)][:SAMPLE_ROWS]
        rows = [
            (at, wording(pool.by_row[row].input))
            for at, lesson in enumerate(lessons)
            for row in sorted(lesson.rows)
            if row in pool.by_row
        ]
        self._lessons = lessons
        self._owners = np.array([at for at, _ in rows], dtype=np.intp)
        self._rows = [text for _, text in rows]
        self._index = Index(
            [*(wording(lesson.text) for lesson in lessons), *self._rows, *map(wording, sample)]
        )
        usual = np.array([self._cues(text) for text in sample] or [np.zeros((2, len(lessons)))])
        self._mean = usual.mean(axis=0)
        self._spread = (usual - self._mean).std(axis=(0, 2))[:, np.newaxis] + LEAST_SPREAD
        self._ranking = lru_cache(CACHED_QUESTIONS)(self._rank)

    def nearest(self, text: str, k: int) -> list[Lesson]:
        """In the order in which the agent has them. A tie goes to the earlier lesson."""
        return [self._lessons[at] for at in sorted(self._ranking(text)[:k])]

    def _rank(self, text: str) -> tuple[int, ...]:
        scores = ((self._cues(text) - self._mean) / self._spread).sum(axis=0).round(6)
        return tuple(np.argsort(-scores, kind="stable").tolist())

    def _cues(self, text: str) -> NDArray[np.float64]:
        asked, count = wording(text), len(self._lessons)
        similarities = self._index.similarities(asked)
        is_other = np.array([row != asked for row in self._rows], dtype=bool)  # no row is its own evidence
        owners, of_rows = self._owners[is_other], similarities[count : count + len(self._rows)][is_other]
        by_rows = np.bincount(owners, of_rows, count) / np.bincount(owners, minlength=count).clip(1)
        return np.array([similarities[:count], by_rows])


lesson_index = lru_cache(32)(LessonIndex)  # a search builds a team anew for each batch of rows
