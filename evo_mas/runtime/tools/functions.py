"""A Python function as a tool, with its schema from its signature and docstring."""

import inspect
import json
import re
from collections.abc import Callable
from typing import Any, cast

from pydantic import ConfigDict, PydanticUserError, TypeAdapter, ValidationError, validate_call
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import to_jsonable_python

from evo_mas.errors import InputError
from evo_mas.runtime.code_version import code_version
from evo_mas.runtime.threads import in_thread
from evo_mas.runtime.tools.tool import Tool, ToolError
from genomes.interface import ToolSpec

_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")  # what OpenAI takes
# Where Google's, NumPy's or Sphinx's style starts to list parameters and results.
_SECTION = re.compile(
    r"^(?:(?:Args|Arguments|Parameters|Returns|Raises)(?::$|\n-{3,})|:(?:param|returns?|raises)\b)",
    re.MULTILINE,
)


class _Untitled(GenerateJsonSchema):
    """A title repeats a parameter's name, in every request."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def function_tool(function: Callable[..., Any]) -> Tool:
    name = getattr(function, "__name__", "")
    if inspect.isclass(function) or not _NAME.fullmatch(name):
        raise InputError(f"a tool must be a function with a name of letters, digits and _, not {function!r}")
    parameters = inspect.signature(function).parameters.values()
    if any(each.kind in (each.POSITIONAL_ONLY, each.VAR_POSITIONAL) for each in parameters):
        raise InputError(f"the tool {name} must take its arguments by name")
    try:
        schema = TypeAdapter(cast("Any", function)).json_schema(schema_generator=_Untitled)
        checked = validate_call(config=ConfigDict(coerce_numbers_to_str=True))(function)
    except (PydanticUserError, NameError) as error:
        cause = str(error).partition("\n")[0].partition(". ")[0]
        raise InputError(f"the tool {name} has a parameter that JSON cannot hold: {cause}") from None
    docstring = inspect.getdoc(function) or ""
    description = _SECTION.split(docstring)[0]
    for parameter, entry in schema["properties"].items():
        if said := _described(parameter, docstring[len(description) :]):
            entry.setdefault("description", said)

    async def run(arguments: dict[str, Any]) -> str:
        try:
            result, error = await in_thread(lambda: checked(**arguments))
            if error:
                raise error
            result = await result if inspect.isawaitable(result) else result
        except ValidationError as invalid:
            faults = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in invalid.errors())
            raise ToolError("; ".join(faults)) from None
        except SystemExit:
            raise ToolError("the tool exited") from None
        if isinstance(result, str):
            return result
        return json.dumps(to_jsonable_python(result, fallback=str), ensure_ascii=False)

    listed: dict[str, Any] = {
        key: schema[key] for key in ("type", "properties", "required", "$defs") if key in schema
    }
    return Tool(ToolSpec(name, description.strip(), listed), run, code_version(function))


def _described(parameter: str, sections: str) -> str:
    """The text after the parameter's heading, with the lines indented under it."""
    heading = rf":param (?:[^:\n]+ )?{parameter}:|{parameter} : .*|{parameter}(?: \(.*?\))?:"
    found = re.search(rf"^( *)(?:{heading})(.*(?:\n\1 +\S.*)*)", sections, re.MULTILINE)
    return " ".join(found[2].split()) if found else ""
