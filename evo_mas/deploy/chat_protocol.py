"""OpenAI's chat-completions format, as the server reads and writes it."""

import time
import uuid
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import orjson
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from evo_mas.deploy.answer import Answer
from evo_mas.models.call import Message
from evo_mas.tasks.chats import history_of
from genomes.interface import TaskInterface
from genomes.template import INSTRUCTING

_FINISH_REASONS = {"truncated": "length", "refusal": "content_filter"}


@dataclass
class ApiError(Exception):
    status: int
    message: str
    code: str | None = None
    param: str | None = None

    def body(self) -> dict[str, Any]:
        kind = "server_error" if self.status >= 500 else "invalid_request_error"
        kind = "rate_limit_error" if self.status == 429 else kind
        return {"error": {"message": self.message, "type": kind, "param": self.param, "code": self.code}}


class _Image(BaseModel):
    url: str


class _Part(BaseModel):
    type: Literal["text", "image_url"]
    text: str = ""
    image_url: _Image | None = None


class _ChatMessage(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: str | Annotated[list[_Part], Field(fail_fast=True)] | None = None
    refusal: str | None = None
    name: str | None = None
    tool_calls: Annotated[list[dict[str, Any]], Field(fail_fast=True)] | None = None
    tool_call_id: str | None = None

    @property
    def instructs(self) -> bool:
        return self.role in INSTRUCTING

    @property
    def text(self) -> str:
        if not isinstance(self.content, list):
            return self.content or ""
        return "\n".join(part.text for part in self.content if part.type == "text")

    @property
    def images(self) -> list[str]:
        parts = self.content if isinstance(self.content, list) else []
        return [part.image_url.url for part in parts if part.image_url]


class _NamedSchema(BaseModel):
    schema_: dict[str, Any] = Field(alias="schema")


class ResponseFormat(BaseModel):
    type: Literal["text", "json_object", "json_schema"]
    json_schema: _NamedSchema | None = None


class _StreamOptions(BaseModel):
    include_usage: bool | None = None


class ChatRequest(BaseModel):
    model_config = ConfigDict(extra="allow")

    model: str | None = None
    messages: list[_ChatMessage] = Field(min_length=1, fail_fast=True)
    stream: bool | None = None
    stream_options: _StreamOptions | None = None
    n: Literal[1] | None = None
    response_format: ResponseFormat | None = None

    @property
    def wants_json(self) -> bool:
        return self.response_format is not None and self.response_format.type != "text"

    @property
    def turns(self) -> list[_ChatMessage]:
        return [turn for turn in self.messages if not turn.instructs]

    def history(self, interface: TaskInterface) -> tuple[Message, ...]:
        """The earlier turns as the search sends a row's, without what a model's service would refuse."""
        answered = {turn.tool_call_id for turn in self.messages if turn.role == "tool"}
        earlier, last = [], self.turns[-1]
        for turn in self.messages:
            if turn is last or (turn.instructs and not interface.row_instructions):
                continue
            calls = [call for call in turn.tool_calls or () if str(call.get("id")) in answered]
            message = turn.model_dump(exclude_defaults=True) | {"tool_calls": calls}
            if turn.content is None:
                message["content"] = turn.refusal
            if calls or message["content"] is not None:
                earlier.append(message)
        return history_of(earlier)

    def ignored(self, interface: TaskInterface) -> list[str]:
        """What the client sent that would have made the team differ from the one measured."""
        dropped = len(self.turns) < len(self.messages) and not interface.row_instructions
        extra = [key for key, value in (self.model_extra or {}).items() if value is not None]
        return ["system messages"] * dropped + extra


def parse_request(body: bytes) -> ChatRequest:
    try:
        request = ChatRequest.model_validate_json(body)
    except ValidationError as error:
        mistake = error.errors()[-1]
        param = ".".join(str(step) for step in mistake["loc"][:3]) or None
        raise ApiError(400, f"{param or 'body'}: {mistake['msg']}", param=param) from None
    for param in ("tools", "functions"):
        if (request.model_extra or {}).get(param):
            raise ApiError(400, "a team cannot call a client's tools", "unsupported_parameter", param)
    last = next(reversed(request.turns), None)
    if last is None or last.role != "user":
        raise ApiError(400, "the conversation must end with a user message", param="messages")
    if any(turn.images for turn in request.messages if turn is not last):
        raise ApiError(400, "only the last message can hold images", param="messages")
    return request


def completion(request: ChatRequest, model: str, interface: TaskInterface, answer: Answer) -> dict[str, Any]:
    message = {"role": "assistant", "content": _content(request, answer), "refusal": None}
    choice = {"index": 0, "message": message, "logprobs": None, "finish_reason": _finish_reason(answer)}
    whole = {"choices": [choice], "usage": _usage(answer), "evo_mas": _details(request, interface, answer)}
    return _head("chat.completion", model) | whole


class EventStream:
    """One reply as server-sent events."""

    def __init__(self, request: ChatRequest, model: str, interface: TaskInterface) -> None:
        self._interface = interface
        self._request, self._head = request, _head("chat.completion.chunk", model)
        self._counts = bool(request.stream_options and request.stream_options.include_usage)
        self._sent: list[str] = []

    @property
    def started(self) -> bool:
        return bool(self._sent)

    def text(self, piece: str) -> bytes:
        opening = b"" if self._sent else self._delta({"role": "assistant", "content": ""})
        self._sent.append(piece)
        return opening + self._delta({"content": piece})

    def end(self, answer: Answer) -> bytes:
        """With the whole reply, unless it has come in pieces."""
        events = b"" if self._sent else self.text(_content(self._request, answer))
        events += self._delta(
            {}, _finish_reason(answer), evo_mas=_details(self._request, self._interface, answer)
        )
        if self._counts:
            events += _event(self._head | {"choices": [], "usage": _usage(answer)})
        return events + b"data: [DONE]\n\n"

    def failure(self, error: ApiError) -> bytes:
        """The status has gone out by now. OpenAI's clients raise on an event that holds an error."""
        return _event(error.body())

    def _delta(self, delta: dict[str, str], finish_reason: str | None = None, **more: object) -> bytes:
        choice = {"index": 0, "delta": delta, "logprobs": None, "finish_reason": finish_reason}
        return _event(
            {**self._head, "choices": [choice], **more, **({"usage": None} if self._counts else {})}
        )


def _content(request: ChatRequest, answer: Answer) -> str:
    return answer.answer or "" if request.wants_json else answer.reply


def _event(value: object) -> bytes:
    return b"data: " + orjson.dumps(value) + b"\n\n"


def _head(kind: str, model: str) -> dict[str, Any]:
    return {"id": f"chatcmpl-{uuid.uuid4().hex}", "object": kind, "created": int(time.time()), "model": model}


def _finish_reason(answer: Answer) -> str:
    return _FINISH_REASONS.get(answer.trace.failure or "", "stop")


def _usage(answer: Answer) -> dict[str, int]:
    return {
        "prompt_tokens": sum(step.prompt_tokens for step in answer.trace.steps),
        "completion_tokens": sum(step.completion_tokens for step in answer.trace.steps),
        "total_tokens": answer.trace.tokens,
    }


def _details(request: ChatRequest, interface: TaskInterface, answer: Answer) -> dict[str, Any]:
    return {"answer": answer.answer, "failure": answer.trace.failure, "ignored": request.ignored(interface)}
