"""Holds a stage's plan against what has been billed and against the clock."""

from evo_mas.budget.limits import SLACK, times
from evo_mas.budget.planner import Planner
from evo_mas.database import Database
from evo_mas.models.call_store import CallStore
from evo_mas.store.records import Outlook, Speed, StageRecord
from evo_mas.usage import Usage

DIAGNOSIS = "diagnose"  # the purpose that its calls are booked under

_NEW_REPLIES = """
SELECT max(rowid), count(*), total((prompt_tokens + completion_tokens) * billed), total(usd * billed)
FROM (SELECT rowid, *, failure IS NOT 'overflow' AS billed FROM calls WHERE rowid > ?)
"""


class Billing:
    def __init__(self, database: Database, calls: CallStore) -> None:
        self._database, self._calls = database, calls
        self._replies, self._last = Usage(), 0
        self._first_spent, self._first_unplanned = self.spent, self.unplanned()

    @property
    def spent(self) -> Usage:
        return self._calls.spent()

    def unplanned(self) -> Usage:
        """What the folder was billed beside a search's replies: lost and repeated calls, and diagnoses."""
        self._calls.commit()
        ((last, *usage),) = self._database.read(_NEW_REPLIES, (self._last,))
        self._replies, self._last = self._replies + Usage(*usage), last or self._last
        return self.spent - self._replies + self._calls.spend_by_purpose().get(DIAGNOSIS, Usage())

    def lost_in_search(self, outlook: Outlook) -> Usage:
        """What the search last wrote off, in a folder that has lost calls to faults or kills."""
        return outlook.lost if self._calls.unanswered.ever_lost else Usage()

    def paid_work(self, stage: StageRecord) -> Usage:
        """Work so far, in which replies from before the stage are not counted again."""
        work = self.spent - (self.unplanned() - stage.unplanned_before)
        return Usage(work.calls, work.tokens, round(work.usd, 9))

    def start_clock(self, latency: float, slots: int) -> Speed:
        """Until calls have been timed, half of the slots are taken to be busy."""
        done = self.spent.calls - self.unplanned().calls
        return Speed(calls=done - slots, seconds=self._calls.ledger.seconds - 2 * latency)

    def outlook(self, stage: StageRecord, planner: Planner) -> Outlook:
        if not any(planner.limits.values()) and not planner.minutes:
            return Outlook()
        unplanned, outlook = self.unplanned(), Outlook()
        lost = unplanned - stage.unplanned_before
        # Small losses fit into the slack, so that they leave every decision as it is.
        if times(planner.allowance * (SLACK / 2), lost) < 1:
            outlook.lost = lost + planner.reserved * self._loss_rate(unplanned)
        if planner.minutes and stage.speed:
            now, done = self._calls.ledger.seconds, self.spent.calls - unplanned.calls
            speed = (done - stage.speed.calls) / max(1e-3, now - stage.speed.seconds)
            outlook.calls = planner.work.calls + speed * max(0.0, planner.minutes * 60 - now)
        return outlook

    def _loss_rate(self, unplanned: Usage) -> float:
        """Tokens lost for each one served, since this process began: what a kill lost is not lost again."""
        lost = (unplanned - self._first_unplanned).tokens
        served = (self.spent - self._first_spent).tokens - lost
        return min(1.0, max(0.0, lost) / max(1.0, served))
