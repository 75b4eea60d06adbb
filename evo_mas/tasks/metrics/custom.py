"""A user's own function as the metric."""

import asyncio
import inspect
import math
from collections.abc import Callable, Mapping
from decimal import Decimal
from numbers import Real
from typing import Any

from evo_mas.errors import InputError, Paused
from evo_mas.models.call import Caller
from evo_mas.models.reasoning import without_reasoning
from evo_mas.phrases import clipped
from evo_mas.tasks.metrics.metric import Metric
from evo_mas.tasks.rows import Row
from evo_mas.user_code import source_hash
from genomes.trace import Score

_FLOAT32_ERROR = 1e-6
_RETURNS = 'a score from 0 to 1, (score, feedback), or {"score": ..., "feedback": ..., "answer": ...}'


class Custom(Metric):
    extractor = "text"
    answer_format = ""
    names = None
    slow = True  # it may be costly or random, and a resumed run must see the same scores

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._name = getattr(function, "__name__", type(function).__name__)
        self.version = source_hash(function)
        signature = inspect.signature(function)
        self._extras = [name for name in list(signature.parameters)[2:] if name in ("row", "question")]
        try:
            signature.bind("reply", "gold", **dict.fromkeys(self._extras))
        except TypeError as error:
            raise InputError(
                f"The metric {self._name} must take (reply, gold), and may also take "
                f"row and question: {error}."
            ) from error

    async def score(self, reply: str, row: Row, call: Caller) -> Score:
        reply = without_reasoning(reply)
        extras = {name: dict(row.record) if name == "row" else row.question.text() for name in self._extras}
        where = f" on line {row.line}" if row.line else ""
        try:
            # A thread, as the function may block. An async one only makes its coroutine there.
            result = await asyncio.to_thread(self._function, reply, row.gold, **extras)
            if inspect.isawaitable(result):
                result = await result
        except Paused:
            raise
        except (Exception, SystemExit) as error:
            raise InputError(
                f"The metric {self._name} failed{where}, for the reply {clipped(reply)!r}: "
                f"{type(error).__name__}: {error}"
            ) from error
        score = _as_score(result, reply.strip() or None)
        if score is None:
            raise InputError(
                f"The metric {self._name} returned {clipped(repr(result))}{where}. It must return {_RETURNS}."
            )
        return score

    def gold_problem(self, row: Row) -> str | None:
        return None  # only the function knows what it needs

    def demonstration(self, row: Row) -> str | None:
        return row.gold if isinstance(row.gold, str) and row.gold.strip() else None


def _as_score(result: Any, answer: Any) -> Score | None:
    value: Any = result
    feedback: Any = None
    extras: Mapping[Any, Any] = {}
    if isinstance(result, Score):
        value, feedback, answer, extras = result.value, result.feedback, result.answer, result.parts
    elif isinstance(result, Mapping):
        value, feedback, answer = (
            result.get("score"),
            result.get("feedback", ""),
            result.get("answer", answer),
        )
        extras = {key: extra for key, extra in result.items() if key not in ("score", "feedback", "answer")}
    elif isinstance(result, tuple | list) and len(result) == 2:
        value, feedback = result
    value = _as_number(value)
    if value is None or not 0 <= value <= 1:
        return None
    parts = {str(key): number for key, extra in extras.items() if (number := _as_number(extra)) is not None}
    return Score(value, None if answer is None else str(answer), str(feedback or ""), parts)


def _as_number(value: Any) -> float | None:
    """A finite number. One that rounding errors have pushed just past 0 or 1 is put back."""
    if getattr(value, "shape", None) == ():  # a NumPy scalar
        value = value.item()
    if not isinstance(value, Real | Decimal) or not math.isfinite(number := float(value)):
        return None
    nearest = min(1.0, max(0.0, number))
    return nearest if abs(number - nearest) < _FLOAT32_ERROR else number
