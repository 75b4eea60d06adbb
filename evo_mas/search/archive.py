"""Teams compared on the same dev rows, and the front among them."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Generic

from evo_mas.config.search import SearchSettings
from evo_mas.evaluation.evaluated import Evaluated, Kind
from genomes.genome import Candidate
from landscape.front import Bounds, hypervolume
from landscape.operating_point import knee, operating_point, supported_point
from landscape.points import Point, accuracy_floor, non_dominated, without_near_copies

NEAR = 0.02  # a dearer team has to gain this much to be worth measuring further


class Archive(Generic[Kind]):
    def __init__(
        self,
        members: list[Evaluated[Kind]],
        rows: int,
        settings: SearchSettings,
        baseline: Evaluated[Candidate],
        believed: Mapping[str, float],
    ) -> None:
        """Teams in `believed` go by that accuracy, and the others by their scores."""
        self.members, self.rows, self.believed = members, rows, believed
        self._settings, self.baseline = settings, baseline
        self.max_cost = math.inf if settings.max_cost is None else settings.max_cost

    def point(self, member: Evaluated[Candidate]) -> Point:
        believed = self.believed.get(member.id)
        accuracy = float(member.contributions(self.rows).mean()) if believed is None else believed
        cost = float(member.costs(self._settings.cost)[: self.rows].mean())
        return Point(accuracy, cost, member.team.complexity)

    @cached_property
    def points(self) -> dict[str, Point]:
        return {member.id: self.point(member) for member in self.members}

    @cached_property
    def front(self) -> list[Evaluated[Kind]]:
        """Most accurate first. No team is kept off it by one that may not be selected."""
        front = {
            member.id: member for teams in (self.members, self.eligible) for member in self._front(teams)
        }
        return sorted(front.values(), key=lambda member: -self.points[member.id].accuracy)

    @cached_property
    def eligible(self) -> list[Evaluated[Kind]]:
        """Those within `max_cost` that hold the task's floors, or else those that come nearest."""
        misses = [
            (max(0.0, self.points[m.id].cost - self.max_cost), m.shortfall(self.rows)) for m in self.members
        ]
        least = min(misses)
        return [member for member, miss in zip(self.members, misses, strict=True) if miss == least]

    @cached_property
    def selected(self) -> Evaluated[Kind]:
        front = [member for member in self.front if member in self.eligible]
        points, tolerance = [self.points[member.id] for member in front], self._settings.tolerance
        if self._settings.protocol == "paper":
            return front[operating_point(points, tolerance)]
        return front[
            supported_point(points, [member.contributions(self.rows) for member in front], tolerance)
        ]

    @property
    def knee(self) -> Evaluated[Kind]:
        """Of the front, without teams so poor that anything would look like a bargain beside them."""
        near = [
            member for member in self.front if self.points[member.id].accuracy >= self.best_accuracy * 0.6
        ]
        return (near or self.front)[knee([self.points[member.id] for member in near or self.front])]

    @property
    def best_accuracy(self) -> float:
        return self.points[self.front[0].id].accuracy

    @cached_property
    def feasible(self) -> list[Evaluated[Kind]]:
        """The eligible members at or above the accuracy floor, most accurate first."""
        floor = accuracy_floor([self.points[member.id] for member in self.eligible], self._settings.tolerance)
        above = [member for member in self.eligible if self.points[member.id].accuracy >= floor]
        return sorted(
            above, key=lambda member: (-self.points[member.id].accuracy, self.points[member.id].cost)
        )

    def finalists(self, count: int) -> list[Evaluated[Kind]]:
        """The selected team, then those that luck may have kept from being it."""
        return [self.selected, *(member for member in self.feasible if member is not self.selected)][:count]

    def contenders(self, finalists: int) -> list[Evaluated[Kind]]:
        """The teams worth more rows: the finalists, then the front without its near copies."""
        distinct = [
            self.front[at] for at in without_near_copies([self.points[m.id] for m in self.front], NEAR)
        ]
        return list({member.id: member for member in (*self.finalists(finalists), *distinct[::-1])}.values())

    @property
    def bounds(self) -> Bounds:
        """Fixed by the baseline, so that hypervolumes compare between generations."""
        return Bounds.around(float(self.baseline.costs(self._settings.cost).mean()))

    @cached_property
    def hypervolume(self) -> float:
        return hypervolume([self.points[member.id] for member in self.front], self.bounds)

    def _front(self, teams: list[Evaluated[Kind]]) -> list[Evaluated[Kind]]:
        return [teams[place] for place in non_dominated([self.points[team.id] for team in teams])]
