"""The teams that a stage's final choice is made among."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from evo_mas.budget.planner import RESCORED
from evo_mas.config.search import SearchSettings
from evo_mas.evaluation.dev import DevScorer
from evo_mas.evaluation.evaluated import Evaluated, Kind
from evo_mas.search.archive import Archive
from evo_mas.search.journal import Journal
from evo_mas.search.reserve import Reserve
from genomes.genome import Candidate


class Leaderboard:
    def __init__(
        self, settings: SearchSettings, scorer: DevScorer, reserve: Reserve, journal: Journal
    ) -> None:
        self.teams: dict[str, Evaluated[Candidate]] = {}  # a search may put incomplete teams here too
        self.believed: Mapping[str, float] = {}  # their accuracy with the luck taken out, where known
        self._settings, self._scorer, self._reserve, self._journal = settings, scorer, reserve, journal
        self.record(scorer.baseline)
        reserve.provide_for(self.complete)

    def archive(
        self,
        members: Iterable[Evaluated[Kind]],
        rows: int | None = None,
        believed: Mapping[str, float] | None = None,
    ) -> Archive[Kind]:
        """Any teams, compared on the first `rows` dev rows, or on all."""
        rows = rows or len(self._scorer.rows)
        return Archive(list(members), rows, self._settings, self._scorer.baseline, believed or {})

    @property
    def complete(self) -> Archive[Candidate]:
        return self.archive(filter(self._scorer.is_complete, self.teams.values()))

    def leaders(self) -> list[Evaluated[Candidate]]:
        """The teams worth completing: the finalists, then the rest of the front."""
        teams = self.teams.values()
        archive = self.archive(teams, min(team.rows for team in teams), self.believed)
        return list({t.id: t for t in (*archive.contenders(RESCORED), *self.complete.front)}.values())

    def record(self, team: Evaluated[Candidate]) -> None:
        """Writes it to the journal. A complete team joins the board."""
        self._journal.team(team, len(self._scorer.rows))
        if self._scorer.is_complete(team):
            self.teams[team.id] = team

    def close_generation(
        self,
        archive: Archive[Candidate] | None = None,
        population: Sequence[Evaluated[Candidate]] = (),
        **fields: Any,
    ) -> None:
        """By default on the complete teams. `fields`: phase, control, injection."""
        complete = self.complete
        archive = archive or complete
        measured = self.archive(archive.members, archive.rows)
        self._reserve.provide_for(archive)
        self._journal.front(complete.front, complete.selected)
        self._journal.close_generation(
            archive.front,
            population or archive.front,
            selected=archive.selected.id,
            hypervolume=measured.hypervolume,
            best_accuracy=measured.best_accuracy,
            **fields,
        )
