"""Scores a design on as many dev rows as the budget allows."""

from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass
from statistics import fmean

import numpy as np

from evo_mas.budget.billing import DIAGNOSIS
from evo_mas.budget.planner import Planner
from evo_mas.diagnosis.design import DiagnosisDesign
from evo_mas.diagnosis.sizing import WIDE_SHARE
from evo_mas.errors import InputError
from evo_mas.evaluation.dev import ALL_REJECTED
from evo_mas.evaluation.evaluator import Evaluator
from evo_mas.evaluation.paired import PairedRows
from evo_mas.tasks.rows import Row
from landscape.bounded_mean import Floats

TIME_SLACK = 0.1
FIRST_BATCH = 3
FINALISTS = 3
EVERY_TEAM_ROWS = 100  # past this, only the best candidates go on


@dataclass(frozen=True)
class Measurements:
    field: PairedRows  # every team
    finalists: PairedRows  # the baseline and the best candidates, on those rows and more
    grid: PairedRows


async def measure(
    design: DiagnosisDesign,
    rows: Sequence[Row],
    evaluator: Evaluator,
    planner: Planner,
    tell: Callable[[str], None],
) -> Measurements:
    def shares_used() -> Floats:
        """Of each limit: calls, tokens, money and time."""
        seconds = (planner.share_of_time or 0.0) / (1 - TIME_SLACK)
        return np.append(np.divide(astuple(planner.work), astuple(planner.total)), seconds)

    async def extend(scored: PairedRows, limit: int, share: float, name: str) -> None:
        """Add batches until `share` of the budget is used. Each is sized by what the one before it cost."""
        size = 1 if evaluator.task.interface.tools else FIRST_BATCH  # a tool loop's cost is hard to guess
        while size > 0 and len(scored.asked) < min(limit, len(rows)) and not scored.cut_short:
            batch, before = rows[len(scored.asked) : min(limit, len(scored.asked) + size)], shares_used()
            await scored.add(batch, assured=len(batch))
            tell(f"{name}: {len(scored.asked)} rows")
            a_row = np.maximum((shares_used() - before) / len(batch), 1e-12)
            size = int(min(3 * len(scored.asked), np.min((share - shares_used()) / a_row)))

    field = PairedRows.of(evaluator, design.teams, sample="", purpose=DIAGNOSIS)
    used = float(shares_used().max())
    await extend(field, EVERY_TEAM_ROWS, used + WIDE_SHARE * (1 - used), "all candidates")
    if not field.rows:
        if field.cut_short:
            raise InputError(
                "the budget ran out before one row was scored; raise [budget] or [diagnose.budget]"
            )
        raise InputError(ALL_REJECTED)
    # Lessons each mend a few rows, so that a short screening would often miss them.
    by_promise = sorted(
        design.variants, key=lambda one: (one.change != "lessons", -fmean(field.scores(one.team)))
    )
    ranked = [variant.team for variant in by_promise]
    finalists = field.narrowed([design.baseline, *ranked[:FINALISTS]])
    await extend(finalists, len(rows), 1.0, "the best candidates")
    grid = field.narrowed([team for row in design.grid for team in row])
    if grid.scorers and not finalists.cut_short and len(finalists.asked) == len(rows):
        await extend(grid, EVERY_TEAM_ROWS, 1.0, "the grid")
    return Measurements(field, finalists, grid)
