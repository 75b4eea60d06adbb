"""The [constraints] table of a task file, which binds both search modes."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

NonEmpty = Annotated[str, Field(min_length=1)]


class ConstraintSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    max_prompt_chars: int | None = Field(
        None, ge=100, description="Left out: 4,000, or 1.5 times the longest starting prompt."
    )
    required: list[NonEmpty] = Field(
        [], description="Texts that must stay, like `<keep>` spans of your prompt."
    )
    forbidden: list[NonEmpty] = Field([], description="Texts that no changed prompt may hold, in any case.")
    frozen: list[NonEmpty] = Field(
        [], description="Agents that stay as they are: names, roles or `coordinator`."
    )
    admissible: str | None = Field(None, description="`file.py:function` that may refuse an executor.")
    transport: str | None = Field(
        None, description="`file.py:function` that carries an executor over to a new coordinator."
    )
