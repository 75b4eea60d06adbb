"""JSON values from text, within the limits."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from evo_mas import limits
from evo_mas.errors import InputError

_VISIBLE = re.compile(r"[^\s\ufeff]")  # files joined with `cat` keep their byte-order marks


def parse_json(text: str) -> Any:
    values = [value for _, value in islice(json_values(text), 2)]
    if len(values) != 1:
        raise InputError("this is not one JSON value")
    limits.check_nesting(values[0])
    return values[0]


def json_values(text: str) -> Iterator[tuple[int, Any]]:
    decoder = json.JSONDecoder(
        strict=False, object_pairs_hook=_without_repeats, parse_constant=lambda _: None
    )
    line, start, end = 1, 0, 0
    while visible := _VISIBLE.search(text, end):
        line += text.count("\n", start, visible.start())
        start = visible.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except RecursionError:
            raise InputError(f"line {line}: {limits.too_deep()}") from None
        except json.JSONDecodeError as error:
            raise InputError(
                f"line {error.lineno}, column {error.colno} is not valid JSON: {error.msg}"
            ) from None
        except ValueError as error:
            raise InputError(f"line {line}: {error}") from None
        yield line, value


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        for name, value in pairs:
            if members[name] is not value and members[name] != value:
                raise InputError(f"the key {name[:80]!r} is given twice, with different values")
    return members
