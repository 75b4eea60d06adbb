"""A model call, as the rest of the product sees it."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any

Message = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Request:
    model: str  # a configured name, OPTIMIZER, JUDGE, or empty for the task's first model
    messages: Sequence[Message]
    sample: str = ""  # requests that differ only here draw separate samples
    purpose: str = "search"  # the heading that its spend is booked under; not part of the key
    temperature: float | None = None  # None: the model's setting
    max_tokens: int | None = None
    reported: "Reply | None" = None  # of a call that a user's system made itself: booked, and never sent


@dataclass(frozen=True, slots=True)
class Reply:
    text: str  # without reasoning
    prompt_tokens: int  # usage is the same whether the reply was stored or fresh
    completion_tokens: int
    failure: str | None = None  # empty, refusal, truncated or overflow
    usd: float = 0.0
    seconds: float = 0.0  # how long the service took when the call was paid for
    estimated: bool = False  # the service reported no usage
    key: bytes = b""  # equal for calls that are paid for once


Caller = Callable[[Request], Awaitable[Reply]]
