"""What every metric offers."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import orjson

from evo_mas.models.call import Caller
from evo_mas.tasks.rows import Row
from genomes.trace import Score

UNREADABLE = Score(0.0, None, "The reply holds no readable answer in the required format.")


class Metric(ABC):
    extractor: str  # how `extract_answer` reads this task's replies
    answer_format: str  # sent with every answering call, so kept short
    slow = False  # its scores are worth storing
    version = ""  # stored scores hold only while this stays the same
    judge_calls = 0  # to score one reply
    names: tuple[str, ...] | None = ()  # of `Score.parts`; None if only scoring a reply can tell

    @abstractmethod
    async def score(self, reply: str, row: Row, call: Caller) -> Score: ...

    def check(self) -> None:  # noqa: B027
        """Raise InputError if this machine cannot run the metric."""

    def gold_problem(self, row: Row) -> str | None:
        """Why no reply could be scored against this row, if so."""
        golds = accepted(row.gold)
        if not golds:
            return "the answer is empty"
        return next(filter(None, (self._unreadable_gold(gold, row) for gold in golds)), None)

    def gold_text(self, row: Row) -> str:
        return " | ".join(accepted(row.gold))

    def demonstration(self, row: Row) -> str | None:
        """An ideal reply, for a worked example."""
        return next(iter(accepted(row.gold)), None)

    def _unreadable_gold(self, gold: str, row: Row) -> str | None:
        return None


def accepted(gold: Any) -> tuple[str, ...]:
    """The accepted answers as text, without blank ones."""
    if isinstance(gold, str):
        return (gold,) if gold.strip() else ()
    if isinstance(gold, tuple | list | set | frozenset):
        return tuple(text for one in gold for text in accepted(one))
    if isinstance(gold, Mapping):
        return (as_json(dict(gold)),)
    return () if gold is None else (str(gold),)


def as_json(value: Any) -> str:
    return orjson.dumps(value, default=str, option=orjson.OPT_NON_STR_KEYS).decode()
