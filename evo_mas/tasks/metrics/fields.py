"""The `json` metric: the share of fields that are right."""

from collections.abc import Sequence
from typing import Any

import orjson
from referencing.exceptions import Unresolvable

from evo_mas.errors import InputError
from evo_mas.models.call import Caller
from evo_mas.models.reasoning import without_reasoning
from evo_mas.phrases import clipped
from evo_mas.tasks.metrics.dates import date_spelling
from evo_mas.tasks.metrics.field_marks import Place, mark_fields
from evo_mas.tasks.metrics.metric import Metric, as_json
from evo_mas.tasks.metrics.read_json import read_json
from evo_mas.tasks.metrics.schemas import schema_validator
from evo_mas.tasks.rows import Row
from genomes.trace import Score

_MOST_FAULTS_SHOWN = 10
_KINDS = {str: "string", int: "number", float: "number", bool: "boolean", type(None): "null"}


class Fields(Metric):
    extractor = "json"

    def __init__(self, schema: dict[str, Any] | None, golds: Sequence[Any]) -> None:
        self._validator = None if schema is None else schema_validator(schema)
        self.answer_format = _schema_format(schema) if schema else _shape_format(golds)

    async def score(self, reply: str, row: Row, call: Caller) -> Score:
        answer = read_json(without_reasoning(reply))
        if answer is None:
            return Score(0.0, None, "The reply holds no valid JSON object.")
        given = orjson.loads(answer)
        invalid = self._violations(given)
        marks = [mark_fields(given, gold, invalid) for gold in _objects(row.gold)]
        value, faults = max(marks, default=(0.0, []))
        return Score(value, answer, "\n".join(faults[:_MOST_FAULTS_SHOWN]))

    def gold_problem(self, row: Row) -> str | None:
        golds = _objects(row.gold)
        if not golds:
            return f"the answer {clipped(str(row.gold))!r} is not a JSON object"
        faults = (fault for gold in golds for fault in self._violations(gold).values())
        return next((f"the answer does not fit the schema: {fault}" for fault in faults), None)

    def _violations(self, value: Any) -> dict[Place, str]:
        if self._validator is None:
            return {}
        try:
            errors = list(self._validator.iter_errors(value))
        except Unresolvable as outside:
            raise InputError(f"The answer schema refers to {outside.ref!r}, which is not in it.") from outside
        violations: dict[Place, str] = {}
        for error in errors:
            place = tuple(map(str, error.absolute_path))
            if error.validator == "required":  # blame the absent fields, not the object
                absent = [name for name in error.validator_value if name not in error.instance]
                violations |= {(*place, name): f"{name!r} is required" for name in absent}
            else:
                violations[place] = clipped(error.message, 160)
        return violations


def _schema_format(schema: dict[str, Any]) -> str:
    return f"Reply with one JSON object that fits this schema: {as_json(schema)}"


def _objects(gold: Any) -> list[dict[str, Any]]:
    if isinstance(gold, tuple):
        return [found for one in gold for found in _objects(one)]
    try:
        value = orjson.loads(gold if isinstance(gold, str) else as_json(gold))
    except orjson.JSONDecodeError:
        return []
    return [value] if isinstance(value, dict) else []


def _shape_format(golds: Sequence[Any]) -> str:
    """Name the fields, but show no value: the golds include audit rows."""
    objects = [found for gold in golds for found in _objects(gold)]
    shape = _shape(objects)
    if not objects or len(shape) > 2000:  # so many keys are data, not a shape
        return "Reply with one JSON object."
    return f"Reply with one JSON object: {shape}"


def _shape(values: list[Any]) -> str:
    """Like {"name":string,"tags":[string]}, merged over the values."""
    kinds = [_KINDS[type(value)] for value in values if type(value) in _KINDS]
    if spelling := date_spelling([value for value in values if value and isinstance(value, str)]):
        kinds = [f'"{spelling}"' if kind == "string" else kind for kind in kinds]
    if lists := [value for value in values if isinstance(value, list)]:
        kinds.append(f"[{_shape([item for items in lists for item in items])}]")
    if objects := [value for value in values if isinstance(value, dict)]:
        fields: dict[str, list[Any]] = {}
        for name, value in (pair for found in objects for pair in found.items()):
            fields.setdefault(name, []).append(value)
        kinds.append("{" + ",".join(f"{as_json(name)}:{_shape(fields[name])}" for name in fields) + "}")
    return "|".join(sorted(set(kinds), reverse=True))
