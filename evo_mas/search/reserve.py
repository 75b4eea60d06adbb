"""What the end of a stage needs of the budget: completing, rescoring and auditing its leaders."""

from collections.abc import Sequence

from evo_mas.budget.limits import times
from evo_mas.budget.planner import RESCORED, Planner, audit_rows
from evo_mas.evaluation.dev import DevScorer
from evo_mas.evaluation.evaluated import Evaluated, Kind
from evo_mas.search.archive import Archive
from evo_mas.search.context import SearchContext
from evo_mas.usage import Usage
from genomes.genome import Candidate

RESCORING_SHARE = 0.1


class Reserve:
    def __init__(
        self,
        context: SearchContext,
        planner: Planner,
        scorer: DevScorer,
        references: Sequence[Evaluated[Candidate]] = (),
    ) -> None:
        self.rescores = context.noisy and context.settings.protocol != "paper"
        self._planner, self._baseline = planner, scorer.baseline
        self._compared = sum((team.row_cost for team in references), scorer.baseline.row_cost)
        self._dev_rows, self._audit_rows = len(scorer.rows), len(context.task.audit)

    def audit_cost(self, selected: Usage) -> Usage:
        """`selected` is what that team uses on a row."""
        row_cost = self._compared + selected
        room = self._planner.total - self._planner.spent_before
        return row_cost * audit_rows(room, row_cost, self._audit_rows)

    def finishable(self, teams: Sequence[Evaluated[Kind]]) -> list[Evaluated[Kind]]:
        """Those of the ranked teams that the budget takes through dev, with the first one's audit."""
        left = self._planner.unspent - self._planner.kept_back
        kept: list[Evaluated[Kind]] = []
        for team in teams:
            missing = self._dev_rows - team.rows
            cost = team.row_cost * missing + (Usage() if kept else self.audit_cost(team.row_cost))
            if not missing or times(left, cost) >= 1:
                kept.append(team)
                left -= cost
        return kept

    def provide_for(self, archive: Archive[Candidate]) -> None:
        rows = self._dev_rows
        contenders = self.finishable(archive.contenders(RESCORED)) or [self._baseline]
        completing = sum((team.row_cost * (rows - team.rows) for team in contenders), Usage())
        rivals = archive.finalists(RESCORED)
        rescoring = sum((team.row_cost * rows for team in rivals if len(rivals) > 1), Usage())
        if times(self._planner.total * RESCORING_SHARE, rescoring) < 1:  # it gets what happens to be left
            rescoring = Usage()
        auditing = self.audit_cost(contenders[0].row_cost)
        self._planner.reserve(completing + auditing + rescoring * self.rescores, held=auditing)
