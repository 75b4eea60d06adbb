"""The [constraints] table of a task file, which binds both search modes."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

Text = Annotated[str, Field(min_length=1)]


class ConstraintSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    max_prompt_chars: int | None = Field(None, ge=100)
    required: list[Text] = []
    forbidden: list[Text] = []
    frozen: list[Text] = []
    admissible: str | None = None  # "file.py:function"
    transport: str | None = None
