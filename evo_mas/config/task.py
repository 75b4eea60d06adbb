"""The [task] table."""

import re
from collections.abc import Callable, Iterable, Mapping
from os import PathLike, fspath
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_serializer, field_validator

from evo_mas.spelling import suggest

METRICS = ("label", "choice", "number", "math", "exact", "f1", "json", "judge", "code")
SPLITS = ("train", "dev", "audit")


def _names(value: object) -> object:
    listed = value if isinstance(value, list | tuple) else [value]
    return tuple(str(item) if isinstance(item, int | float) else item for item in listed)


def _path(value: object) -> object:
    return fspath(value) if isinstance(value, PathLike) else value


Names = Annotated[tuple[str, ...], BeforeValidator(_names)]


class SplitSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    train: int | float | None = None
    dev: int | float | None = None
    audit: int | float | None = None
    seed: int = 0

    @field_validator(*SPLITS, mode="before")
    @classmethod
    def _count_or_fraction(cls, size: object) -> object:
        if size is None or (isinstance(size, float) and 0 < size <= 1):
            return size
        if isinstance(size, int | float) and not isinstance(size, bool) and size >= 1 and size % 1 == 0:
            return int(size)
        raise ValueError("should be a number of rows, such as 100, or a fraction, such as 0.3")


class TaskSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    description: str = ""
    data: Any = Field(repr=False)  # a source, or a table of them by split; see `readers.read_source`
    sheet: str | None = None
    columns: Names = ()  # names for the columns of a table that has no header
    input: Names | None = None
    options: Names | None = None
    images: Names | None = None
    answer: Names | None = None
    group: str | None = None
    metric: str | Callable[..., Any] | None = None
    labels: Names = ()
    answer_format: str | None = None
    answer_schema: Annotated[dict[str, Any] | str | None, BeforeValidator(_path)] = None
    rubric: str = ""
    prompt: Annotated[str | None, BeforeValidator(_path)] = None
    split: SplitSettings = SplitSettings()

    @field_validator("data")
    @classmethod
    def _sources(cls, data: object) -> object:
        if not isinstance(data, Mapping):
            return _source(data)
        if set(data) - set(SPLITS) or "train" not in data:
            raise ValueError(
                'split files are named train, dev and audit, as in { train = "a.csv", audit = "b.csv" }; '
                "only train is required"
            )
        return {split: _source(source) for split, source in data.items()}

    @field_validator("metric", mode="before")
    @classmethod
    def _known_metric(cls, metric: object) -> object:
        if metric is None or callable(metric) or metric in METRICS or ".py:" in str(metric):
            return metric
        hint = suggest(str(metric), METRICS)
        raise ValueError(f'should be one of {", ".join(METRICS)} or "file.py:function".{hint}')

    @field_validator("description", "answer_format", "rubric")
    @classmethod
    def _not_a_file(cls, text: str | None) -> str | None:
        """`prompt` names a file, so these are taken for the same, and a model would be sent the name."""
        if text and re.fullmatch(r"\S+\.(?:txt|md)", text):
            raise ValueError('should be the text itself, not a file. Put a long text between """ and """.')
        return text

    @field_serializer("data", when_used="json")
    def _describe_data(self, data: object) -> object:
        return _describe(data)

    @field_serializer("metric", when_used="json")
    def _name_metric(self, metric: object) -> object:
        return getattr(metric, "__qualname__", type(metric).__name__) if callable(metric) else metric


def _source(source: object) -> object:
    if isinstance(source, str | PathLike):
        return fspath(source)
    if hasattr(source, "columns") and hasattr(source, "shape"):  # a data frame
        return source
    if isinstance(source, Iterable) and not isinstance(source, Mapping | bytes):
        return [_path(item) for item in source]
    raise ValueError("should be a file name, a list of file names, a list of dicts or a data frame")


def _describe(data: object) -> object:
    if isinstance(data, Mapping):
        return {split: _describe(source) for split, source in data.items()}
    files = isinstance(data, str) or (isinstance(data, list) and all(isinstance(item, str) for item in data))
    return data if files else "(rows given in Python)"
