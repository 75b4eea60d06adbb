"""Reads a chat completion, as services really send it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from evo_mas.models.call import Message
from evo_mas.models.faults import Fault, Kind, classify_success
from evo_mas.models.reasoning import without_reasoning
from evo_mas.models.tokens import estimate_prompt_tokens, estimate_tokens
from evo_mas.phrases import encodable

_RETRIED_FINISHES = ("error", "insufficient_system_resource")


class Completion(NamedTuple):
    text: str
    prompt_tokens: int
    completion_tokens: int
    failure: str | None
    estimated: bool


def read_completion(body: Any, messages: Sequence[Message], max_tokens: int) -> Completion:
    try:
        choice = body["choices"][0]
        message, finish = choice["message"], choice.get("finish_reason")
        content = _text(message.get("content"))
    except (TypeError, LookupError, AttributeError):
        raise classify_success(body) from None
    if finish in _RETRIED_FINISHES:
        raise Fault(Kind.TRANSIENT, f"the reply ended with finish_reason {finish}", maybe_billed=True)

    text = without_reasoning(content).lstrip("\r\n").rstrip()  # a first line's indent matters in code
    prompt_tokens, completion_tokens = _usage(body.get("usage"))
    estimated = not prompt_tokens or (not completion_tokens and bool(content))
    if estimated:
        reasoning = str(message.get("reasoning_content") or message.get("reasoning") or "")
        written = max_tokens if finish == "length" else min(max_tokens, estimate_tokens(content + reasoning))
        prompt_tokens = prompt_tokens or estimate_prompt_tokens(messages)
        completion_tokens = completion_tokens or written
    return Completion(text, prompt_tokens, completion_tokens, _failure(text, message, finish), estimated)


def _text(content: Any) -> str:
    if isinstance(content, list):
        content = "".join(part["text"] for part in content if part.get("type") == "text")
    return encodable(content or "")


def _failure(text: str, message: dict[str, Any], finish: Any) -> str | None:
    if finish == "content_filter" or message.get("refusal"):
        return "refusal"
    if finish == "length":
        return "truncated"
    return None if text else "empty"


def _usage(usage: Any) -> tuple[int, int]:
    if not isinstance(usage, dict):
        return 0, 0
    prompt, completion = _count(usage.get("prompt_tokens")), _count(usage.get("completion_tokens"))
    # Some gateways count thinking only in the total.
    return prompt, max(completion, _count(usage.get("total_tokens")) - prompt) if prompt else completion


def _count(value: Any) -> int:
    return int(value) if isinstance(value, int | float) and 0 < value < 1e9 else 0
