"""The [audit] table of a task file."""

from pydantic import BaseModel, ConfigDict, Field


class AuditSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    alpha: float = Field(default=0.05, gt=0, lt=0.5, description="The accepted chance of a false claim.")
    margin: float = Field(
        default=0.05, ge=0, lt=1, description="The loss that `as good and cheaper` must rule out."
    )
    finalists: int = Field(
        default=3, ge=1, description="The most teams audited, beside those already in use."
    )
