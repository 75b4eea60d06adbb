"""The phrases of `languages.toml`, as patterns that readers build on."""

import re
import tomllib
from collections import Counter
from collections.abc import Iterable
from importlib.resources import files
from typing import Any

LANGUAGES: dict[str, dict[str, Any]] = tomllib.loads(
    files(__package__).joinpath("languages.toml").read_text(encoding="utf-8")
)
# The inside of a character class: digits, and the letters and vowel signs of scripts that space their words.
LETTER = (
    "A-Za-z0-9\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u0588\u1e00-\u1fff"  # Latin, Greek, Cyrillic, Armenian
    "\u05d0-\u05f2\u0620-\u06d3\u0900-\u0963\u0966-\u0dff"  # Hebrew, Arabic, Indic
)
UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # kana and Han
EDGE = f"(?-i:(?<![{LETTER}])|(?![{LETTER}]))"  # like \b, but anywhere in Chinese, Japanese, Korean or Thai

_WORD = re.compile(f"[{LETTER}]+|\u20ac")


def phrases(*kinds: str) -> list[str]:
    return [phrase for language in LANGUAGES.values() for kind in kinds for phrase in language.get(kind, ())]


def table(kind: str) -> dict[str, Any]:
    return {key: value for language in LANGUAGES.values() for key, value in language.get(kind, {}).items()}


def any_of(*kinds: str) -> str:
    """Matches a whole phrase of these kinds, in any language."""
    return f"(?:{EDGE}{alternatives(phrases(*kinds))}{EDGE})"


def alternatives(texts: Iterable[str]) -> str:
    """Longest first, and grouped by first character, so that many cost little more than a few."""
    endings: dict[str, list[str]] = {}
    for text in sorted(set(texts), key=lambda text: (-len(text), text)):
        endings.setdefault(text[0], []).append(re.escape(text[1:]))
    branches = (f"{re.escape(first)}(?:{'|'.join(rests)})" for first, rests in endings.items())
    return f"(?:{'|'.join(branches)})"


def decimal_mark(text: str) -> str | None:
    """That of the language whose common words the text has most of, if any."""
    words = set(_WORD.findall(text.lower()))
    marks: Counter[str] = Counter()
    for language in LANGUAGES.values():
        mark = language["decimal"]
        marks[mark] = max(marks[mark], len(words.intersection(language.get("common", ()))))
    return max(marks, key=marks.__getitem__) if marks["."] != marks[","] else None
