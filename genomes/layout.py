"""JSON laid out for code review: one changed lesson, example or prompt line is one changed line."""

import json
from typing import Any

_ONE_ITEM_A_LINE = ("lessons", "examples", "edges")
_SHORT_LISTS = ("sees", "fields", "interval", "required")


def as_lines(text: str) -> str | tuple[str, ...]:
    return tuple(text.split("\n")) if "\n" in text else text


def from_lines(text: str | tuple[str, ...]) -> str:
    return text if isinstance(text, str) else "\n".join(text)


def laid_out(value: Any, key: str = "", indent: str = "") -> str:
    inner = f"{indent}  "
    if not (value and isinstance(value, dict | list)) or key in _SHORT_LISTS:
        return _on_one_line(value)
    if isinstance(value, dict):
        lines = [f"{_on_one_line(name)}: {laid_out(item, name, inner)}" for name, item in value.items()]
    else:
        lines = [
            _on_one_line(item) if key in _ONE_ITEM_A_LINE else laid_out(item, "", inner) for item in value
        ]
    opening, closing = "{}" if isinstance(value, dict) else "[]"
    return f"{opening}\n{inner}" + f",\n{inner}".join(lines) + f"\n{indent}{closing}"


def _on_one_line(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
