"""Passes a reply's text on as it arrives, and joins a stream's chunks into one completion."""

from collections.abc import Callable
from typing import Any

from evo_mas.errors import RequestRejected
from evo_mas.models.completion import trimmed
from evo_mas.models.faults import Fault, Kind, classify_success
from evo_mas.models.reasoning import answer_so_far
from evo_mas.models.tokens import text_of
from evo_mas.phrases import encodable

OnContent = Callable[[str], None]  # gets all of the content so far


class TextStream:
    """Text that was passed on cannot be taken back, so a retry adds only what follows it."""

    def __init__(self, on_text: Callable[[str], None]) -> None:
        self.showed_reasoning = False  # only its closing tag told us what it was
        self._on_text = on_text
        self._shown = ""
        self._retry = False

    def attempt(self) -> OnContent:
        self._retry = bool(self._shown)
        return self._advance

    def finish(self, text: str) -> None:
        if not text.startswith(self._shown):
            raise _diverged()
        self._show(text)

    def _advance(self, content: str) -> None:
        text = trimmed(answer_so_far(encodable(content)))
        if text.startswith(self._shown):
            self._show(text)
        elif not self._retry:
            self.showed_reasoning, self._shown = True, ""
            self._on_text("\n\n")
            self._show(text)
        elif not self._shown.startswith(text):
            raise _diverged()

    def _show(self, text: str) -> None:
        if new := text[len(self._shown) :]:
            self._shown = text
            self._on_text(new)


class Chunks:
    def __init__(self) -> None:
        self.content = ""
        self._message: dict[str, str] = {}
        self._finish: Any = None
        self._usage: Any = None

    def add(self, chunk: Any) -> bool:
        """Whether the content grew."""
        try:
            self._usage = chunk.get("usage") or self._usage
            choice = (chunk.get("choices") or [{}])[0]
            delta = choice.get("delta") or {}
            self._finish = choice.get("finish_reason") or self._finish
            for name in ("reasoning_content", "reasoning", "refusal"):
                if isinstance(delta.get(name), str):
                    self._message[name] = self._message.get(name, "") + delta[name]
            self.content += (new := text_of(delta.get("content")))
        except (TypeError, LookupError, AttributeError):
            raise classify_success("a chunk of its stream is malformed") from None
        return bool(new)

    def completion(self) -> dict[str, Any]:
        if self._finish is None:
            raise Fault(Kind.TRANSIENT, "the stream ended before the reply did", maybe_billed=True)
        message = {"role": "assistant", "content": self.content, **self._message}
        return {"choices": [{"finish_reason": self._finish, "message": message}], "usage": self._usage}


def _diverged() -> RequestRejected:
    return RequestRejected("the reply broke off after part of it was sent, and its retry began differently")
