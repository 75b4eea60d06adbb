"""The [cepo] table of a task file."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field


class CepoSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    system: str | None = Field(None, description="`file.py:name` of your own `evo_mas.System`.")

    coordinator_iterations: int = Field(
        3, ge=0, le=1000, description="With 0, the first coordinator is tried as written."
    )
    executor_iterations: int = Field(3, ge=0, le=1000, description="For each target.")
    targets: Literal["first", "all", "none"] | list[str] = Field(
        "all", description="The agents to tune: `all`, `first`, `none`, or names and roles."
    )
    passes: int = Field(1, ge=1, description="Splits each target's iterations over this many passes.")
    schedule: Literal["sequential", "alternating"] = Field(
        "sequential", description="`alternating` gives each prompt one iteration in turn."
    )
    first: Literal["coordinator", "executor"] = Field("coordinator", description="The layer to begin with.")
    context: Literal["incumbent", "initial"] = Field(
        "incumbent", description="`initial` tunes each executor against the others' starting prompts."
    )

    coordinator: bool = Field(True, description="`false` neither writes nor edits a shared prompt.")
    coordinator_from: Path | None = Field(
        None, description="A text or genome file, in place of a generated first coordinator."
    )

    guidance: Literal["aligned", "swapped", "coordinator", "executor", "none"] = Field(
        "aligned", description="Which layer gets which guidance; a layer's name gives both its own."
    )
    coordinator_guidance: Path | None = Field(None, description="A text file that replaces the built-in one.")
    executor_guidance: Path | None = Field(None, description="A text file that replaces the built-in one.")
    show_images: bool = Field(False, description="Shows rows' images to the optimizer model.")

    @property
    def open_ended(self) -> bool:
        """Unless the user has counted the iterations, the schedule is repeated while it gains."""
        return not self.model_fields_set & {"coordinator_iterations", "executor_iterations"}
