"""Which train rows teams have failed, so that failures to learn from cost few calls to find."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from evo_mas.tasks.rows import Row

RELAPSE = 0.15  # the chance that a row lately passed now fails, as a share of the error rate
WEARINESS = 1.0  # how fast a row loses its promise by being shown


@dataclass
class Findings:
    """What one job saw on train rows."""

    scores: dict[str, dict[str, float]] = field(default_factory=dict)  # by team, then by row
    shown: list[str] = field(default_factory=list)  # rows that an edit was made from


class Casebook:
    def __init__(self, rows: Sequence[Row]) -> None:
        self._rows = list({row.id: row for row in rows}.values())
        self._places = {row.id: place for place, row in enumerate(self._rows)}
        self._failed = np.full(len(self._rows), np.nan)  # lately, by any team
        self._shown = np.zeros(len(self._rows))
        self._by_team: dict[str, dict[str, float]] = {}

    def add(self, findings: Findings) -> None:
        for team, scores in findings.scores.items():
            self._by_team.setdefault(team, {}).update(scores)
            for row, score in scores.items():
                self._failed[self._places[row]] = 1 - score
        for row in findings.shown:
            self._shown[self._places[row]] += 1

    def likely_failures(self, team: str, error_rate: float, rng: np.random.Generator) -> list[Row]:
        """Train rows, best bet first. A row that has been used and still fails may be beyond any prompt."""
        chance = np.where(np.isnan(self._failed), error_rate, RELAPSE * error_rate + 0.7 * self._failed)
        for row, score in self._by_team.get(team, {}).items():
            chance[self._places[row]] = 1.5 * (1 - score)  # known, and already paid for
        promise = chance / (1 + self._shown) ** WEARINESS * rng.lognormal(0, 0.5, len(chance))
        return [self._rows[place] for place in np.argsort(-promise, kind="stable")]
