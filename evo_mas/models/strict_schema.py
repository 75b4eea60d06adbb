"""A JSON Schema in the form that every service with structured output takes, and the way back from it.

That form has an object at its root, and each object requires all of its fields and allows no others.
"""

import json
from functools import lru_cache
from typing import Any

from evo_mas.phrases import encodable

ANSWER = "answer"  # the one field of a root that we added
_BY_NAME = ("properties", "$defs", "definitions")
_NESTED = ("items", "prefixItems", "anyOf")
_NOT_STRICT = {"allOf", "oneOf", "not", "if", "patternProperties", "dependentRequired", "dependentSchemas"}
_DROPPED = ("default", "$schema")


class StrictSchema:
    def __init__(self, original: dict[str, Any]) -> None:
        from jsonschema.validators import Draft202012Validator, validator_for  # slow to import
        from referencing import Registry

        # An empty registry, so that a $ref never fetches anything.
        self._validator = validator_for(original, Draft202012Validator)(original, registry=Registry())
        self._optional: set[str] = set()  # fields that are null on the wire where they would be absent
        self._wrapped = original.get("type") != "object"
        self.strict = True
        schema = self._converted(original)
        if not self.strict:  # the service may still take it as guidance
            schema = dict(original)
        if self._wrapped:
            shared = {name: schema.pop(name) for name in ("$defs", "definitions") if name in schema}
            fields = {"properties": {ANSWER: schema}, "required": [ANSWER], "additionalProperties": False}
            schema = {"type": "object", **fields, **shared}
        self.schema: dict[str, Any] = schema

    def read(self, text: str, value: Any, *, wire: bool) -> str | None:
        """JSON text that fits the original schema, or None. `value` is `text`, parsed."""
        from referencing.exceptions import Unresolvable

        candidates = [value]
        if wire and self._wrapped and isinstance(value, dict) and value.keys() == {ANSWER}:
            candidates.insert(0, value[ANSWER])
        try:
            for candidate in candidates if value is not None else ():
                if not self._validator.is_valid(candidate):
                    candidate = self._without_nulls(candidate)
                    if not self._validator.is_valid(candidate):
                        continue
                same = candidate is value and not text.startswith("`")
                return text if same else encodable(json.dumps(candidate, ensure_ascii=False))
        except (Unresolvable, RecursionError):
            pass
        return None

    def _converted(self, schema: Any) -> Any:
        if isinstance(schema, list):
            return list(map(self._converted, schema))
        if not isinstance(schema, dict):
            self.strict = False
            return schema
        node = {name: value for name, value in schema.items() if name not in _DROPPED}
        for name in node.keys() & _BY_NAME:
            node[name] = {field: self._converted(inner) for field, inner in node[name].items()}
        for name in node.keys() & _NESTED:
            node[name] = self._converted(node[name])
        if node.keys() & _NOT_STRICT or not node.keys() & {"type", "anyOf", "$ref", "enum", "const"}:
            self.strict = False
        kinds = node.get("type", ())
        return self._closed(node) if "properties" in node or "object" in kinds else node

    def _closed(self, node: dict[str, Any]) -> dict[str, Any]:
        fields, required = node.get("properties", {}), node.get("required", ())
        if not fields or node.get("additionalProperties"):
            self.strict = False
        self._optional.update(fields.keys() - required)
        nullable = {
            name: inner if name in required else {"anyOf": [inner, {"type": "null"}]}
            for name, inner in fields.items()
        }
        return {**node, "properties": nullable, "required": list(fields), "additionalProperties": False}

    def _without_nulls(self, value: Any) -> Any:
        if isinstance(value, list):
            return list(map(self._without_nulls, value))
        if not isinstance(value, dict):
            return value
        return {
            name: self._without_nulls(inner)
            for name, inner in value.items()
            if inner is not None or name not in self._optional
        }


@lru_cache(maxsize=64)
def strict_schema(as_json: str) -> StrictSchema:
    return StrictSchema(json.loads(as_json))
