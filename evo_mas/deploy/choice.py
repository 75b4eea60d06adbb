"""Pick one team from a front."""

from collections.abc import Sequence
from dataclasses import dataclass

from evo_mas.errors import InputError
from evo_mas.store.records import TeamRecord
from evo_mas.store.run import Run
from landscape.operating_point import knee, operating_point
from landscape.points import ROUNDING, Point


@dataclass(frozen=True)
class TeamChoice:
    """`pick` is "rule", "knee" or a team's id. The limits apply to dev figures, per question."""

    pick: str | None = None
    min_accuracy: float | None = None
    max_tokens: float | None = None
    max_usd: float | None = None
    max_seconds: float | None = None

    def of(self, run: Run) -> TeamRecord:
        search = run.record.settings.get("search", {})
        scored = [team for team in run.teams.values() if team.complete or team.id in run.record.front]
        candidates = _holding_floors(scored) if self.pick is None else list(run.teams.values())
        return self.among(_holding_floors(run.front), candidates, search["tolerance"], search["cost"])

    def among(
        self, front: Sequence[TeamRecord], teams: Sequence[TeamRecord], tolerance: float, cost: str = "tokens"
    ) -> TeamRecord:
        """`tolerance` and `cost` are the search's settings."""
        if self.pick is None:
            return self._within_limits(teams)
        if self != TeamChoice(self.pick):
            raise InputError("choose a team by name or by limits, not both")
        if self.pick in ("rule", "knee"):
            points = [Point(team.accuracy, getattr(team, cost), team.complexity) for team in front]
            return front[knee(points) if self.pick == "knee" else operating_point(points, tolerance)]
        matches = [team for team in teams if team.id.startswith(self.pick)]
        if len(matches) != 1:
            ids = ", ".join(team.id for team in front)
            raise InputError(f"{self.pick!r} is not 'rule', 'knee' or the id of one team; the front is {ids}")
        return matches[0]

    def _within_limits(self, teams: Sequence[TeamRecord]) -> TeamRecord:
        # Time and money are not the front's axes, so the best team under such a limit may be off it.
        if self.min_accuracy is not None and not 0 <= self.min_accuracy <= 1:
            raise InputError(f"an accuracy is a fraction from 0 to 1, not {self.min_accuracy:g}")
        if self.max_usd is not None and not any(team.usd for team in teams) and any(t.tokens for t in teams):
            raise InputError("this run had no prices, so limit the tokens instead of the money")
        fitting = [team for team in teams if self._fits(team)]
        if not fitting:
            raise InputError(
                f"no team meets these limits: the best dev accuracy is {max(t.accuracy for t in teams):.3f}, "
                f"and a question takes at least {min(t.tokens for t in teams):.0f} tokens, "
                f"${min(t.usd for t in teams):.6f} and {min(t.seconds for t in teams):.2f} seconds"
            )
        if self.min_accuracy is not None:
            return min(fitting, key=lambda team: (team.usd, team.tokens, -team.accuracy, team.complexity))
        return min(fitting, key=lambda team: (-team.accuracy, team.usd, team.tokens, team.complexity))

    def _fits(self, team: TeamRecord) -> bool:
        caps = ((team.tokens, self.max_tokens), (team.usd, self.max_usd), (team.seconds, self.max_seconds))
        accurate = team.accuracy >= (self.min_accuracy or 0) - ROUNDING
        return accurate and all(cap is None or value <= cap for value, cap in caps)


def _holding_floors(teams: Sequence[TeamRecord]) -> list[TeamRecord]:
    """Or, if none holds the task's floors, those that come nearest."""
    least = min(team.shortfall for team in teams)
    return [team for team in teams if team.shortfall == least]
