"""Read a short free-text answer."""

import re
import unicodedata

import orjson

from evo_mas.tasks.metrics.read_json import read_json
from evo_mas.tasks.metrics.statements import BOLD, conclusion, last_line, unwrapped, without_latex_text
from evo_mas.tasks.metrics.typography import as_typed

_PLACEHOLDER = re.compile(r"<(\w[^<>]*)>\.?")
_LONGEST_OBJECT = 20_000
_BOLD = re.compile(rf"(?<![\w)]){BOLD.pattern}")  # not the power in 2**3**4
_PLAIN_ENDING = re.compile(r"Answer: (?!.*(?i:answer))(\w[\w ,.-]{0,200})")


def comparable(text: str) -> str:
    """The same for texts that differ only in case, spacing, wrapping, typography or Unicode composition."""
    return " ".join(unwrapped(text).casefold().split()) if text.isascii() else _comparable_unicode(text)


def _comparable_unicode(text: str) -> str:
    words = unwrapped(as_typed(text)).replace("\u0130", "i").casefold().split()  # Turkish capital i
    # Normalizing is quadratic in a run of combining marks, and no real word is this long.
    return " ".join(unicodedata.normalize("NFC", word) if len(word) < 500 else word for word in words)


def stated_text(reply: str) -> str | None:
    if (plain := _PLAIN_ENDING.fullmatch(reply, max(0, reply.rfind("Answer: ")))) and plain[1].isascii():
        return plain[1]
    statement = conclusion(reply)
    if statement is None:
        return None
    if reply.rstrip("` \n").endswith("}") and '"' in reply:
        quoted = statement[1:].partition('"')[0] if statement.startswith('"') else statement
        statement = _json_answer(reply[-_LONGEST_OBJECT:]) or quoted
    if bracketed := _PLACEHOLDER.fullmatch(statement):  # copied from the answer format
        statement = bracketed[1]
    return _BOLD.sub(r"\1", without_latex_text(statement))


def _json_answer(reply: str) -> str | None:
    fields = orjson.loads(read_json(reply) or "{}")
    answers = [value for name, value in fields.items() if name.lower() in ("answer", "final_answer")]
    return str(answers[-1]) if answers and isinstance(answers[-1], str | int | float) else None


def read_exact(reply: str) -> str | None:
    return comparable(stated_text(reply) or last_line(reply)) or None


def read_phrase(reply: str) -> str | None:
    return comparable(stated_text(reply) or reply) or None
