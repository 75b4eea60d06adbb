"""The [diagnose] table of a task file."""

from pydantic import BaseModel, ConfigDict, Field

from evo_mas.config.models import BudgetSettings


class DiagnoseSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    threshold: float = Field(default=0.02, ge=0, lt=1)  # the least gain that is worth a search
    candidates: int = Field(default=12, ge=3, le=50)
    grid: int = Field(default=4, ge=2, le=10)  # prompts for each agent of the pair
    rows: int = Field(default=400, ge=10)  # at most this many dev rows
    budget: BudgetSettings | None = None  # None: a share of the task's [budget]
