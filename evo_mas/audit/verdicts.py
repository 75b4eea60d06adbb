"""Hold one audited team against another, on the objective, the floors and the cost."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import ceil, floor, log10
from typing import Literal

from evo_mas.audit.measures import floor_checks, gains
from evo_mas.config.audit import AuditSettings
from evo_mas.store.audit import LEAST_MORE_ROWS, Verdict, Versus
from evo_mas.tasks.metrics.objective import FloorCheck, Objective
from genomes.trace import Outcome
from landscape.audit_statistics import Gains, rows_to_show, saving_p_value

LEAST_SAVING = 0.05  # a smaller share of the cost is no reason to change teams
LEAST_GAIN = 0.02  # nobody is told to label rows in order to show less


@dataclass(frozen=True)
class AuditedTeams:
    """Every audited team's outcomes on the same rows, by id."""

    outcomes: Mapping[str, Sequence[Outcome]]
    groups: Sequence[str]
    objective: Objective
    settings: AuditSettings

    @property
    def comparisons(self) -> int:
        """Any finalist may be recommended, so each gets its share of alpha."""
        return max(1, len(self.outcomes) - 1)

    @cached_property
    def floors(self) -> dict[str, list[FloorCheck]]:
        return self._floors(self.settings.alpha)

    def gains(self, team: str, other: str) -> Gains:
        return gains(self.objective, self.outcomes[team], self.outcomes[other], self.groups)

    def costs(self, team: str, other: str) -> tuple[list[float], list[float]]:
        """By row, in one unit."""
        pair = self.outcomes[team], self.outcomes[other]
        # A team on a model without prices shows no money, which is not the same as costing none.
        priced = all(any(outcome.trace.usd for outcome in outcomes) for outcomes in pair)
        ours, theirs = ([one.trace.usd if priced else one.trace.tokens for one in each] for each in pair)
        return ours, theirs

    def versus(self, team: str, other: str) -> Versus:
        comparison = self.gains(team, other).compared(self.settings.alpha, self.comparisons)
        low, high = comparison.interval
        verdict: Verdict = "better" if low > 0 else "worse" if high < 0 else "no clear gain"
        if verdict == "no clear gain" and low > -self.settings.margin and self._cheaper(team, other):
            verdict = "as good and cheaper"
        # Floors come before the objective.
        floors: Literal["nearer", "further"] | None = None
        if verdict != "better" and self._shown_nearer(team, other):
            verdict, floors = "better", "nearer"
        elif verdict != "worse" and self._shortfall(team) > self._shortfall(other):
            verdict, floors = "worse" if self._shown_nearer(other, team) else "no clear gain", "further"
        return Versus(
            id=other,
            difference=comparison.difference,
            interval=comparison.interval,
            p_value=comparison.p_value,
            verdict=verdict,
            floors=floors,
        )

    def rows_to_settle(self, team: str, other: str) -> int | None:
        """For the nearest clear verdict, if the difference seen is the true one. None if rows do not lack."""
        lead = self.gains(team, other)
        sample = lead.sample
        slack = sample.mean + self.settings.margin if self._cheaper(team, other) else 0.0
        distance, heaviest = max(abs(sample.mean), slack, LEAST_GAIN), sample.typical_size * lead.reach
        rows = rows_to_show(distance, sample.variance, self.settings.alpha, self.comparisons, heaviest)
        step = int(10 ** max(0, floor(log10(rows)) - 1))
        return ceil(rows / step) * step if rows >= LEAST_MORE_ROWS * sample.rows else None

    def _cheaper(self, team: str, other: str) -> bool:
        p_value = saving_p_value(*self.costs(team, other), self.groups, LEAST_SAVING)
        return p_value < self.settings.alpha / (2 * self.comparisons)

    def _shortfall(self, team: str) -> float:
        return self.objective.shortfall(self.outcomes[team])

    def _shown_nearer(self, team: str, other: str) -> bool:
        """Whether `other` surely misses a floor, and `team` holds it or is surely closer."""
        return self._shortfall(team) < self._shortfall(other) and any(
            theirs.interval[1] < theirs.floor and (ours.held or ours.interval[0] > theirs.interval[1])
            for ours, theirs in zip(self._sure_floors[team], self._sure_floors[other], strict=True)
        )

    @cached_property
    def _sure_floors(self) -> dict[str, list[FloorCheck]]:
        return self._floors(self.settings.alpha / max(1, len(self.objective.floors)))

    def _floors(self, alpha: float) -> dict[str, list[FloorCheck]]:
        return {
            team: floor_checks(self.objective, own, self.groups, alpha) for team, own in self.outcomes.items()
        }
