"""Read a TOML file of settings, and say in one message what is wrong with it."""

import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from evo_mas import limits
from evo_mas.errors import InputError
from evo_mas.files import read_text
from evo_mas.spelling import suggest

Settings = TypeVar("Settings", bound=BaseModel)

# The parser's time and memory grow with the square of a dotted key's length.
_KEY_PART = r"""(?:[\w-]++|"(?:[^"\\\n]|\\.){0,200}+"|'[^'\n]{0,200}+')[ \t]*+\.[ \t]*+"""
_LONG_KEY = re.compile(rf"(?:^|[{{,])[ \t\[]*+(?:{_KEY_PART}){{{limits.NESTING}}}", re.MULTILINE)


def read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path)
    if _LONG_KEY.search(text):
        raise limits.too_deep()
    try:
        tables = tomllib.loads(text)
    except RecursionError:
        raise limits.too_deep() from None
    except ValueError as error:
        raise InputError(f"this is not valid TOML: {error}.{_syntax_hint(text, str(error))}") from None
    limits.check_nesting(tables)
    return tables


def _syntax_hint(text: str, error: str) -> str:
    place = re.search(r"at line (\d+)", error)
    line = text.split("\n")[int(place[1]) - 1] if place else text.rstrip().rpartition("\n")[2]
    if re.search("[\u201c\u201d\u2018\u2019]", line):
        return ' Use straight quotes (").'
    if "\\" in line:
        return " Write a path with / or put it in single quotes."
    if "\xa0" in line:
        return " The line holds a no-break space; type it again."
    if re.search(r"=\s*\d+,\d", line):
        return " Write numbers as 2_000_000 or 0.5."
    if re.search(r"=\s*(?:True|False|TRUE|FALSE)\b", line):
        return " Write true and false in lower case."
    if "Illegal character '\\n'" in error or (line.count('"') > 2 and "Expected newline" in error):
        return ' Put a text with quotes or several lines between """ and """.'
    return ' Text goes in quotes, as in metric = "label".' if "Invalid value" in error else ""


def validated(kind: type[Settings], tables: Mapping[str, Any]) -> Settings:
    """Messages never repeat a value, which could be a key pasted in the wrong place."""
    try:
        return kind.model_validate(dict(tables))
    except ValidationError as error:
        problems = error.errors(include_url=False)
    # A misspelt setting is also a missing one, and the misspelling is the cause.
    first = min(problems, key=lambda problem: problem["type"] != "extra_forbidden")
    raise InputError(_explain(kind, first))


def with_folder(tables: Mapping[str, Any], path: Path, noun: str) -> dict[str, Any]:
    """The tables of the file at `path`, and the folder that the file names in them start from."""
    if "folder" in tables:
        raise InputError(f"there is no setting 'folder': file names are relative to the {noun}")
    return {**tables, "folder": path.absolute().parent}


def _explain(kind: type[BaseModel], problem: ErrorDetails) -> str:
    path = [step for step in problem["loc"] if isinstance(step, str)]
    if problem["type"] == "extra_forbidden":
        return _unknown(kind, path[:-1], path[-1])
    path = _settings_in(kind, path)
    place = _place(kind, path)
    if problem["type"] == "missing":
        return f"{place} is missing"
    if problem["type"] == "model_type":
        return f"{place} should be a table of settings"
    message = problem["msg"].removeprefix("Value error, ").removeprefix("Input ")
    if problem["type"] == "literal_error":
        message += "." + suggest(str(problem["input"]), re.findall(r"'([^']*)'", message))
    return f"{place}: {message}"


def _place(kind: type[BaseModel], path: Sequence[str]) -> str:
    if not path:
        return "the settings"
    return f"[{path[0]}] {'.'.join(path[1:])}".strip() if _keys(kind, path[:1]) else ".".join(path)


def _unknown(kind: type[BaseModel], table: Sequence[str], name: str) -> str:
    known = [key for key in _keys(kind, table) if key != "folder"]
    where = f"[{'.'.join(table)}] has no setting" if table else "there is no table or top-level setting"
    homes = [f"[{other}]" for other in kind.model_fields if name in _keys(kind, [other])]
    if name in ("api_key", "key", "token"):
        hint = ' Keep the key in an environment variable and name that in [model]: api_key_env = "MY_KEY"'
    elif homes:
        hint = f" It belongs in {homes[0]}."
    else:
        hint = suggest(name, known) or f" There are: {', '.join(known)}."
    return f"{where} {name[:80]!r}.{hint}"


def _settings_in(kind: type[BaseModel], path: Sequence[str]) -> list[str]:
    """The path without the names of types, which pydantic adds for a setting that takes several."""
    kept: list[str] = []
    for step in path:
        if step in _keys(kind, kept):
            kept.append(step)
    return kept


def _keys(kind: type[BaseModel], table: Sequence[str]) -> list[str]:
    if not table:
        return list(kind.model_fields)
    field = kind.model_fields.get(table[0])
    inner = next(_tables_in(field.annotation), None) if field else None
    return _keys(inner, table[1:]) if inner else []


def _tables_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _tables_in(argument)
