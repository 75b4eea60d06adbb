"""Rows handed over in Python: dicts, or a pandas, Polars or Arrow table."""

from collections.abc import Iterator, Mapping
from typing import Any

from evo_mas import limits
from evo_mas.errors import InputError


def memory_rows(source: Any) -> Iterator[dict[str, Any]]:
    limits.check_limit(len(source), limits.ROWS, "rows")
    for number, row in enumerate(_dicts(source), 1):
        if not isinstance(row, Mapping):
            raise InputError(f"row {number} is a {type(row).__name__}, not a dict")
        yield _plain(row)


def _dicts(source: Any) -> Any:
    if hasattr(source, "to_pylist"):
        return source.to_pylist()
    if hasattr(source, "to_dicts"):
        return source.to_dicts()
    if hasattr(source, "notna"):  # pandas has several kinds of missing value
        return source.astype(object).where(source.notna(), None).to_dict("records")
    return source


def _plain(value: Any, depth: int = 0) -> Any:
    if isinstance(value, str):
        return value
    if depth > limits.NESTING:
        raise limits.too_deep()
    if hasattr(value, "tolist"):  # NumPy arrays and numbers
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(name): _plain(member, depth + 1) for name, member in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item, depth + 1) for item in value]
    return None if isinstance(value, float) and value != value else value
