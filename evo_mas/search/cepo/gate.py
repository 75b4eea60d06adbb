"""The acceptance rule: only a whole team with a higher score on all of dev replaces the incumbent."""

from dataclasses import dataclass
from typing import Any

from evo_mas.evaluation.dev import DevScorer
from evo_mas.evaluation.evaluated import Evaluated
from evo_mas.search.cepo.fixed_team import FixedTeam
from evo_mas.search.journal import Journal
from evo_mas.search.leaderboard import Leaderboard
from genomes.genome import Candidate, PromptSet
from landscape.points import ROUNDING

UNPAID = "the budget could not pay for it to meet the incumbent"


@dataclass(frozen=True)
class Incumbent:
    prompts: PromptSet
    evaluated: Evaluated[Candidate]  # complete

    @property
    def score(self) -> float:
        return self.evaluated.value

    def beats(self, other: "Incumbent") -> bool:
        """The task's floors come before its objective."""
        nearer = other.evaluated.shortfall() - self.evaluated.shortfall()
        return nearer > 0 if abs(nearer) > ROUNDING else self.score > other.score + ROUNDING


@dataclass(frozen=True)
class Gate:
    fixed: FixedTeam
    scorer: DevScorer
    leaderboard: Leaderboard
    journal: Journal

    async def measure(self, prompts: PromptSet, operator: str, parents: tuple[str, ...]) -> Incumbent:
        """The whole team on all dev rows, recorded as a contender for the front."""
        team = self.fixed.team(prompts)
        new = Evaluated(team, operator, parents, self.journal.generation)
        evaluated = await self.scorer.measure(self.leaderboard.teams.get(team.id, new))
        self.leaderboard.record(evaluated)
        return Incumbent(prompts, evaluated)


def judge(incumbent: Incumbent, challenger: Incumbent) -> tuple[Incumbent, dict[str, Any]]:
    """Who holds the place now, and the fields of the proposal's record."""
    won = challenger.beats(incumbent)
    lost = "scored under the incumbent" if incumbent.beats(challenger) else "a tie keeps the incumbent"
    return challenger if won else incumbent, {
        "parent": incumbent.evaluated.id,
        "child": challenger.evaluated.id,
        "parent_score": incumbent.score,
        "score": challenger.score,
        "rows": challenger.evaluated.rows,
        "decision": "accepted" if won else "dropped",
        "reason": "beat the incumbent on dev" if won else f"{lost} on dev",
    }
