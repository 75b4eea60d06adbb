"""The JSON layout of a genome file. The published schema is generated from these classes."""

from typing import Annotated, Any, Final, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from genomes.genome import MAX_AGENTS, Condition, Lesson, WorkedExample
from genomes.interface import Decoding, TaskInterface

VERSION: Final = 2
Fraction = Annotated[float, Field(ge=0, le=1)]
Amount = Annotated[float, Field(ge=0)]
Name = Annotated[str, Field(min_length=1, max_length=500)]
_Item = TypeVar("_Item")
Many = Annotated[tuple[_Item, ...], Field(fail_fast=True)]
Text = str | Many[str]  # a list stands for its lines


class _Entry(BaseModel):
    # A misspelt key is refused: ignoring it would silently change what the team does.
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


class Figures(_Entry):
    """What a team scored on one split. Cost and time are per question."""

    accuracy: Fraction
    tokens: Amount
    usd: Amount = 0.0
    rows: int = Field(ge=0)
    seconds: Amount | None = Field(default=None, description="Median model time on the critical path.")
    interval: tuple[float, float] | None = Field(
        default=None, description="Confidence interval of the accuracy."
    )


class Measured(_Entry):
    """Dev figures chose the team, so they flatter it. Audit figures come from held-out rows."""

    objective: str = Field(default="accuracy", description="What each `accuracy` measures.")
    dev: Figures | None = None
    audit: Figures | None = None
    verdict: str | None = Field(default=None, description="The audit's comparison with the baseline.")
    baseline_accuracy: Fraction | None = Field(default=None, description="The baseline's, on the audit rows.")
    exploratory: bool = Field(default=False, description="The audit rows had been looked at before.")


class Provenance(_Entry):
    """Where a team came from."""

    mode: str = ""
    seed: int | None = None
    generation: int | None = None
    operator: str = ""
    parents: Many[str] = ()
    baseline: str = Field(default="", description="Id of the team that the run set out to beat.")
    data_hash: str = ""
    versions: dict[str, str] = {}
    rows: Many[str] = Field(
        default=(), description="Hashes of the rows that shaped the team. They stay out of any later audit."
    )
    rows_file: str = Field(default="", description="A file beside this one that holds those hashes.")
    pool_file: str = Field(default="", description="A file beside this one with the rows to retrieve from.")


class MessageEntry(_Entry):
    role: Literal["system", "developer", "user", "assistant"]
    content: Text | None = Field(default=None, description="Left out where the agent's prompt goes.")
    name: str = ""


class AgentEntry(_Entry):
    name: Name | None = Field(default=None, description="What edges call this agent. Default: its role.")
    role: Name = Field(description="Labels this agent's reply for the agents that read it.")
    prompt: Text = Field(default="", description="Text, or a list of its lines.")
    examples: Many[WorkedExample] = ()
    model: str = Field(default="", description="A model's name. Default: the first of `models`.")
    sees: Many[str] | None = Field(
        default=None, description="The input fields shown to this agent. Default: all."
    )
    vote: bool = Field(
        default=False, description="A majority vote over the agents that it reads; makes no call."
    )
    lessons: Many[Lesson] = Field(default=(), description="Short rules, listed after the prompt.")
    lessons_shown: int = Field(default=0, ge=0, description="Show only so many, the nearest. Default: all.")
    retrieve: int = Field(default=0, ge=0, description="Show so many nearest rows of the pool as examples.")
    excluded: Many[str] = Field(default=(), description="Ids of rows that are never retrieved.")
    no_call: bool = Field(default=False, description="Answer by a weighted vote of the retrieved rows.")
    constrained: bool = Field(default=False, description="Hold the answer to the labels, options or schema.")
    lists_labels: bool = Field(default=True, description="List the labels in a constrained agent's prompt.")
    condition: Condition | None = Field(default=None, description="Default: the agent always runs.")
    stops_early: bool = Field(default=False, description="Ask a vote's voters only until it is settled.")
    tools: Many[Name] = Field(default=(), description="Names of the tools that this agent may call.")
    template: Many[MessageEntry] = Field(
        default=(), description="Messages to send with {{placeholders}} filled, and no answer format."
    )


class GenomeDocument(_Entry):
    """A team of LLM agents, with all that is needed to run it as it was measured."""

    model_config = ConfigDict(title="evo-mas genome file")

    schema_path: str | None = Field(default=None, alias="$schema", description="For editors; never opened.")
    version: Literal[1, 2] = Field(default=1, description="The format's version.")
    id: str | None = Field(
        default=None, description="Content id. Once it no longer matches, `measured` is ignored."
    )
    coordinator: Text = Field(default="", description="Opens every agent's system message.")
    agents: Many[AgentEntry] = Field(min_length=1, max_length=MAX_AGENTS)
    edges: Many[tuple[str, str]] = Field(
        default=(),
        max_length=MAX_AGENTS**2,
        description="[writer, reader] pairs of agent names, without cycles.",
    )
    interface: TaskInterface | None = Field(default=None, description="Default: the task's.")
    models: dict[Name, Decoding] = Field(
        default={}, description="Settings by model name; the first is the default."
    )
    measured: Measured | None = None
    provenance: Provenance = Field(default_factory=Provenance)


def json_schema() -> dict[str, Any]:
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **GenomeDocument.model_json_schema()}
