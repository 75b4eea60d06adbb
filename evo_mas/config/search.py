"""The task file's [search] table."""

from collections.abc import Callable
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from genomes.genome import MAX_AGENTS

Saving = Literal[
    "racing", "beliefs", "shared_calls", "reflection", "lessons", "examples", "steering", "cheap_start"
]
# The paper's ablations: no adaptive control, no crossover, no mutation.
Mechanism = Literal["control", "crossover", "mutation"]
OwnOperator = str | Callable[..., Any]


class SearchSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    mode: Literal["coevolve", "cepo"] = "coevolve"
    protocol: Literal["efficient", "paper"] = "efficient"
    prompt_optimizer: str | Any = "pe2"  # a built-in name, "file.py:object", or the object itself
    start: list[str] = []
    remap: dict[str, str] = {}  # model names in `start` teams, old to new
    seed: int = Field(0, ge=0)
    generations: int | None = Field(None, ge=0)
    polish: bool = False  # end co-evolution with CEPO on the chosen team
    cost: Literal["tokens", "usd"] = "tokens"
    tolerance: float = Field(0.05, ge=0, le=1)  # how far the accuracy floor lies under the best
    max_agents: int = Field(6, ge=1, le=MAX_AGENTS)
    max_depth: int | None = Field(None, ge=1)
    roles: dict[str, str] = {}  # more roles for the pool: name to prompt
    mutations: list[OwnOperator] = []  # (genome, space, rng) -> genome
    crossovers: list[OwnOperator] = []  # (recipient, donor, space, rng) -> genome
    without: list[Literal[Saving, Mechanism]] = []
    staged: bool = False  # the paper's fourth ablation: prompts first, topology second

    def uses(self, part: Saving | Mechanism) -> bool:
        if self.protocol == "paper" and part not in ("control", "crossover", "mutation"):
            return False
        return part not in self.without
