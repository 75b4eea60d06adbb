"""Validate answers against a user's JSON Schema."""

from typing import Any

from jsonschema import Draft202012Validator, SchemaError
from jsonschema.validators import validator_for
from referencing import Registry

from evo_mas.errors import InputError


def schema_validator(schema: dict[str, Any]) -> Any:
    kind = validator_for(schema, default=Draft202012Validator)
    try:
        kind.check_schema(schema)
    except SchemaError as error:
        raise InputError(f"The answer schema is not a valid JSON Schema: {error.message}") from error
    return kind(schema, registry=Registry())  # an empty registry never fetches a remote $ref
