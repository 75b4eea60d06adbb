"""Propose a metric from what the answers look like."""

import re
from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from evo_mas import limits
from evo_mas.tasks.answer_guess import holds_tests
from evo_mas.tasks.column_names import CLASSES, PASSAGES
from evo_mas.tasks.columns import Columns
from evo_mas.tasks.golds import LETTER, accepted_answers
from evo_mas.tasks.profile import Column, share
from evo_mas.tasks.tags import is_set
from evo_mas.tasks.values import DATE, Record, as_text, fold, look_up, word_count

# Wider than what `number` reads, so that 1.200,5 is reported by row and not compared as text.
_NUMBER = re.compile(
    r"[-+\u2212]?[$€£]?(?!0\d)([\d,]*\.?\d+|\d{1,3}([.\s]\d{3})+(,\d+)?)(/\d+|[eE][-+]?\d\d?)?%?"
)
_INLINE_OPTION = re.compile(r"^\(?B[).]", re.MULTILINE)
_OPERATOR = re.compile(r"[=<>*_{]|\w\(")  # of code or a query, where one word changes the meaning
_LATEX = re.compile(r"\\[a-zA-Z]+|\^")
_UNIT = re.compile(r"(?<=\d) ([^\d\s]{1,12})\Z")
_SAMPLE = 2000


def guess_metric(columns: Columns, records: Sequence[Record], labels: Sequence[str]) -> str:
    sample = records[:: len(records) // _SAMPLE + 1]
    answers = [answer for record in sample for answer in accepted_answers(record, columns)[:1]]
    inputs = [as_text([look_up(record, name) for name in columns.input]) for record in sample[:200]]
    column = Column.of(columns.answer[0], sample)
    if labels:
        return "tags" if not set(column.filled) <= set(labels) and is_set(column) else "label"
    if holds_tests(column):
        return "code"
    if columns.options or (
        share(LETTER.fullmatch, answers) > 0.9 and share(_INLINE_OPTION.search, inputs) > 0.9
    ):
        return "choice"
    if share(lambda answer: answer.startswith("{") and ":" in answer, answers) > 0.9:
        return "json"
    if len(columns.answer) == 1 and not columns.chat and is_set(column):
        return "tags"
    numeric = share(lambda answer: _NUMBER.fullmatch(answer.rpartition("####")[2].strip()[:100]), answers)
    words = sum(map(word_count, answers)) / max(len(answers), 1)
    is_maths = share(_LATEX.search, answers) > 0.05
    closed = _are_classes(columns.answer[0], answers) or (_repeats(answers, numeric > 0.9) and not is_maths)
    if closed and words < 8:
        return "label"
    if is_maths:
        return "math"
    if numeric > 0.9 or _are_amounts(answers):
        return "number"
    firsts = (next(iter(accepted_answers(record, columns)), "") for record in sample)
    reading = len(columns.input) > 1 and fold(columns.input[0]) in PASSAGES
    reading = reading and share(_OPERATOR.search, answers) < 0.3
    return "exact" if words < 1.5 else _for_phrases(list(zip(inputs, firsts, strict=False)), words, reading)


def _for_phrases(pairs: Sequence[tuple[str, str]], words: float, reading: bool) -> str:
    """`f1` ignores order and credits shared words, which is fair only for words taken from a passage."""
    phrases = [(_words(text), _words(answer)) for text, answer in pairs if word_count(answer) > 1]
    answers = [answer for _, answer in pairs]
    tokens = [token.strip(".,;:!?\"'") for answer in answers for token in answer.split()]
    quoted = share(lambda pair: " ".join(pair[1]) in " ".join(pair[0]), phrases)
    reordered = (
        share(lambda pair: Counter(pair[1]) <= Counter(pair[0]), phrases) > 0.9
        and quoted < 0.7
        and not reading
    )
    symbolic = (
        share(lambda token: word_count(token) < 2 and not token.replace("-", "").isalpha(), tokens) > 0.5
    )
    if reordered or symbolic or share(DATE.search, answers) > 0.5:
        return "exact"
    # Where the answer is most of the input, repeating the input would earn most of the marks.
    covered = fmean([len(answer) / max(len(text), 1) for text, answer in phrases] or [1])
    if (reading or (quoted >= 0.7 and covered < 0.4)) and words < 12:
        return "f1"
    return "exact" if words < 4 or (quoted >= 0.7 and words < 12) else "judge"


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


def _are_classes(column: str, answers: Sequence[str]) -> bool:
    """Under a name such as `label`, class numbers count too, and so do many classes with few rows each."""
    return (
        fold(column) in CLASSES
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
