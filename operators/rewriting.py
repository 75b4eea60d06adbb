"""How operators reach the optimizer model, and read a prompt out of its reply."""

import re
from collections.abc import Sequence
from typing import Any, Protocol

_TAGGED = re.compile(r"<prompt>((?:(?!<prompt>).)*?)</prompt>", re.DOTALL | re.IGNORECASE)
# Some models fence the prompt in place of tagging it. A block of code, or one amid prose, is not a prompt.
_FENCED = re.compile(
    r"(?:[^\n]*\n+)?```(?:text|txt|plaintext|markdown|md|prompt)?\n((?:(?!```).)*)```",
    re.DOTALL | re.IGNORECASE,
)
_GREETING = re.compile(
    r"\A(?:(?:sure|certainly|of course|hello|hi)[!,.]\s*|as an ai\b[^,.\n]*[,.]\s*"
    r"|here(?: is|'s) (?:the|a|an|your) [^\n:]*prompt:\s*)+",
    re.IGNORECASE,
)
_PLACEHOLDER = re.compile(
    r"\W*(?:(?:the|your|new|edited|improved|prompt|text|goes|here|and)\b\W*)*", re.IGNORECASE
)
_TAG = re.compile(r"</?\w+>")
_ECHO = re.compile(r"</?current_prompt>", re.IGNORECASE)
# A weak model that loops says the same three words again and again.
_LOOP_WORDS = 24
_LEAST_NOVELTY = 0.25


class Ask(Protocol):
    async def __call__(
        self, messages: Sequence[dict[str, Any]], *, temperature: float | None = None, tag: str = ""
    ) -> str | None:
        """The reply, or None when it failed or was cut off. Requests that differ in `tag` draw anew."""


def read_prompt(reply: str | None) -> str | None:
    """The last closed <prompt> block, or a lone fence, that is not a placeholder, an echo or a loop."""
    text = (reply or "").strip()
    fenced = None if "<prompt>" in text.lower() else _FENCED.fullmatch(text)
    blocks = [
        _GREETING.sub("", block.strip()) for block in ([fenced[1]] if fenced else _TAGGED.findall(text))
    ]
    return next((block for block in reversed(blocks) if not is_junk(block)), None)


def is_junk(prompt: str) -> bool:
    words = prompt.split()
    phrases = set(zip(words, words[1:], words[2:], strict=False))
    loops = len(words) >= _LOOP_WORDS and len(phrases) < _LEAST_NOVELTY * len(words)
    return loops or bool(_PLACEHOLDER.fullmatch(_TAG.sub("", prompt)) or _ECHO.search(prompt))
