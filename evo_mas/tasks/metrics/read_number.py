"""Read the number that a reply gives, however it is dressed."""

import re

from evo_mas.tasks.metrics.endings import after_retraction, conclusive_part
from evo_mas.tasks.metrics.languages import UNSPACED, any_of, decimal_mark
from evo_mas.tasks.metrics.numerals import AMBIGUOUS, NUMBER, SCALE, canonical, in_plain_notation, same_number
from evo_mas.tasks.metrics.statements import BOLD, LONGEST_STATEMENT, ends_on_answer_line, last_stated
from evo_mas.tasks.metrics.typography import as_typed
from evo_mas.tasks.rows import Question

_WORDS = (
    *("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven"),
    *("twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen", "twenty"),
)
_WORD = re.compile(
    rf"\W*({'|'.join(_WORDS)})(?: (?!{SCALE}|{any_of('fractions')}|{'|'.join(_WORDS)})\w+)?\W*"
)
_PLAIN = re.compile(r"0|-?[1-9][0-9]{0,40}")
_HAS_MARK = re.compile(r"\d\{?[.,]\}?\d")
_STEP = re.compile(r"\W{0,4}(?:step \d|let(?:'s| us| me)\b)", re.IGNORECASE)
_ASIDE = re.compile(rf"(?<=[\w%])(?: |(?=\([^()]{{0,20}}[{UNSPACED}]))\([^()]{{1,200}}\)(?! ?[-+*/=])")
_CLAUSE_END = re.compile(rf"\. |; |\u3002|(?:, ?| ){any_of('because')}")
_OR = rf",? ?{any_of('or')} ?"
_HEDGE = re.compile(rf"{_OR}| ?(?:[,~\u3001-]|{any_of('until', 'and')}) ?")
_LIST_JOINT = re.compile(rf"{_OR}|, ?")
# 2^10, 2:30 and 2.50.00 do not say 2 or 2.5.
_UNEVALUATED = re.compile(
    r"\^[{(]?-?\d|(?:[:.]|[eE][-+]?)?\d| ?(?:\\sqrt|\\pi\b|\u221a|\u03c0)| [-+*x\u00d7] \d|[+*\u00d7]\d"
    rf"|\\overline| {any_of('fractions')}(?![ -]?\w)| {any_of('minus')} \d"
)
# Nor do "more than 2", "log 2" and "x/2".
_QUALIFIED = re.compile(
    rf"(?:{any_of('unequal')} ?|(?:sqrt|\u221a|\b(?:log|ln|sin|cos|tan))[ ({{]{{0,2}}"
    r"|(?:\b[a-z]|\u03c0|\\pi)/|\\[dt]?frac\{.{1,20}\}\{|\u5206\u4e4b(?<!\u767e..))\Z",
    re.IGNORECASE,
)
_OPENING = re.compile(r"(?:[\W_]|about|approximately|exactly|roughly|\\approx|[A-Z]{3}\b)*")


def read_number(reply: str, question: Question | None = None) -> str | None:
    ending = reply.rpartition("Answer: ")[2]
    if _PLAIN.fullmatch(ending):
        return ending
    return _read(as_typed(reply), _decimal_mark(reply, question))


def other_reading(reply: str, question: Question | None = None) -> str | None:
    """What "2.125" or "45.000" may also mean, where the language leaves room for it. The gold decides."""
    if not AMBIGUOUS.search(reply := as_typed(reply)):
        return None
    mark = _decimal_mark(reply, question)
    point, comma = _read(reply, "."), _read(reply, ",")
    if mark == "." or not point or not comma:
        return None
    decimals = len(point.partition(".")[2])
    if mark is None:  # hardly anyone pads a whole number with three zeros
        return comma if not decimals and comma == f"{point}000" else None
    # Models write decimal points in any language, but do not pad them with zeros.
    return point if decimals == 3 or "." in comma else None


def _decimal_mark(reply: str, question: Question | None) -> str | None:
    if not _HAS_MARK.search(reply):
        return None
    asked = question.text() if question else ""
    return decimal_mark(reply[-LONGEST_STATEMENT:]) or decimal_mark(asked[-LONGEST_STATEMENT:])


def _read(reply: str, mark: str | None) -> str | None:
    reply = after_retraction(reply)
    stated = last_stated(reply, lambda statement: _in_statement(statement, mark))
    if stated is None and not ends_on_answer_line(reply) and conclusive_part(reply):
        return _unstated(reply.rstrip(), mark)
    return stated or None


def _in_statement(statement: str, mark: str | None) -> str | None:
    """A number; "" if the statement hedges between several; None if it holds none."""
    if _STEP.match(statement):
        return None
    plain = _ASIDE.sub("", in_plain_notation(statement, mark))
    text = _CLAUSE_END.split(plain, maxsplit=1)[0].rpartition("=")[2]
    numbers = list(NUMBER.finditer(text))
    if not numbers:
        word = _WORD.fullmatch(text.lower())
        return str(_WORDS.index(word[1])) if word else None
    first = numbers[0]
    if _UNEVALUATED.match(text, first.end()):
        return ""
    if len(numbers) > 1 and _HEDGE.fullmatch(text[first.end() : numbers[1].start()]):
        one, other = canonical(first), canonical(numbers[1])
        return one if one and other and same_number(one, other) else ""
    if _OPENING.fullmatch(text[: first.start()][:24]):
        return _value(first)
    return _emphasized(statement, mark) or _value(numbers[-1])


def _unstated(reply: str, mark: str | None) -> str | None:
    """The number that the reply ends on."""
    tail = reply[-LONGEST_STATEMENT:]
    if len(tail) < len(reply):  # never start in the middle of a number
        tail = tail.lstrip("0123456789,./")
    if emphasized := _emphasized(tail.rpartition("\n")[2], mark):
        return emphasized
    text = in_plain_notation(tail, mark)
    numbers = list(NUMBER.finditer(_ASIDE.sub("", text))) or list(NUMBER.finditer(text))
    if len(numbers) > 1 and _LIST_JOINT.fullmatch(
        numbers[-1].string[numbers[-2].end() : numbers[-1].start()]
    ):
        return _in_statement(numbers[-1].string[numbers[-2].start() :], ".") or None
    return (_value(numbers[-1]) if numbers else _in_statement(tail, mark)) or None


def _value(number: re.Match[str]) -> str | None:
    """Empty if what stands before the number makes it another."""
    start = number.start()
    return "" if _QUALIFIED.search(number.string, max(0, start - 32), start) else canonical(number)


def _emphasized(line: str, mark: str | None) -> str | None:
    spans = [span for span in BOLD.findall(line) if len(span) <= 60 and not _STEP.match(span)]
    numbers = [found for span in spans for found in NUMBER.finditer(in_plain_notation(span, mark))]
    return canonical(numbers[0]) if len(numbers) == 1 else None
