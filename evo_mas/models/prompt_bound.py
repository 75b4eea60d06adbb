"""The most tokens that one service can make of a prompt, and whether it read the whole of one."""

from collections.abc import Mapping
from typing import Any

from evo_mas.models.tokens import PromptSize, prompt_text

_TEMPLATE_TOKENS = 64  # a chat template's preamble, such as a default system prompt
_MOST_PREFIXES = 8192
_SHORTEST_CUT = 7000  # bytes; a shorter prompt fits any usual context
_CONTEXT_STEP, _CONTEXT_SLACK = 1024, 8


class PromptBound:
    def __init__(self) -> None:
        self._by_prefix: dict[int, int] = {}  # a whole prompt's tokens, and so more than its prefix has
        self._hidden = 0  # the most that the service has added to a prompt beyond our bound
        self._largest = 0  # in tokens
        self._sizes_at_largest: set[int] = set()

    def most(self, size: PromptSize) -> int:
        most, known = _TEMPLATE_TOKENS + size.total + self._hidden, self._by_prefix.get(size.prefix)
        return most if known is None else min(most, known + size.rest)

    def record(self, size: PromptSize, tokens: int) -> None:
        if tokens > _TEMPLATE_TOKENS + size.total + self._hidden:
            self._hidden = tokens - _TEMPLATE_TOKENS - size.total
        if tokens > self._by_prefix.get(size.prefix, 0):
            if len(self._by_prefix) >= _MOST_PREFIXES:
                self._by_prefix.clear()
            self._by_prefix[size.prefix] = tokens

    def was_cut(self, body: Mapping[str, Any], size: PromptSize, tokens: int) -> bool:
        """Ollama shortens a prompt to its context and answers as if nothing had happened."""
        if size.total < _SHORTEST_CUT or tokens < 100:
            return False
        if (
            size.total > 6 * tokens and len(prompt_text(body).split()) > 1.1 * tokens
        ):  # a word is a token or more
            return True
        # Prompts of different sizes all come to the same round number, and none to more.
        if tokens > self._largest:
            self._largest, self._sizes_at_largest = tokens, set()
        if tokens < self._largest or (tokens + _CONTEXT_SLACK) % _CONTEXT_STEP > 2 * _CONTEXT_SLACK:
            return False
        sizes = self._sizes_at_largest
        sizes.add(size.total)
        return len(sizes) >= 3 and max(sizes) > 1.05 * min(sizes)
