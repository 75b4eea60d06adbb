"""Reads a chat completion, as services really send it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import orjson

from evo_mas.models.call import Message
from evo_mas.models.faults import Fault, Kind, classify_success
from evo_mas.models.reasoning import without_reasoning
from evo_mas.models.tokens import estimate_prompt_tokens, estimate_tokens, text_of
from evo_mas.phrases import encodable

_RETRIED_FINISHES = ("error", "insufficient_system_resource", "abort")
# Some gateways pass on their provider's own words. Gemini's adds its reason, and sends no message.
_REFUSED_FINISHES = ("content_filter", "safety", "recitation", "refusal")
_CUT_FINISHES = ("length", "max_tokens")


class Completion(NamedTuple):
    text: str
    prompt_tokens: int
    completion_tokens: int
    failure: str | None
    estimated: bool
    wants_room: bool  # cut off by our cap, and not by the end of the context
    reasoned: bool
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    cost: float | None = None  # in USD, where the service states it
    message: Message | None = None  # if it calls tools
    logprobs: Any = None


def read_completion(answer: Any, request: Mapping[str, Any], cap: int | None) -> Completion:
    try:
        choice = answer["choices"][0]
        finish = str(choice.get("finish_reason")).lower()
        filtered = finish.startswith(_REFUSED_FINISHES)
        message = choice.get("message") or {} if filtered else choice["message"]
        content = encodable(text_of(message.get("content")))
    except (TypeError, LookupError, AttributeError):
        raise classify_success(answer) from None
    if choice.get("error"):
        raise Fault(Kind.TRANSIENT, f"the reply broke off: {choice['error']}", maybe_billed=True)
    if finish in _RETRIED_FINISHES:
        raise Fault(Kind.TRANSIENT, f"the reply ended with finish_reason {finish}", maybe_billed=True)

    visible, cut, calls = without_reasoning(content), finish in _CUT_FINISHES, _tool_calls(message)
    text = trimmed(visible)
    thoughts = message.get("reasoning_content") or message.get("reasoning")
    usage = _table(answer.get("usage"))
    prompt, cached, cache_written = _prompt_use(usage)
    stated = _count(usage.get("completion_tokens") or usage.get("output_tokens"))
    thinking = _count(_table(usage.get("completion_tokens_details")).get("reasoning_tokens"))
    # Some gateways count thinking apart, or only in the total.
    written, total = stated + thinking if thinking > stated else stated, _count(usage.get("total_tokens"))
    if prompt:
        written = max(written, total - prompt)
    reasoned = bool(
        thoughts
        or written > stated
        or len(visible) < len(content)
        or (cut and not text and not calls)
        or thinking
    )
    estimated = not prompt or (not written and bool(content or calls))
    if estimated:
        guess = estimate_tokens(f"{content}{thoughts or ''}{calls or ''}")
        written = written or (guess if cap is None else cap if cut else min(cap, guess))
        prompt = prompt or max(estimate_prompt_tokens(request), total - written)

    if filtered or message.get("refusal"):
        failure: str | None = "refusal"
    elif cut or finish == "model_length":
        failure = "truncated"
    else:
        failure = None if text or calls else "empty"
    cost = _cost(usage) if "cost" in usage else None
    kept = _storable(message) if calls and failure is None else None
    billing = (cached, cache_written, cost)
    return Completion(
        text, prompt, written, failure, estimated, cut, reasoned, *billing, kept, choice.get("logprobs")
    )


def trimmed(text: str) -> str:
    return text.lstrip("\r\n").rstrip()  # A first line's indentation matters in code.


def _tool_calls(message: Message) -> list[Any] | None:
    calls = message.get("tool_calls")
    return calls if isinstance(calls, list) else None


def _storable(message: Message) -> Message:
    try:
        orjson.dumps(message)
    except TypeError:
        raise Fault(Kind.TRANSIENT, "its tool call is not valid Unicode", maybe_billed=True) from None
    return message


def _prompt_use(usage: dict[str, Any]) -> tuple[int, int, int]:
    """All prompt tokens, those read from the service's cache, and those written to it."""
    prompt = _count(usage.get("prompt_tokens") or usage.get("input_tokens"))
    details, deepseek = usage.get("prompt_tokens_details"), usage.get("prompt_cache_hit_tokens")
    if not details and not deepseek:
        return prompt, 0, 0
    details = _table(details)
    read, written = (
        _count(details.get("cached_tokens") or deepseek),
        _count(details.get("cache_write_tokens")),
    )
    if max(read, written) > prompt:  # so this service counts them apart
        prompt += read + written
    return prompt, read, min(prompt - read, written)


def _cost(usage: dict[str, Any]) -> float | None:
    """With the user's own provider key, OpenRouter's `cost` is only its fee."""
    parts = [usage["cost"]]
    if usage.get("is_byok"):
        parts.append(_table(usage.get("cost_details")).get("upstream_inference_cost"))
    return float(sum(parts)) if all(isinstance(p, int | float) and 0 <= p < 1e4 for p in parts) else None


def _table(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _count(value: Any) -> int:
    if isinstance(value, str) and value.isdecimal() and len(value) < 10:
        return int(value)
    return int(value) if isinstance(value, (int, float)) and 0 < value < 1e9 else 0
