"""The acceptance rule: only a whole team with a higher score on all of dev replaces the incumbent."""

from dataclasses import dataclass
from typing import Any

from evo_mas.evaluation.evaluated import Evaluated
from evo_mas.search.cepo.fixed_team import Lineup
from evo_mas.search.context import Session
from genomes.genome import Candidate, PromptSet
from landscape.points import ROUNDING


@dataclass(frozen=True)
class Incumbent:
    prompts: PromptSet
    standing: Evaluated[Candidate]  # complete

    @property
    def score(self) -> float:
        return float(self.standing.scores.mean())

    def beats(self, other: "Incumbent") -> bool:
        return self.score > other.score + ROUNDING


async def measure(
    session: Session, lineup: Lineup, prompts: PromptSet, operator: str, parents: tuple[str, ...]
) -> Incumbent:
    """The whole team on all dev rows, recorded as a contender for the front."""
    team = lineup.team(prompts)
    known = session.contenders.get(team.id) or Evaluated(team, operator, parents, session.journal.generation)
    standing = await session.measure(known)
    session.record_team(standing)
    return Incumbent(prompts, standing)


def judge(incumbent: Incumbent, challenger: Incumbent) -> tuple[Incumbent, dict[str, Any]]:
    """Who holds the place now, and the fields of the proposal's record."""
    won = challenger.beats(incumbent)
    lost = "scored under the incumbent" if incumbent.beats(challenger) else "a tie keeps the incumbent"
    return challenger if won else incumbent, {
        "parent": incumbent.standing.id,
        "child": challenger.standing.id,
        "parent_score": incumbent.score,
        "score": challenger.score,
        "rows": challenger.standing.rows,
        "decision": "accepted" if won else "dropped",
        "reason": "beat the incumbent on dev" if won else f"{lost} on dev",
    }
