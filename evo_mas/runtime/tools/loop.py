"""An agent's calls to its model, with the tool calls between them."""

import json
from dataclasses import replace
from typing import Any, NamedTuple

from evo_mas.models.call import Caller, Message, Reply, Request
from evo_mas.runtime.tools.toolbox import Toolbox
from genomes.trace import ToolCall

MOST_ROUNDS = 8  # of tool calls; one more model call then has to answer
MOST_CALLS_A_ROUND = 16


class Conversation(NamedTuple):
    reply: Reply  # the last one, with the usage and time of them all
    calls: int
    tool_calls: tuple[ToolCall, ...]


async def converse(request: Request, call: Caller, tools: Toolbox) -> Conversation:
    replies, made = [await call(request)], list[ToolCall]()
    offered = [spec["function"]["name"] for spec in request.tools]
    while offered and (message := replies[-1].message) and not replies[-1].failure:
        if len(replies) > MOST_ROUNDS:
            replies[-1] = replace(replies[-1], failure="too many tool calls")
            break
        results: list[Message] = []
        # One after another, since a later call may rely on what an earlier one did.
        for place, (call_id, name, arguments) in enumerate(asked_calls(message)):
            if name not in offered:
                done = ToolCall(name, arguments, f"Error: the tools are {', '.join(offered)}", True)
            elif place >= MOST_CALLS_A_ROUND:
                done = ToolCall(name, arguments, f"Error: at most {MOST_CALLS_A_ROUND} calls at once", True)
            else:
                done = await tools.call(name, arguments, replies[-1].key + bytes([place]))
            made.append(done)
            results.append({"role": "tool", "tool_call_id": call_id, "content": done.result})
        request = replace(request, messages=[*request.messages, message, *results])
        if len(replies) == MOST_ROUNDS:
            request = replace(request, options={**(request.options or {}), "tool_choice": "none"})
        replies.append(await call(request))
    return Conversation(_summed(replies), len(replies), tuple(made))


def asked_calls(message: Message) -> list[tuple[Any, str, str]]:
    """The id, name and arguments of each call. Some services send the arguments parsed."""
    calls = []
    for entry in message.get("tool_calls") or ():
        function = entry.get("function") or {}
        arguments = function.get("arguments") or ""
        text = arguments if isinstance(arguments, str) else json.dumps(arguments)
        calls.append((entry.get("id", ""), str(function.get("name", "")), text))
    return calls


def _summed(replies: list[Reply]) -> Reply:
    if len(replies) == 1:
        return replies[0]
    names = ("prompt_tokens", "completion_tokens", "cached_tokens", "usd", "seconds")
    totals: dict[str, Any] = {name: sum(getattr(reply, name) for reply in replies) for name in names}
    return replace(replies[-1], **totals)
