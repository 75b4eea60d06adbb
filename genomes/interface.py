"""What a team needs to know of its task, beyond its own prompts, to behave as it was measured."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class ToolSpec:
    """What a model is told of a tool. Its code is bound by name."""

    name: str
    description: str = ""
    parameters: dict[str, Any] = field(default_factory=dict)  # a JSON Schema


@dataclass(frozen=True)
class TaskInterface:
    description: str = ""
    fields: tuple[str, ...] = ("input",)  # text inputs, in the order shown
    option_fields: tuple[str, ...] = ()  # those of `fields` that hold a list shown as lettered options
    image_fields: tuple[str, ...] = ()
    answer_format: str = ""
    extractor: str = "exact"  # names a built-in way to read the answer out of a reply, never code
    labels: tuple[str, ...] = ()
    answer_schema: dict[str, Any] | None = None
    history_field: str = ""  # the input that holds earlier chat turns
    row_instructions: bool = False  # a row's own system messages open its history, and are sent
    tools: tuple[ToolSpec, ...] = ()

    @property
    def constrainable(self) -> bool:
        """Whether an answer is a label, an option or an object of a known schema."""
        known = {"label": self.labels, "choice": True, "json": self.answer_schema}
        return bool(known.get(self.extractor))


@dataclass(frozen=True)
class Decoding:
    """The settings of one model that shape its replies."""

    temperature: float | None = None
    max_tokens: int | None = None  # None: the service decides
    extra_body: dict[str, Any] = field(default_factory=dict)
