"""Read a mathematical expression, without the cost of parsing it."""

import re

from evo_mas.tasks.metrics.endings import conclusive_part
from evo_mas.tasks.metrics.numerals import whole_number
from evo_mas.tasks.metrics.read_number import read_number
from evo_mas.tasks.metrics.statements import (
    LONGEST_STATEMENT,
    conclusion,
    last_line,
    unwrapped,
    without_latex_text,
)

_BOXED_INTEGER = re.compile(r"(?:0|-?[1-9][0-9]{0,40})\}")
_DELIMITED = re.compile(r"(?<!\\)\$\$?((?:\\.|[^$\\])+)\$|\\\((.+?)\\\)|\\\[(.+?)\\\]", re.DOTALL)
_LAYOUT = re.compile(r"(\\\\)|\\(?:left|right|displaystyle)(?![a-z])|\\! ?|\\[,;: ]")
_SPACE = re.compile(r"(\\[A-Za-z]+ (?=[A-Za-z])|[\d,] (?=\d)|[A-Za-z] (?=[A-Za-z])|\\\\ )| ")
_PROSE = re.compile(r"(?<![\\A-Za-z{])(?!sqrt|sin|cos|tan|log|exp|and\b)[A-Za-z]{3,}")


def read_math(reply: str) -> str | None:
    ending = reply.rpartition("\\boxed{")[2]
    if _BOXED_INTEGER.fullmatch(ending):
        return ending[:-1]
    stated = conclusion(reply)
    return (stated and _in_statement(stated)) or (_unstated(reply) if conclusive_part(reply) else None)


def tidy_math(expression: str) -> str:
    """Drop what only affects layout, so that most equal answers are equal as text."""
    text = _LAYOUT.sub(r"\1", unwrapped(expression).replace("\u2212", "-"))
    text = " ".join(text.replace("\\dfrac", "\\frac").replace("\\tfrac", "\\frac").split())
    return _SPACE.sub(r"\1", text)


def _in_statement(statement: str) -> str | None:
    if parts := ["".join(groups) for groups in _DELIMITED.findall(statement)]:
        between = _DELIMITED.sub("$", statement).partition("$")[2].rpartition("$")[0]
        is_list = re.fullmatch(r"(?:[ ,$]|and|or)*", between)
        return _normalized(", ".join(parts) if is_list else parts[0])
    statement = statement.partition(". ")[0]
    if "\\" not in statement and " " in statement and _PROSE.search(statement):
        return read_number(f"Answer: {statement}")
    return _normalized(statement)


def _unstated(reply: str) -> str | None:
    line = last_line(reply.rstrip().removesuffix("\\]").removesuffix("$$"))[-LONGEST_STATEMENT:]
    if parts := _DELIMITED.findall(line):
        return _normalized("".join(parts[-1]))
    if " " in line and _PROSE.search(without_latex_text(line)):
        return read_number(reply)
    return _normalized(line)


def _normalized(expression: str) -> str | None:
    text = tidy_math(expression)
    return whole_number(text) or text or None
