"""The [diagnose] table of a task file."""

from pydantic import BaseModel, ConfigDict, Field

from evo_mas.config.models import BudgetSettings


class DiagnoseSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    threshold: float = Field(default=0.02, ge=0, lt=1, description="The least gain that is worth a search.")
    candidates: int = Field(default=12, ge=3, le=50, description="Teams to try against the baseline.")
    grid: int = Field(default=4, ge=2, le=10, description="Prompts for each agent of the pair.")
    rows: int = Field(default=400, ge=10, description="At most this many dev rows.")
    budget: BudgetSettings | None = Field(
        default=None, description="With the keys of `[budget]`; left out, a share of that."
    )
