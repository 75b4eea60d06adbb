"""The size of a prompt without a tokenizer, and an estimate of tokens where a service reports none."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import orjson

from evo_mas.models.call import Message

BYTES_PER_TOKEN = 4
_TURN_TOKENS = 8
_IMAGE_TOKENS = 4000
_TOOL_PREAMBLE = 512  # a service's own instructions on calling tools


class PromptSize(NamedTuple):
    """In bytes, with allowances for turns and images. No tokenizer makes more than one token of a byte."""

    total: int
    rest: int  # of all but the prefix
    prefix: int  # a hash of the messages before the last


def prompt_size(body: Mapping[str, Any]) -> PromptSize:
    total = size = prefix = identity = 0
    for message in body["messages"]:
        prefix, content = hash((prefix, identity, message["role"])), message.get("content")
        if isinstance(content, str) and len(message) == 2:
            size, identity = _TURN_TOKENS + _bytes(content), hash(content)
        else:
            size, identity = _TURN_TOKENS + _message_size(message), hash(orjson.dumps(message))
        total += size
    extra = len(orjson.dumps(body["response_format"])) if "response_format" in body else 0
    if "tools" in body:
        extra += _TOOL_PREAMBLE + len(orjson.dumps(body["tools"]))
    return PromptSize(total + extra, size + extra, prefix)


def estimate_prompt_tokens(body: Mapping[str, Any]) -> int:
    return prompt_size(body).total // BYTES_PER_TOKEN + 1


def estimate_tokens(text: str) -> int:
    return _bytes(text) // BYTES_PER_TOKEN + 1


def prompt_text(body: Mapping[str, Any]) -> str:
    return "\n".join(text_of(message.get("content")) for message in body["messages"])


def text_of(content: Any) -> str:
    """Of a message's content, which may be null or a list of parts."""
    if isinstance(content, list):
        return "".join(part["text"] for part in content if part.get("type") == "text")
    return content or ""


def _message_size(message: Message) -> int:
    content = message.get("content")
    images = sum("text" not in part for part in content) if isinstance(content, list) else 0
    others = {name: value for name, value in message.items() if name not in ("role", "content")}
    return _bytes(text_of(content)) + images * _IMAGE_TOKENS + (len(orjson.dumps(others)) if others else 0)


def _bytes(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode(errors="replace"))
