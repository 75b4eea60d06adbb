"""Conversations, as fine-tuning files, eval files and request logs hold them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from evo_mas.errors import InputError
from evo_mas.models.call import Message
from evo_mas.tasks.values import is_blank, unpacked
from genomes.template import INSTRUCTING

_ROLES = {role: role for role in ("system", "developer", "user", "assistant", "tool", "function")}
_ROLES |= {"human": "user", "gpt": "assistant", "ai": "assistant", "bot": "assistant", "model": "assistant"}
_SENT = ("name", "tool_calls", "tool_call_id", "function_call")  # a file's other keys would be refused


@dataclass(frozen=True)
class Chat:
    history: tuple[Message, ...]
    text: str  # of the last user turn
    images: tuple[str, ...]


def turns_in(value: Any) -> list[Message] | None:
    """The messages, if the value is a list of them, or a cell that holds such a list."""
    value = unpacked(value)
    if not (isinstance(value, list | tuple) and value):
        return None
    turns = []
    for item in value:
        if (turn := _turn(item)) is None:
            return None
        turns.append(turn)
    return turns


def history_of(value: Any) -> tuple[Message, ...]:
    """Messages, or pairs of what the user and the assistant said."""
    value = unpacked(value)
    if is_blank(value) or value in ([], ()):
        return ()
    if turns := turns_in(value):
        return tuple(turns)
    if not (isinstance(value, list | tuple) and all(map(_is_exchange, value))):
        raise InputError('the history is not a list of turns such as {"role": "user", "content": "Hello"}')
    return tuple(
        {"role": role, "content": text}
        for pair in value
        for role, text in zip(("user", "assistant"), pair, strict=True)
    )


def chat_of(turns: Sequence[Message] | None) -> Chat:
    """What follows the last user turn is the answer and the way to it, so it is left out."""
    users = [at for at, turn in enumerate(turns or ()) if turn["role"] == "user"]
    if not (turns and users):
        raise InputError(
            "the input is not a list of messages with a user turn, and roles such as user and assistant"
        )
    content = turns[users[-1]]["content"]
    parts = content if isinstance(content, list) else []
    images = tuple(map(_image_url, (part for part in parts if _text_of(part) is None)))
    return Chat(tuple(turns[: users[-1]]), content_text(content), images)


def content_text(content: Any) -> str:
    if isinstance(content, list):
        return "\n".join(filter(None, map(_text_of, content)))
    return "" if content is None else str(content)


def is_instruction(turn: Message) -> bool:
    return turn["role"] in INSTRUCTING


def instructions_of(turns: Sequence[Message]) -> tuple[Message, ...]:
    """The system messages that open a conversation."""
    return tuple(turns[: next((at for at, turn in enumerate(turns) if not is_instruction(turn)), None)])


def without_instructions(turns: tuple[Message, ...]) -> tuple[Message, ...]:
    return turns[len(instructions_of(turns)) :]


def plain_reply(value: Any) -> Any:
    """The text of a message, of the last of a list of them, or of its parts. Other values are kept."""
    held = unpacked(value)
    last = held[-1] if isinstance(held, list) and held else held
    if (turn := _turn(last)) is None:
        is_parts = isinstance(value, list) and isinstance(last, Mapping) and last.keys() >= {"type", "text"}
        return content_text(value) if is_parts else value
    if turn["role"] != "assistant":
        raise InputError("the conversation does not end in an assistant turn, so it has no answer")
    if turn.keys() & {"tool_calls", "function_call"}:
        raise InputError("the last assistant turn calls a tool, and only a final answer can be scored")
    return content_text(turn["content"])


def reply_paths(value: Any, path: str = "") -> Iterator[str]:
    """Where a record holds an assistant's message, or a list of messages that ends in one."""
    value = unpacked(value)
    if isinstance(value, list) and value:
        last = _turn(value[-1])
        if last is None:
            yield from reply_paths(value[0], f"{path}.0")
        elif last["role"] == "assistant":
            yield path
    elif isinstance(value, Mapping):
        if path and (turn := _turn(value)) and turn["role"] == "assistant":
            yield path
        else:
            for name, member in value.items():
                yield from reply_paths(member, f"{path}.{name}" if path else str(name))


def _turn(item: Any) -> Message | None:
    if not isinstance(item, Mapping):
        return None
    role = _ROLES.get(str(item.get("role", item.get("from"))).strip().lower())
    if role is None or not item.keys() & {"content", "value", "tool_calls", "function_call"}:
        return None
    content = item.get("content", item.get("value"))
    if isinstance(content, list):  # the Responses API has its own names for a text part
        content = [
            part if (text := _text_of(part)) is None else {"type": "text", "text": text} for part in content
        ]
    return {"role": role, "content": content} | {key: item[key] for key in _SENT if item.get(key)}


def _text_of(part: Any) -> str | None:
    text = part.get("text") if isinstance(part, Mapping) else part
    return text if isinstance(text, str) else None


def _image_url(part: Any) -> str:
    image = part.get("image_url") if isinstance(part, Mapping) else None
    url = image.get("url") if isinstance(image, Mapping) else image
    if not isinstance(url, str):
        raise InputError("the last user turn has a part that is neither text nor an image_url")
    return url


def _is_exchange(pair: Any) -> bool:
    return isinstance(pair, list | tuple) and len(pair) == 2 and all(isinstance(one, str) for one in pair)
