"""The [audit] table of a task file."""

from pydantic import BaseModel, ConfigDict, Field


class AuditSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    alpha: float = Field(default=0.05, gt=0, lt=0.5)  # the accepted chance of a false claim
    margin: float = Field(default=0.05, ge=0, lt=1)  # the loss that `as good and cheaper` must rule out
    finalists: int = Field(default=3, ge=1)  # at most, the selected team included and the baseline not
