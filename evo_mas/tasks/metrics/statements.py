"""Find the places where a reply says what its answer is.

Every pattern is bounded and every statement is cut to a fixed length, so reading takes linear time.
"""

import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator

from evo_mas.tasks.metrics.languages import any_of, phrases

LONGEST_STATEMENT = 1000
_MOST_STATEMENTS = 12
FULL_STOPS = ".\u3002\uff61\u0964\u0965\u06d4\u0589\u1362\u104b\u17d4"  # of all scripts

BOLD = re.compile(r"\*\*([^*\n]{1,200})\*\*")

_BOX = r"(?P<box>\\(?:boxed|fbox) ?\{)"
_ANSWER = rf"(?:(?<![^\W_]_)|(?<=final_)){any_of('answer')}"
COLON = r"[*_\"' \u00a0\u202f]{0,4}[:\uff1a\u3011]"
IS = rf"[*_]{{0,2}} ?{any_of('is')}(?! {any_of('is_not')})(?:[*_]{{0,2}} ?[:\uff1a])?"
_FIRM = rf"{_BOX}|<answer>|{_ANSWER}{COLON}"
# Most places in a text open no marker, and this tells so at a glance.
_OPENS = "(?=[{}])".format(re.escape("\\<#af" + "".join(sorted({phrase[0] for phrase in phrases("answer")}))))
MARKER = re.compile(
    rf"{_OPENS}(?:{_FIRM}|{_ANSWER}[*_\"' ]{{0,4}}(?:=|[-\u2014] |(?=\n))"
    rf"|(?P<prose>{_ANSWER}(?: {any_of('about')} [^\n.:]{{1,60}}?)?{IS})"
    r"|^(?:#{4}|(?-i:A):)(?= ?[-$]{0,2}[\d.][\d,./]{0,40}\s{0,9}\Z))",  # as GSM8K ends its solutions
    re.IGNORECASE | re.MULTILINE,
)
_FIRM_MARKER = re.compile(rf"{_OPENS}(?:{_FIRM}|\bfinal answer is\b:?)", re.IGNORECASE)
_ANSWER_LINE = re.compile(rf"[#*_ ]{{0,8}}(?:final )?{_ANSWER}{COLON}[*_ ]{{0,4}}\w", re.IGNORECASE)
_SUPPOSING = re.compile(rf"{any_of('supposing')}(?:[^\n.\u3002]|\.\d)*\Z", re.IGNORECASE)
_POLITE = re.compile(rf"(?<=\S) ?{any_of('polite')}\Z")
_BRACE = re.compile(r"\\[{}]|[{}]")
_BEFORE_STATEMENT = re.compile(r"(?:[\s\u3001]|[*_]{1,3}(?=\s)|```\w*\n|(?:\$\$|\\\[)(?=\s*\n))*")
_LATEX_TEXT = re.compile(r"\\(?:text|textbf|textrm|mathrm|mathbf|mbox) ?\{([^{}]{0,200})\}")
_WRAPPING = " \t\r\n*`\"'\u201c\u201d\u2018\u2019"


def statements(reply: str, marker: re.Pattern[str] = MARKER) -> Iterator[str]:
    """The text after each "Answer:", "the answer is", \\boxed{ and the like, last first."""
    markers = deque(marker.finditer(reply), _MOST_STATEMENTS)
    for found in reversed(markers):
        if _is_aside(found, markers):
            continue
        rest = reply[found.end() : found.end() + LONGEST_STATEMENT]
        statement = _inside_braces(rest) if found.lastgroup == "box" else _first_line(rest)
        if statement:
            yield statement


def _is_aside(found: re.Match[str], markers: Iterable[re.Match[str]]) -> bool:
    """Whether it is "If you meant France, the answer would be A", after the answer was given."""
    return (
        found.lastgroup == "prose"
        and any(other.lastgroup != "prose" and other.start() < found.start() for other in markers)
        and bool(_SUPPOSING.search(found.string, max(0, found.start() - 200), found.start()))
    )


def ends_on_answer_line(reply: str) -> bool:
    """After "Answer: unknown", nothing in the working may stand in for the answer."""
    return bool(_ANSWER_LINE.match(last_line(reply)))


def last_stated(reply: str, read: Callable[[str], str | None]) -> str | None:
    """The last statement that `read` understands: "this answer is sound" does not undo an answer."""
    for statement in statements(reply):
        if (answer := read(statement)) is not None:
            return answer
    return None


def conclusion(reply: str) -> str | None:
    """For answers that may be any text: "this answer is correct" must not outrank a box or "Answer:"."""
    firm = next(statements(reply, _FIRM_MARKER), None)
    return next(statements(firm or reply), firm)


def last_line(reply: str) -> str:
    return reply.rstrip(" \t\r\n`").rpartition("\n")[2]


def without_latex_text(text: str) -> str:
    return _LATEX_TEXT.sub(r"\1", text) if "\\" in text else text


def unwrapped(text: str) -> str:
    """Drop the emphasis, quotes and full stop around a short answer."""
    return text.strip(_WRAPPING).rstrip(FULL_STOPS).strip(_WRAPPING) or text.strip()


def without_polite_ending(text: str) -> str:
    bare = text.rstrip(FULL_STOPS)
    ending = None if bare.isascii() else _POLITE.search(bare, max(0, len(bare) - 20))
    return bare[: ending.start()] if ending else text


def _first_line(text: str) -> str:
    before = _BEFORE_STATEMENT.match(text)
    start = before.end() if before else 0
    line = text[start:].partition("\n")[0]
    if "\n" in text[:start] and line.startswith(("1. ", "1) ")):  # the working follows, not the answer
        return ""
    return without_polite_ending(line.partition("</answer>")[0].strip())


def _inside_braces(text: str) -> str:
    depth = 1
    for brace in _BRACE.finditer(text):
        depth += (brace[0] == "{") - (brace[0] == "}")
        if not depth:
            return text[: brace.start()].strip()
    return ""
