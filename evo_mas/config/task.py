"""The [task] table."""

import codecs
import re
from collections.abc import Callable, Iterable, Mapping
from os import PathLike, fspath
from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    field_serializer,
    field_validator,
)

from evo_mas.spelling import suggest

METRICS = ("label", "tags", "choice", "number", "math", "exact", "contains", "f1", "json", "judge", "code")
SPLITS = ("train", "dev", "audit")


def _names(value: object) -> object:
    listed = value if isinstance(value, list | tuple) else [value]
    return tuple(str(item) if isinstance(item, int | float) else item for item in listed)


def path_as_text(value: object) -> object:
    return fspath(value) if isinstance(value, PathLike) else value


Names = Annotated[tuple[str, ...], BeforeValidator(_names)]


class SplitSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    train: int | float | None = Field(default=None, description="Rows to learn from: a count or a fraction.")
    dev: int | float | None = Field(
        default=None, description="Rows that select teams: a count or a fraction."
    )
    audit: int | float | None = Field(
        default=None, description="Rows held out for the verdict: a count or a fraction."
    )
    seed: int = Field(default=0, description="Seeds the split.")

    @field_validator(*SPLITS, mode="before")
    @classmethod
    def _count_or_fraction(cls, size: object) -> object:
        if size is None or (isinstance(size, float) and 0 < size <= 1):
            return size
        if isinstance(size, int | float) and not isinstance(size, bool) and size >= 1 and size % 1 == 0:
            return int(size)
        raise ValueError("should be a number of rows, such as 100, or a fraction, such as 0.3")


class WeightedMetric(BaseModel):
    """One entry of a table of metrics."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    metric: str | Callable[..., Any] = Field(description='A built-in metric, or "file.py:function".')
    weight: float = Field(
        default=1.0, ge=0, allow_inf_nan=False, description="Its weight; 0 only reports it."
    )
    rubric: str = Field(default="", description="The criterion, for a judge.")

    @field_serializer("metric", when_used="json")
    def _name_metric(self, metric: object) -> object:
        return _named(metric)


class McpServer(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    mcp: tuple[str, ...] = Field(min_length=1, description="The command that starts an MCP server on stdio.")
    env: Names = Field(default=(), description="Names of environment variables to pass to it.")


class TaskSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    description: str = Field(default="", description="What the task is; agents and the optimizer read it.")
    data: Any = Field(repr=False, description="A data file, a list of them, or a table of them by split.")
    sheet: str | None = Field(default=None, description="The sheet of a workbook.")
    rows: Names = Field(default=(), description="Which lists of a JSON file hold the rows, as dotted paths.")
    encoding: str | None = Field(
        default=None, description="The encoding of the data files; detected if left out."
    )
    columns: Names = Field(default=(), description="Names for the columns of a table that has no header.")
    input: Names | None = Field(default=None, description="The columns that agents see, in this order.")
    history: str | None = Field(default=None, description="A column of earlier chat turns.")
    options: Names | None = Field(
        default=None, description="A column that lists options, or a column for each."
    )
    images: Names | None = Field(default=None, description="Columns of image paths, data URLs or bytes.")
    answer: Names | None = Field(default=None, description="The columns that hold the right answer.")
    group: str | None = Field(
        default=None, description="Rows that share this column's value stay in one split."
    )
    metric: str | Callable[..., Any] | dict[str, WeightedMetric] | None = Field(
        default=None,
        description='A built-in metric, "file.py:function", or a table of named metrics with weights.',
    )
    objective: Literal["accuracy", "macro_f1", "balanced_accuracy"] = Field(
        default="accuracy", description="What the search raises and the audit tests."
    )
    floors: dict[str, Annotated[float, Field(ge=0, le=1)]] = Field(
        default_factory=dict,
        description='Least values of "recall:CLASS", "precision:CLASS" or a named metric.',
    )
    labels: Names = Field(
        default=(), description="The allowed labels or tags; found in the answers if left out."
    )
    answer_format: str | None = Field(
        default=None, description="How to answer, in place of the metric's wording."
    )
    answer_schema: Annotated[dict[str, Any] | str | type[BaseModel] | None, BeforeValidator(path_as_text)] = (
        Field(default=None, description='A JSON Schema, its file, or a Pydantic class ("file.py:Class").')
    )
    rubric: str = Field(default="", description="What the judge looks for.")
    prompt: Annotated[str | None, BeforeValidator(path_as_text)] = Field(
        default=None,
        description="The file of the prompt in use today: text, a template, or a .json list of messages.",
    )
    tools: tuple[str | Callable[..., Any] | McpServer, ...] = Field(
        default=(), description='Functions that agents may call ("file.py:function"), or { mcp = [command] }.'
    )
    tool_timeout: float = Field(default=30, gt=0, description="Seconds that one call of a tool may take.")
    split: SplitSettings = Field(default=SplitSettings(), description="The sizes of train, dev and audit.")

    @property
    def metrics(self) -> list[str | Callable[..., Any]]:
        """The metric, or each of a table of them."""
        if isinstance(self.metric, dict):
            return [part.metric for part in self.metric.values()]
        return [] if self.metric is None else [self.metric]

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
        if not isinstance(metric, Mapping):
            return None if metric is None else _known(metric)
        parts = {name: _weighted(name, entry) for name, entry in metric.items()}
        if not any(part.weight for part in parts.values()):
            raise ValueError("needs a metric with a weight above 0, as in { exact = 1, f1 = 0.5 }")
        return parts

    @field_validator("tools", mode="before")
    @classmethod
    def _listed_tools(cls, tools: object) -> object:
        listed = tools if isinstance(tools, list | tuple) else [tools]
        for tool in listed:
            command = tool.get("mcp") if isinstance(tool, Mapping) and set(tool) <= {"mcp", "env"} else None
            server = isinstance(tool, McpServer) or (isinstance(command, list | tuple) and command)
            if not (server or callable(tool) or (isinstance(tool, str) and ".py:" in tool)):
                raise ValueError(
                    'should list "file.py:function" or { mcp = ["python", "server.py"], env = ["KEY"] }'
                )
        return listed

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, encoding: str | None) -> str | None:
        try:
            codecs.encode("a", encoding or "utf-8").decode(encoding or "utf-8")
        except (LookupError, ValueError, TypeError, AttributeError):
            raise ValueError('should name a text encoding, such as "utf-8", "cp1251" or "cp932"') from None
        return encoding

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

    @field_serializer("metric", "tools", "answer_schema", when_used="json")
    def _name_code(self, value: object) -> object:
        if isinstance(value, type) and issubclass(value, BaseModel):
            return value.model_json_schema()
        return [_named(tool) for tool in value] if isinstance(value, tuple) else _named(value)


def is_own_code(metric: object) -> bool:
    return callable(metric) or ".py:" in str(metric)


def _named(code: object) -> object:
    return getattr(code, "__qualname__", type(code).__name__) if callable(code) else code


def _known(metric: object) -> object:
    if is_own_code(metric) or metric in METRICS:
        return metric
    hint = suggest(str(metric), METRICS)
    raise ValueError(f'should be one of {", ".join(METRICS)} or "file.py:function".{hint}')


def _weighted(name: str, entry: object) -> WeightedMetric:
    """`exact = 2` weights the metric of that name, and `tone = { rubric = "..." }` is a judge's criterion."""
    if isinstance(entry, WeightedMetric):
        return entry
    if not isinstance(entry, Mapping):
        entry = {"weight": entry} if isinstance(entry, int | float) else {"metric": entry}
    metric = _known(entry.get("metric", "judge" if entry.get("rubric") else name))
    try:
        return WeightedMetric.model_validate({**entry, "metric": metric})
    except ValidationError:
        raise ValueError(
            f'{name!r} should be a weight of 0 or more, or {{ metric = "...", weight = 1, rubric = "..." }}'
        ) from None


def _source(source: object) -> object:
    if isinstance(source, str | PathLike):
        return fspath(source)
    if hasattr(source, "columns") and hasattr(source, "shape"):  # a data frame
        return source
    if isinstance(source, Iterable) and not isinstance(source, Mapping | bytes):
        return [path_as_text(item) for item in source]
    raise ValueError("should be a file name, a list of file names, a list of dicts or a data frame")


def _describe(data: object) -> object:
    if isinstance(data, Mapping):
        return {split: _describe(source) for split, source in data.items()}
    files = isinstance(data, str) or (isinstance(data, list) and all(isinstance(item, str) for item in data))
    return data if files else "(rows given in Python)"
