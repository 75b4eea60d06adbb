"""How far along a search is, and when it ends."""

from evo_mas.budget.planner import PLATEAU
from evo_mas.search.archive import Archive
from evo_mas.search.coevolve.session import Session
from genomes.genome import Genome

REAL_GAIN = 0.005  # in best accuracy and hypervolume together; less does not end a plateau
FLAWLESS_PLATEAU = 10  # once a team is right on every dev row, only cost is left to gain
PRICED_OUT = 8  # children in a row that the budget could not see through
SPENT = "Too little of the budget is left for another round of proposals."


class Pace:
    def __init__(self, session: Session) -> None:
        self._session, self._plan, self._journal = session, session.plan, session.journal
        self.begun = self._fruitful = self._journal.proposals  # jobs: so far, and at the last real gain
        self.priced_out = 0
        self._flawless = False
        self._records: dict[int, float] = {}  # by the rows that teams were compared on

    @property
    def done(self) -> float:
        """The share of the search behind us, by whichever end is nearest."""
        if self._plan.generations is None:
            planned = (self.begun - self._journal.stage.first_proposal) / (2 * PLATEAU)
        else:
            planned = self._journal.generation / (self._plan.generations + 1)
        return max(planned, self._session.planner.share_used or 0.0)

    def observe(self, archive: Archive[Genome]) -> None:
        self._flawless = any(member.is_flawless(len(self._session.dev)) for member in archive.members)
        level = archive.best_accuracy + archive.hypervolume
        if level > self._records.setdefault(archive.rows, level) + REAL_GAIN:
            self._records[archive.rows], self._fruitful = level, self.begun

    def room(self, brood: int) -> tuple[int, str]:
        """How many children may be under way, and why the search ends if none is."""
        plan = self._plan
        room = max(plan.width, brood) if self._session.settings.protocol == "efficient" else brood
        if self.priced_out >= PRICED_OUT:
            return 0, SPENT
        if plan.generations is None:
            patience = FLAWLESS_PLATEAU if self._flawless else PLATEAU
            room *= self.begun - self._fruitful < patience
            return room, f"Nothing was gained in the last {patience} proposals."
        later = plan.generations - self._journal.generation
        room = min(room, brood + later * plan.brood) if later >= 0 else 0
        return room, "The search ran its generations."
