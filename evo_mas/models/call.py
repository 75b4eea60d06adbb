"""A model call, as the rest of the product sees it."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

Message = dict[str, Any]

REJECTED = "rejected"  # a stored reply's failure when the service always refuses the request


@dataclass(frozen=True, slots=True)
class Request:
    model: str  # a configured name, OPTIMIZER, JUDGE, or empty for the task's first model
    messages: Sequence[Message]
    sample: str = ""  # requests that differ only here draw separate samples
    purpose: str = "search"  # the heading that its spend is booked under; not part of the key
    temperature: float | None = None  # None: the model's setting
    max_tokens: int | None = None
    reported: "Reply | None" = None  # of a call that a user's system made itself: booked, and never sent
    schema: Mapping[str, Any] | None = None  # a JSON Schema for the reply
    choices: Sequence[str] = ()  # the allowed labels; the reply's text is then the bare label
    confidence: bool = False  # asks how likely the chosen label is
    tools: Sequence[Mapping[str, Any]] = ()  # OpenAI tool specs
    options: Mapping[str, Any] | None = None  # further body fields, over the model's extra_body
    on_text: Callable[[str], None] | None = None  # gets the reply's text in pieces; not part of the key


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
    confidence: float | None = None  # the label's probability among the choices, where the service tells
    cached_tokens: int = 0  # those of the prompt tokens that came from the service's prefix cache
    message: Message | None = None  # the assistant message as it came, when it calls tools


Caller = Callable[[Request], Awaitable[Reply]]
