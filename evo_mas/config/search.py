"""The task file's [search] table."""

from collections.abc import Callable
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from genomes.genome import MAX_AGENTS

# Parts of the default search. The paper's protocol has only the first three.
Part = Literal[
    "control",
    "crossover",
    "mutation",
    "racing",
    "beliefs",
    "shared_calls",
    "reflection",
    "lessons",
    "examples",
    "steering",
    "cheap_start",
    "retrieval",
    "no_call",
    "conditions",
    "constrained_answers",
]
OwnOperator = str | Callable[..., Any]


class SearchSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    mode: Literal["coevolve", "cepo"] = Field(
        "coevolve", description="`cepo` tunes prompts on a fixed graph."
    )
    protocol: Literal["efficient", "paper"] = Field(
        "efficient", description="`paper` is TCP-MCP as published."
    )
    prompt_optimizer: str | Any = Field(
        "pe2", description="`pe2`, `opro`, `protegi`, `maspo` or `file.py:Class`."
    )
    start: list[str] = Field([], description="Named teams, genome files or exports to start from.")
    remap: dict[str, str] = Field({}, description="Model names in `start` teams, old to new.")
    seed: int = Field(0, ge=0, description="Seeds every random choice of the search.")
    generations: int | None = Field(None, ge=0, description="Ends the search before the budget does.")
    polish: bool = Field(False, description="Ends co-evolution with CEPO on the chosen team.")
    cost: Literal["tokens", "usd"] = Field("tokens", description="The unit of the cost objective.")
    max_cost: float | None = Field(None, ge=0, description="A ceiling a question, in the unit of `cost`.")
    tolerance: float = Field(0.05, ge=0, le=1, description="The most accuracy given up for a cheaper team.")
    max_agents: int = Field(6, ge=1, le=MAX_AGENTS, description="Agents in a team; a vote counts as one.")
    max_depth: int | None = Field(None, ge=1, description="Agents on the longest path.")
    roles: dict[str, str] = Field({}, description="More roles for the pool: name to prompt.")
    mutations: list[OwnOperator] = Field([], description="Functions `(genome, space, rng) -> genome`.")
    crossovers: list[OwnOperator] = Field(
        [], description="Functions `(recipient, donor, space, rng) -> genome`."
    )
    without: list[Part] = Field([], description="Parts of the search to switch off.")
    staged: bool = Field(False, description="Searches prompts first and graphs second.")

    def uses(self, part: str) -> bool:
        if self.protocol == "paper" and part not in ("control", "crossover", "mutation"):
            return False
        return part not in self.without
