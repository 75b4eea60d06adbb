"""The [cepo] table of a task file."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field


class CepoSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    system: str | None = None  # "file.py:name" of a user's own evo_mas.System

    coordinator_iterations: int = Field(3, ge=0, le=1000)
    executor_iterations: int = Field(3, ge=0, le=1000)  # for each target
    targets: Literal["first", "all", "none"] | list[str] = "first"
    passes: int = Field(1, ge=1)  # a sequential schedule goes through the targets this many times
    schedule: Literal["sequential", "alternating"] = "sequential"
    first: Literal["coordinator", "executor"] = "coordinator"
    context: Literal["incumbent", "initial"] = "incumbent"

    coordinator: bool = True  # false: the team gets no shared prompt
    coordinator_from: Path | None = None  # a text file or genome file, in place of a generated start

    # Which layer's guidance goes where: "coordinator" and "executor" give both layers the same.
    guidance: Literal["aligned", "swapped", "coordinator", "executor", "none"] = "aligned"
    coordinator_guidance: Path | None = None
    executor_guidance: Path | None = None
    show_images: bool = False  # attach the rows' images to requests; the optimizer must read images
