"""OpenAI's chat-completions format, as the server reads and writes it."""

import time
import uuid
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import orjson
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from evo_mas.deploy.answer import Answer
from evo_mas.models.call import Message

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


class _Turn(BaseModel):
    role: Literal["system", "developer", "user", "assistant"]
    content: str | Annotated[list[_Part], Field(fail_fast=True)]

    @property
    def text(self) -> str:
        if isinstance(self.content, str):
            return self.content
        return "\n".join(part.text for part in self.content if part.type == "text")

    @property
    def images(self) -> list[str]:
        parts = [] if isinstance(self.content, str) else self.content
        return [part.image_url.url for part in parts if part.image_url]


class _StreamOptions(BaseModel):
    include_usage: bool | None = None


class ChatRequest(BaseModel):
    model_config = ConfigDict(extra="allow")

    model: str | None = None
    messages: list[_Turn] = Field(min_length=1, fail_fast=True)
    stream: bool | None = None
    stream_options: _StreamOptions | None = None
    n: Literal[1] | None = None

    @property
    def turns(self) -> list[_Turn]:
        return [turn for turn in self.messages if turn.role in ("user", "assistant")]

    @property
    def history(self) -> list[Message]:
        return [{"role": turn.role, "content": turn.text} for turn in self.turns[:-1]]

    @property
    def ignored(self) -> list[str]:
        """What the client sent that would have made the team differ from the one measured."""
        instructions = ["system messages"] if len(self.turns) < len(self.messages) else []
        return instructions + [key for key, value in (self.model_extra or {}).items() if value is not None]


def parse_request(body: bytes) -> ChatRequest:
    try:
        request = ChatRequest.model_validate_json(body)
    except ValidationError as error:
        mistake = error.errors()[-1]
        param = ".".join(str(step) for step in mistake["loc"][:3]) or None
        raise ApiError(400, f"{param or 'body'}: {mistake['msg']}", param=param) from None
    for param in ("tools", "functions"):
        if (request.model_extra or {}).get(param):
            raise ApiError(400, "a team cannot call tools", "unsupported_parameter", param)
    if not request.turns or request.turns[-1].role != "user":
        raise ApiError(400, "the conversation must end with a user message", param="messages")
    if any(turn.images for turn in request.turns[:-1]):
        raise ApiError(400, "only the last message can hold images", param="messages")
    return request


def completion(request: ChatRequest, model: str, answer: Answer) -> dict[str, Any]:
    message = {"role": "assistant", "content": answer.reply, "refusal": None}
    choice = {"index": 0, "message": message, "logprobs": None, "finish_reason": _finish_reason(answer)}
    whole = {"choices": [choice], "usage": _usage(answer), "evo_mas": _details(request, answer)}
    return _head("chat.completion", model) | whole


def event_stream(request: ChatRequest, model: str, answer: Answer) -> bytes:
    """The reply as server-sent events. It is one piece: a vote is known only once its voters finish."""

    def delta(content: dict[str, str], finish_reason: str | None = None) -> dict[str, Any]:
        return {"choices": [{"index": 0, "delta": content, "logprobs": None, "finish_reason": finish_reason}]}

    chunks = [
        delta({"role": "assistant", "content": ""}),
        delta({"content": answer.reply}),
        delta({}, _finish_reason(answer)) | {"evo_mas": _details(request, answer)},
    ]
    if request.stream_options and request.stream_options.include_usage:
        chunks = [*(chunk | {"usage": None} for chunk in chunks), {"choices": [], "usage": _usage(answer)}]
    head = _head("chat.completion.chunk", model)
    events = [*(orjson.dumps(head | chunk) for chunk in chunks), b"[DONE]"]
    return b"".join(b"data: " + event + b"\n\n" for event in events)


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


def _details(request: ChatRequest, answer: Answer) -> dict[str, Any]:
    return {"answer": answer.answer, "failure": answer.trace.failure, "ignored": request.ignored}
