"""How far along a search is, and when it ends."""

from evo_mas.budget.planner import PLATEAU, Planner
from evo_mas.search.archive import Archive
from evo_mas.search.journal import Journal
from genomes.genome import Genome

REAL_GAIN = 0.005  # in best accuracy and hypervolume together; less does not end a plateau
FLAWLESS_PLATEAU = 10  # once a team is right on every dev row, only cost is left to gain
NEARLY_SPENT = 0.9
IDLE = 3


class Termination:
    def __init__(self, planner: Planner, journal: Journal) -> None:
        self._planner, self._journal, self._generations = planner, journal, journal.plan.generations
        self._fruitful = journal.proposals  # at the last real gain
        self._level, self._flawless, self._unbeatable = 0.0, False, False
        self._work, self._idle = planner.work, 0  # generations in a row that made no new call

    @property
    def done(self) -> float:
        """The share of the search behind us, by whichever end is nearest."""
        journal = self._journal
        if self._generations is None:
            planned = (journal.proposals - journal.stage.first_proposal) / (2 * PLATEAU)
        else:
            planned = journal.generation / (self._generations + 1)
        return min(1.0, max(planned, self._planner.share_used or 0.0))

    def observe(self, archive: Archive[Genome]) -> None:
        flawless = [member for member in archive.members if member.is_flawless(archive.rows)]
        self._flawless = bool(flawless)
        self._unbeatable = any(not member.team.callers for member in flawless)
        self._idle = self._idle + 1 if self._planner.work == self._work else 0
        self._work = self._planner.work
        level = archive.best_accuracy + archive.hypervolume
        if level > self._level + REAL_GAIN:
            self._fruitful = self._journal.proposals
        if abs(level - self._level) > REAL_GAIN:  # it falls when a leader turns out to have been lucky
            self._level = level

    def reached(self) -> bool:
        run, patience = self._journal.run, FLAWLESS_PLATEAU if self._flawless else PLATEAU
        if self._unbeatable:
            run.reason = "A team that makes no call is right on every dev row."
            return True
        if self._idle >= IDLE:
            self.run_dry()
            return True
        if self._generations is not None:
            run.reason = "The search ran its generations."
            return self._journal.generation > self._generations
        run.reason = f"Nothing was gained in the last {patience} proposals."
        return self._journal.proposals - self._fruitful >= patience

    def run_dry(self) -> None:
        """For a strategy that has no further trial."""
        spent = self._planner.cut_short or (self._planner.share_used or 0.0) > NEARLY_SPENT
        self._journal.run.reason = (
            "Too little of the budget is left for another round of proposals."
            if spent
            else "Nothing that promises a gain is left to try within the budget."
        )
