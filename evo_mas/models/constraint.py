"""Asks a service for one of some labels, or for JSON that fits a schema, and checks what comes back."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from evo_mas.models.call import Request
from evo_mas.models.completion import Completion
from evo_mas.models.confidence import label_probability
from evo_mas.models.strict_schema import ANSWER, StrictSchema, strict_schema
from evo_mas.models.tokens import prompt_text
from genomes.template import INSTRUCTING

FORMATS = frozenset({"json_schema", "json_object"})
_WRAPPER_TOKENS = 16  # the JSON around a label
_ALTERNATIVES = 5  # the most that every service gives
# llama.cpp lists the likeliest tokens before its grammar acts, and few of those begin a label.
_LOCAL_ALTERNATIVES = 40
# A constraint of the user's own comes first, and beside ours some services stop calling tools.
_IN_THE_WAY = ("response_format", "grammar", "tools")
_FENCED = re.compile(r"```(?:json)?\s(.*)```", re.DOTALL)


class Reading(NamedTuple):
    text: str
    confidence: float | None
    honoured: bool | None  # None: this reply does not tell


class Constraint:
    def __init__(self, request: Request) -> None:
        self._choices = tuple(request.choices)
        self._schema = None if self._choices else request.schema
        self._confidence = request.confidence and bool(self._choices)

    @property
    def identity(self) -> object:
        return self._choices, self._schema, self._confidence

    @property
    def least_tokens(self) -> int:
        """A cap that fits a bare label must not cut off the JSON that we put around it."""
        return _WRAPPER_TOKENS + max(map(len, map(str.encode, self._choices))) if self._choices else 0

    def add_to(self, body: dict[str, Any], refused: frozenset[str], *, grammar: bool) -> tuple[str, ...]:
        """Returns the parts that it added, the most dispensable first."""
        form = self._form(body, refused, grammar)
        if form == "grammar":
            body["grammar"] = "root ::= " + " | ".join(map(_literal, self._choices))
        elif form == "json_schema":
            schema, strict = self._wire_schema()
            named = {"name": "answer", "strict": strict, "schema": schema}
            body["response_format"] = {"type": form, "json_schema": named}
        else:
            if form:
                body["response_format"] = {"type": form}
            if not self._is_told(body):
                body["messages"] = _with_instruction(body["messages"], self._instruction())
        if form:
            body.pop("stop", None)  # a stop at the first line break would cut JSON short
        added = (form,) if form else ()
        if not self._confidence or "logprobs" in refused or "logprobs" in body:
            return added
        body |= {"logprobs": True, "top_logprobs": _LOCAL_ALTERNATIVES if grammar else _ALTERNATIVES}
        return ("logprobs", *added)

    def needs_fallback(self, body: Mapping[str, Any]) -> bool:
        """Whether the model would see or do anything else, had we known that the format is ignored."""
        return "stop" in body or not self._is_told(body)

    def read(self, completion: Completion, added: Sequence[str]) -> Reading:
        """A reply that does not fit keeps its text, for the metric to read."""
        text, as_json = completion.text, "json_schema" in added
        if not text or completion.message or completion.failure == "refusal":
            return Reading(text, None, None)
        if completion.failure:
            return Reading(text, None, False if as_json and not text.lstrip().startswith("{") else None)
        if self._schema is not None:
            answer = self._strict.read(text, _parsed(text), wire=as_json)
            return Reading(answer or text, None, answer is not None if as_json else None)
        value = _parsed(text) if text.lstrip().startswith(("{", "`")) else None
        inner = value.get(ANSWER) if isinstance(value, dict) else None
        label = self._label(text) or (self._label(inner) if isinstance(inner, str) else None)
        confidence = None
        if label is not None and self._confidence:
            confidence = label_probability(
                completion.logprobs, label, self._choices, quoted=inner is not None
            )
        return Reading(label or text, confidence, inner in self._choices if as_json else None)

    @property
    def _strict(self) -> StrictSchema:
        return strict_schema(json.dumps(self._schema))

    def _form(self, body: Mapping[str, Any], refused: frozenset[str], grammar: bool) -> str:
        if any(name in body for name in _IN_THE_WAY):
            return ""
        forms = ["grammar" if grammar and self._choices else "json_schema"]
        if self._schema is not None and self._schema.get("type") == "object":
            forms.append("json_object")
        return next((form for form in forms if form not in refused), "")

    def _wire_schema(self) -> tuple[dict[str, Any], bool]:
        if self._schema is not None:
            return self._strict.schema, self._strict.strict
        label = {ANSWER: {"type": "string", "enum": self._choices}}
        return {
            "type": "object",
            "properties": label,
            "required": [ANSWER],
            "additionalProperties": False,
        }, True

    def _is_told(self, body: Mapping[str, Any]) -> bool:
        text = prompt_text(body)
        if self._schema is None:
            return all(label in text for label in self._choices)
        return "json" in text.lower() and all(name in text for name in self._schema.get("properties", ()))

    def _instruction(self) -> str:
        if self._schema is None:
            return "Reply with exactly one of these, and nothing else:\n" + "\n".join(self._choices)
        return f"Reply only with JSON that fits this schema:\n{json.dumps(self._schema, ensure_ascii=False)}"

    def _label(self, text: str) -> str | None:
        if text in self._choices:
            return text
        alike = [label for label in self._choices if label.strip().casefold() == text.strip().casefold()]
        return alike[0] if len(alike) == 1 else None


def _literal(label: str) -> str:
    """A string of llama.cpp's grammar, which lacks some of JSON's escapes."""
    return '"' + re.sub(r'["\\\x00-\x1f]', lambda sign: f"\\x{ord(sign[0]):02x}", label) + '"'


def _with_instruction(messages: Sequence[dict[str, Any]], text: str) -> list[dict[str, Any]]:
    first = messages[0]
    if first["role"] not in INSTRUCTING:
        return [{"role": "system", "content": text}, *messages]
    content = first["content"]
    content = (
        f"{content}\n\n{text}" if isinstance(content, str) else [*content, {"type": "text", "text": text}]
    )
    return [{**first, "content": content}, *messages[1:]]


def _parsed(text: str) -> Any:
    try:
        return json.loads(fenced[1] if (fenced := _FENCED.fullmatch(text)) else text)
    except (ValueError, RecursionError):
        return None
