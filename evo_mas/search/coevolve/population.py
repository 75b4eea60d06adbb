"""The teams that a search has scored, and those of them that breed."""

from collections.abc import Iterable, Mapping
from typing import cast

from evo_mas.evaluation.evaluated import Evaluated
from evo_mas.search.archive import Archive
from evo_mas.search.leaderboard import Leaderboard
from genomes.genome import Genome
from landscape.points import Point
from operators.cascade import is_cascade
from operators.elites import EliteArchive
from operators.survival import survive

Member = Evaluated[Genome]
ELITES = 8
REMEMBERED = 100  # beyond so many teams, the oldest that neither breed nor lead are forgotten


class Population:
    def __init__(self, leaderboard: Leaderboard, dev_rows: int) -> None:
        self.baseline = cast(Member, leaderboard.complete.baseline)
        self.members = {self.baseline.id: self.baseline}
        self.known = {self.baseline.id}  # forgotten teams too
        self.parents = [self.baseline]  # best first
        self.archive: Archive[Genome] = leaderboard.archive(self.parents)
        self._leaderboard, self._dev_rows = leaderboard, dev_rows
        self._elites = EliteArchive()
        self._newcomers: list[str] = []

    def add(self, member: Member) -> None:
        """A new team, or a known one with more rows."""
        self.members[member.id] = member
        self.known.add(member.id)
        self._newcomers.append(member.id)
        self._leaderboard.record(member)

    def rank(self, believed: Mapping[str, float]) -> None:
        """Teams in `believed` go by that accuracy, and the others by their scores."""
        self.archive = self._leaderboard.archive(self.members.values(), None, believed)

    def among(self, members: Iterable[Member]) -> Archive[Genome]:
        return self._leaderboard.archive(members, None, self.archive.believed)

    def select(self, generation: int, tolerance: float, deficit: float) -> None:
        """NSGA-II with niching, among the parents, the teams just scored and any elites due to return."""
        complete = self._leaderboard.archive(m for m in self.members.values() if m.rows == self._dev_rows)
        self._elites.update([member.team for member in complete.members], list(complete.points.values()))
        returning = self._elites.reinject(generation, [parent.team for parent in self.parents])
        names = [member.id for member in (*self.parents, self.archive.front[0])]
        names += [*(team.id for team in returning), *self._newcomers]
        # A cascade is better made anew from improved parts, whose stored replies then score it.
        rivals = [self.members[name] for name in names if not is_cascade(self.members[name].team)] or [
            self.baseline
        ]
        self._newcomers = []
        self.parents = [
            rivals[place] for place in survive(*self.measured(rivals), ELITES, tolerance, deficit)
        ]
        needed = {member.id for member in (self.baseline, *self.parents, *self.archive.front)}
        needed |= {team.id for team in self._elites.genomes}
        spare = [name for name in self.members if name not in needed]
        for name in spare[: max(0, len(self.members) - REMEMBERED)]:
            del self.members[name]

    def measured(self, members: Iterable[Member]) -> tuple[list[Genome], list[Point]]:
        members = list(members)
        return [member.team for member in members], [self.archive.points[member.id] for member in members]
