"""A client's `response_format` is honoured where the team already answers so, and else refused.

It is never passed on to the model: the team would then differ from the one that was measured.
"""

import json
from typing import Any

from evo_mas.deploy.answer import Answer
from evo_mas.deploy.chat_protocol import ApiError, ChatRequest
from genomes.interface import TaskInterface

_ANNOTATIONS = ("title", "description", "default", "examples", "$schema")
_BY_NAME = ("properties", "$defs", "definitions")


def check_format(request: ChatRequest, interface: TaskInterface) -> None:
    if not request.wants_json:
        return
    if interface.extractor != "json":
        raise _refusal("this team answers in text, not in JSON; its answer is in evo_mas.answer")
    asked, own = _schema(request), interface.answer_schema
    if asked is not None and (own is None or _shape(asked) != _shape(own)):
        raise _refusal("this team answers only to its own schema; ask for that, or for json_object")


def check_answer(request: ChatRequest, answer: Answer) -> None:
    """The client's schema has the shape of the team's by now, so none of its patterns is a stranger's."""
    if not request.wants_json or answer.trace.failure == "refusal":
        return
    from jsonschema import Draft202012Validator
    from referencing import Registry

    validator = Draft202012Validator(_schema(request) or {"type": "object"}, registry=Registry())
    if answer.answer is None or not validator.is_valid(json.loads(answer.answer)):
        raise ApiError(502, "the team's reply does not fit the response_format", "invalid_answer")


def _schema(request: ChatRequest) -> dict[str, Any] | None:
    asked = request.response_format
    if asked is None or asked.type != "json_schema":
        return None
    if asked.json_schema is None:
        raise _refusal("the type json_schema needs json_schema.schema")
    return asked.json_schema.schema_


def _shape(schema: Any) -> Any:
    """Without what clients add or drop when they make a schema strict."""
    if isinstance(schema, list):
        return [_shape(entry) for entry in schema]
    if not isinstance(schema, dict):
        return schema
    shape = {}
    for key, value in schema.items():
        names = isinstance(value, list) and all(isinstance(name, str) for name in value)
        if key in _BY_NAME and isinstance(value, dict):
            shape[key] = {name: _shape(entry) for name, entry in value.items()}
        elif not (
            (key in _ANNOTATIONS and (key != "$schema" or isinstance(value, str)))
            or (key == "required" and names)
            or (key == "additionalProperties" and isinstance(value, bool))
        ):
            shape[key] = _shape(value)
    return shape


def _refusal(message: str) -> ApiError:
    return ApiError(400, message, "unsupported_parameter", "response_format")
