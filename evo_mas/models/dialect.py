"""What one model refuses in a request, learnt from its errors instead of guessed from its name."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from evo_mas.models.call import Message
from evo_mas.models.constraint import FORMATS
from evo_mas.models.faults import Fault, Kind

_DROPPABLE = ("temperature", "seed", "tool_choice")
_UNSUPPORTED = re.compile(
    r"unsupported|n(o|')t (support|permitted|allowed|enabled)|unknown|unrecognized|deprecated|only"
)
_SYSTEM_ROLE = re.compile(r"\bsystem\b|developer instruction")
_EFFORT = "reasoning_effort beside tools"
# The parts that we add of our own accord, and how an error names each.
_ADDED = {
    "logprobs": re.compile(r"logprobs|log.?probabilit"),
    "json_schema": re.compile(r"response.?format|schema|structured.output|grammar"),
    "json_object": re.compile(r"response.?format|json.?(object|mode)"),
    "grammar": re.compile(r"grammar"),
    "stream_options": re.compile(r"stream_options|include_usage"),
    "stream": re.compile(r"\bstream"),
}
_NOTICES = {name: f"does not accept {name}, so it is left out" for name in _DROPPABLE} | {
    "system": "has no system role, so that text opens the first user turn",
    "json_schema": "does not follow a schema for its replies, so the prompt states the allowed answers",
    "logprobs": "gives no log-probabilities, so its answers have no confidence",
    _EFFORT: "cannot reason and call tools at once, so requests with tools have a reasoning_effort of none",
}


class Dialect:
    def __init__(self, name: str, notice: Callable[[str], None]) -> None:
        self.refused: frozenset[str] = frozenset()
        self._accepted: set[str] = set()
        self._honoured = self._ignored = 0  # replies to a request with a schema
        self._name = name
        self._notice = notice

    def learn(self, parts: frozenset[str], accepted: Sequence[str] = ()) -> None:
        """Only from a request that was answered without them: one row's error can name them by chance."""
        self._accepted.update(accepted)
        if new := parts - self.refused:
            for part in sorted(new & _NOTICES.keys()):
                self._notice(f"{self._name} {_NOTICES[part]}.")
            self.refused |= new

    def count_format(self, *, honoured: bool) -> None:
        self._honoured += honoured
        self._ignored += not honoured
        if self._ignored > self._honoured + 1:
            self.learn(FORMATS)

    def refused_part(
        self, fault: Fault, sent: dict[str, Any], added: Sequence[str]
    ) -> tuple[str | None, bool]:
        """A part of `sent` to leave out, and whether the fault names it or that is a guess."""
        # llama.cpp reports a chat template's objection as status 500.
        if fault.status not in (400, 404, 422, 500) or fault.kind not in (Kind.INVALID, Kind.TRANSIENT):
            return None, False
        detail = fault.detail.lower()
        if fault.kind is Kind.TRANSIENT and not _UNSUPPORTED.search(detail):
            added = ()
        named = next((part for part in added if _ADDED[part].search(detail)), None) or _own_part(detail, sent)
        if named or fault.kind is not Kind.INVALID:
            return named, True
        return next((part for part in added if part not in self._accepted), None), False


def adapt(body: dict[str, Any], refused: frozenset[str]) -> dict[str, Any]:
    dropped = refused & {*_DROPPABLE, "max_tokens", "stream_options"}
    adapted = {name: value for name, value in body.items() if name not in dropped}
    if "max_tokens" in refused and "max_tokens" in body:
        adapted["max_completion_tokens"] = body["max_tokens"]
    if "system" in refused:
        adapted["messages"] = _fold_system(body["messages"])
    if _EFFORT in refused and "tools" in body:
        adapted["reasoning_effort"] = "none"
    return adapted


def _own_part(detail: str, sent: dict[str, Any]) -> str | None:
    """Of the request as the user would have sent it."""
    roles = [message["role"] for message in sent["messages"][:2]]
    if roles == ["system", "user"] and "roles must alternate" in detail:
        return "system"
    if not _UNSUPPORTED.search(detail):
        return None
    if (
        "tools" in sent
        and sent.get("reasoning_effort") != "none"
        and re.search("tools.*reasoning_effort", detail)
    ):
        return _EFFORT
    for name in ("max_tokens", *_DROPPABLE):
        if name in sent and name in detail:
            return name
    return "system" if roles[0] == "system" and _SYSTEM_ROLE.search(detail) else None


def _fold_system(messages: Sequence[Message]) -> Sequence[Message]:
    system, *turns = messages
    if system["role"] != "system":
        return messages
    if not turns or turns[0]["role"] != "user":
        return [{**system, "role": "user"}, *turns]
    first, content = turns[0], turns[0]["content"]
    if isinstance(content, str):
        content = f"{system['content']}\n\n{content}"
    else:
        content = [{"type": "text", "text": system["content"]}, *content]
    return [{**first, "content": content}, *turns[1:]]
