"""One configured model: turns a request into its body, its key and the call that fetches it."""

import hashlib
from typing import Any

import orjson

from evo_mas.config.models import CAP_FIELDS, ModelSettings
from evo_mas.errors import InputError
from evo_mas.models.attempt import Call
from evo_mas.models.call import Request
from evo_mas.models.constraint import Constraint
from evo_mas.models.output_cap import Asked, OutputCap, ReplyLengths
from evo_mas.models.reply_check import ReplyCheck
from evo_mas.models.service import Service
from evo_mas.models.streaming import TextStream

# These would change the shape of the reply, or let it cost more than was reserved.
_NOT_OPTIONS = ("stream", "stream_options", "n", "best_of")
_SDK_ORDER = ("model", "messages", "max_tokens", "temperature", "tools")  # as a plain script sends them


class Route:
    def __init__(
        self, settings: ModelSettings, service: Service, lengths: ReplyLengths, check: ReplyCheck | None
    ) -> None:
        self.settings, self.service = settings, service
        self.check = check  # for the team's models
        self._lengths = lengths
        self._temperature = settings.decoding.temperature
        self._output_cap = settings.output_cap
        self._limit = settings.output_cap if settings.local else settings.max_tokens

    def body(self, request: Request) -> dict[str, Any]:
        """As it is stored: whatever cap is sent and however the service wants it worded."""
        body: dict[str, Any] = {**self.settings.extra_body}
        if self._temperature is not None:
            body["temperature"] = float(self._temperature)
        if request.options:
            dropped = _NOT_OPTIONS + CAP_FIELDS
            body |= {name: value for name, value in request.options.items() if name not in dropped}
        body["model"], body["messages"] = self.settings.name, request.messages
        body["max_tokens"] = _own_limit(request) or self._output_cap
        if request.temperature is not None:
            body["temperature"] = float(request.temperature)
        if request.tools:
            body["tools"] = request.tools
        return {name: body[name] for name in _SDK_ORDER if name in body} | body

    def call(
        self, request: Request, body: dict[str, Any], key: bytes, stream: TextStream | None = None
    ) -> Call:
        cap = self.cap(request, streamed=stream is not None)
        return Call(self.settings, body, request.purpose, cap, key, _constraint(request), stream)

    def cap(self, request: Request, *, streamed: bool = False) -> OutputCap:
        constraint, limit = _constraint(request), _own_limit(request) or self._limit
        if limit and constraint:
            limit = max(limit, constraint.least_tokens)
        lengths = self._lengths
        if not lengths.limited or (limit and not lengths.metered):
            return OutputCap(limit)
        if streamed:  # what has been shown cannot be asked for again
            return OutputCap(limit or self._output_cap)
        opening = request.messages[0]["content"] if len(request.messages) > 1 else None
        agent = hash((opening, constraint is None)) if isinstance(opening, str) else None
        return OutputCap(limit, lengths, Asked(agent, bool(request.choices)))


def call_key(request: Request, body: dict[str, Any]) -> bytes:
    constraint = _constraint(request)
    parts = (body, request.sample) if constraint is None else (body, request.sample, constraint.identity)
    try:
        return hashlib.sha256(orjson.dumps(parts, option=orjson.OPT_SORT_KEYS)).digest()[:16]
    except TypeError as error:
        raise InputError(f"A request cannot be sent as JSON: {error}.") from None


def _constraint(request: Request) -> Constraint | None:
    return Constraint(request) if request.choices or request.schema is not None else None


def _own_limit(request: Request) -> int | None:
    if request.max_tokens or not request.options:
        return request.max_tokens
    return next((request.options[name] for name in CAP_FIELDS if request.options.get(name)), None)
