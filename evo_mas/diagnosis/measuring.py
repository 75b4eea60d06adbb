"""Scores a lineup on as many dev rows as the purse allows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from evo_mas.diagnosis.lineup import Lineup
from evo_mas.diagnosis.purse import PURPOSE, Purse
from evo_mas.diagnosis.sizing import WIDE_SHARE
from evo_mas.errors import InputError
from evo_mas.evaluation.evaluator import Evaluator
from evo_mas.evaluation.paired import PairedRows
from evo_mas.tasks.rows import Row

FIRST_BATCH = 3
FINALISTS = 3
EVERY_TEAM_ROWS = 100  # past this, only the best candidates go on


@dataclass(frozen=True)
class Measurements:
    field: PairedRows  # every team
    finalists: PairedRows  # the baseline and the best candidates, on those rows and more
    grid: PairedRows


async def measure(
    lineup: Lineup, rows: Sequence[Row], evaluator: Evaluator, purse: Purse, tell: Callable[[str], None]
) -> Measurements:
    async def extend(scored: PairedRows, limit: int, share: float, name: str) -> None:
        """Add batches until `share` of the purse is used. Each is sized by what the one before it cost."""
        size = FIRST_BATCH
        while size > 0 and scored.tried < min(limit, len(rows)) and not scored.cut_short:
            batch, before = rows[scored.tried : min(limit, scored.tried + size)], purse.used
            await scored.add(evaluator, batch)
            tell(f"{name}: {scored.tried} rows")
            a_row = np.maximum((purse.used - before) / len(batch), 1e-12)
            size = int(min(3 * scored.tried, np.min((share - purse.used) / a_row)))

    field = PairedRows(lineup.teams, sample="", purpose=PURPOSE)
    used = float(purse.used.max())
    await extend(field, EVERY_TEAM_ROWS, used + WIDE_SHARE * (1 - used), "all candidates")
    if not field.rows:
        if field.cut_short:
            raise InputError(
                "the budget ran out before one row was scored; raise [budget] or [diagnose.budget]"
            )
        raise InputError("the service rejected every dev row; check the model's settings and the data")
    ranked = sorted((trial.team for trial in lineup.trials), key=lambda team: -fmean(field.scores(team)))
    finalists = field.narrowed([lineup.baseline, *ranked[:FINALISTS]])
    await extend(finalists, len(rows), 1.0, "the best candidates")
    grid = field.narrowed([team for row in lineup.grid for team in row])
    if grid.teams and not finalists.cut_short and finalists.tried == len(rows):
        await extend(grid, EVERY_TEAM_ROWS, 1.0, "the grid")
    return Measurements(field, finalists, grid)
