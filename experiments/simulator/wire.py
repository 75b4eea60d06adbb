"""Chat completions as services write them, for the simulator and the replay."""

import json
import math
from typing import Any

from experiments.simulator.reading import CHARS_PER_TOKEN, count_tokens

Json = dict[str, Any]
_TOP_TOKENS = 5
_REASONING = ("reason", "thought", "think", "explan", "rationale", "analysis")


def text_of(message: Json) -> str:
    content = message.get("content") or ""
    text = content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content)
    return text + "".join(json.dumps(call["function"]) for call in message.get("tool_calls") or ())


def reply_schema(body: Json) -> Json | None:
    """The schema that the reply has to fit, if the request gives one."""
    wanted = body.get("response_format") or {}
    if wanted.get("type") == "json_object":
        return {"properties": {"answer": {}}}
    return wanted["json_schema"]["schema"] if wanted.get("type") == "json_schema" else None


def reasons_first(schema: Json) -> bool:
    return next(iter(schema.get("properties", ())), "").lower().startswith(_REASONING)


def fill(schema: Json, answer: str, reasoning: str = "") -> Any:
    if "properties" in schema:
        return {
            name: reasoning if name.lower().startswith(_REASONING) else fill(part, answer, reasoning)
            for name, part in schema["properties"].items()
        }
    if "items" in schema:
        return [fill(schema["items"], answer, reasoning)]
    allowed = schema.get("enum", [answer])
    return answer if answer in allowed else allowed[sum(answer.encode()) % len(allowed)]


def log_probabilities(text: str, answer: str, chances: dict[str, float]) -> Json:
    """The answer is one token, with the others in `chances` as its rivals. All around it is certain."""

    def token(piece: str, chance: float) -> Json:
        return {"token": piece, "logprob": math.log(max(chance, 1e-12)), "bytes": list(piece.encode())}

    def place(piece: str, rivals: dict[str, float]) -> Json:
        top = sorted(rivals.items(), key=lambda rival: -rival[1])[:_TOP_TOKENS]
        return token(piece, rivals[piece]) | {"top_logprobs": [token(*rival) for rival in top]}

    before, _, after = text.rpartition(answer)
    pieces = ((before, {before: 1.0}), (answer, chances), (after, {after: 1.0}))
    return {"content": [place(piece, rivals) for piece, rivals in pieces if piece]}


def completion(body: Json, message: Json, prompt_tokens: int, logprobs: Json | None = None) -> Json:
    cap = body.get("max_tokens") or body.get("max_completion_tokens")
    tokens, finish = count_tokens(text_of(message)), "tool_calls" if "tool_calls" in message else "stop"
    if cap and tokens > cap:
        message, logprobs = {"content": (message["content"] or "")[: cap * CHARS_PER_TOKEN]}, None
        tokens, finish = cap, "length"
    choice = {"index": 0, "message": {"role": "assistant", **message}, "finish_reason": finish}
    return {
        "id": "simulated",
        "object": "chat.completion",
        "created": 0,
        "model": body.get("model", ""),
        "choices": [choice | {"logprobs": logprobs} if logprobs else choice],
        "usage": {
            "prompt_tokens": prompt_tokens,
            "completion_tokens": tokens,
            "total_tokens": prompt_tokens + tokens,
        },
    }
