"""The [tracking] table of a task file."""

from pydantic import BaseModel, ConfigDict, Field


class TrackingSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True)

    mlflow: str | None = Field(
        default=None, min_length=1, description="The MLflow experiment that runs are logged to."
    )
