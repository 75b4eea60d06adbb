"""Propose a metric from what the answers look like."""

import re
from collections.abc import Callable, Sequence
from typing import TypeVar

from evo_mas import limits
from evo_mas.tasks.columns import Columns, Record, holds_tests
from evo_mas.tasks.golds import LETTER, accepted_answers
from evo_mas.tasks.values import as_text, fold, look_up

# Wider than what `number` reads, so that 1.200,5 is reported by row and not compared as text.
_NUMBER = re.compile(
    r"[-+\u2212]?[$€£]?(?!0\d)([\d,]*\.?\d+|\d{1,3}([.\s]\d{3})+(,\d+)?)(/\d+|[eE][-+]?\d\d?)?%?"
)
_INLINE_OPTION = re.compile(r"^\(?B[).]", re.MULTILINE)
_LATEX = re.compile(r"\\[a-zA-Z]+|\^")
_UNIT = re.compile(r"(?<=\d) ([^\d\s]{1,12})\Z")
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]{3}")  # about a word of Thai, kana or Han
_LABEL_COLUMNS = ("label", "intent", "category", "class")
_SAMPLE = 2000
Value = TypeVar("Value")


def guess_metric(columns: Columns, records: Sequence[Record]) -> str:
    sample = records[:: len(records) // _SAMPLE + 1]
    answers = [answer for record in sample for answer in accepted_answers(record, columns)[:1]]
    inputs = [as_text([look_up(record, name) for name in columns.input]) for record in sample[:200]]
    if holds_tests(columns.answer[0], sample):
        return "code"
    if columns.options or (
        share(LETTER.fullmatch, answers) > 0.9 and share(_INLINE_OPTION.search, inputs) > 0.9
    ):
        return "choice"
    if share(lambda answer: answer.startswith("{") and ":" in answer, answers) > 0.9:
        return "json"
    numeric = share(lambda answer: _NUMBER.fullmatch(answer.rpartition("####")[2].strip()[:100]), answers)
    words = sum(len(_UNSPACED.sub("x ", answer).split()) for answer in answers) / max(len(answers), 1)
    if (_repeats(answers, numeric > 0.9) or _are_classes(columns.answer[0], answers)) and words < 8:
        return "label"
    if share(_LATEX.search, answers) > 0.05:
        return "math"
    if numeric > 0.9 or _are_amounts(answers):
        return "number"
    return "exact" if words < 1.5 else "f1" if words < 12 else "judge"


def share(test: Callable[[Value], object], values: Sequence[Value]) -> float:
    return sum(bool(test(value)) for value in values) / max(len(values), 1)


def _are_classes(column: str, answers: Sequence[str]) -> bool:
    """Under a name such as `label`, class numbers count too, and so do many classes with few rows each."""
    return (
        fold(column) in _LABEL_COLUMNS
        and not any(re.fullmatch(r"-?\d*\.\d*[1-9]\d*", answer[:40]) for answer in answers)
        and len(set(answers)) <= min(limits.LABELS, len(answers) / 2)
    )


def _are_amounts(answers: Sequence[str]) -> bool:
    """Numbers that share a unit. As text, 13 kg would be half right for 12 kg."""
    units = {unit for answer in answers for unit in _UNIT.findall(answer)}
    return len(units) == 1 and share(lambda text: _NUMBER.fullmatch(_UNIT.sub("", text)[:100]), answers) > 0.9


def _repeats(answers: Sequence[str], numeric: bool) -> bool:
    """Whether the answers come from a closed set. Small sums repeat too, so numbers must repeat more."""
    distinct = len({answer.casefold() for answer in answers})
    if numeric:
        return distinct <= min(5, len(answers) / 4)
    return distinct <= min(limits.LABELS, len(answers) / (2 if len(answers) < 60 else 4))
