"""Shares the study's budget out before anything runs, so that no cell's result depends on another's speed."""

import math
from collections.abc import Sequence
from dataclasses import replace

from evo_mas.budget.estimates import REASONED_REPLY, team_usage
from evo_mas.budget.limits import UNITS, budget_of, share_of
from evo_mas.config.task_file import Config
from evo_mas.errors import InputError
from evo_mas.files import located
from evo_mas.runs.estimate import check_budget
from evo_mas.studies.cells import Cell
from evo_mas.studies.settings import StudySettings
from evo_mas.usage import Usage

HEADROOM = 2  # on the estimate for a fixed team, whose replies may be longer than guessed
LEAST_FOR_TEAMS = 0.1  # of the total, so that raising it always helps them
SCORING_SHARE = 0.2  # of a search's cell, kept for scoring its team; a transfer gets as much


def allot(cells: Sequence[Cell], study: StudySettings) -> list[Cell]:
    total = study.budget
    if not total.limited and any(model.paid for cell in cells for model in cell.setup.config.models.values()):
        raise InputError("a paid endpoint needs a [budget] in the study file: give tokens, calls or usd")
    needs = [_need(cell, study) for cell in cells]
    weights = [0.0 if cell.entry else 1.0 if cell.searches else SCORING_SHARE for cell in cells]
    shares = {
        unit: _shares(unit, getattr(total, unit), [getattr(need, unit) for need in needs], weights)
        for unit in UNITS
        if getattr(total, unit)
    }
    allotted = [
        replace(cell, budget=budget_of({unit: amounts[place] for unit, amounts in shares.items()}))
        for place, cell in enumerate(cells)
    ]
    for cell in allotted:
        if cell.searches and cell.seed == cells[0].seed:
            with located(f"the study's [budget] is too small for {cell.name}. In its share"):
                check_budget(replace(cell.setup, config=cell_config(cell)))
    return allotted


def cell_config(cell: Cell) -> Config:
    """The task as the cell's search sees it."""
    config = cell.setup.config
    search = config.search.model_copy(update={"seed": cell.seed})
    return config.model_copy(update={"search": search, "budget": share_of(cell.budget, 1 - SCORING_SHARE)})


def scoring_estimate(cell: Cell, study: StudySettings) -> Usage:
    """For every audit row. A team yet to be found is taken to be like the one that it starts from."""
    team = cell.entry.team if cell.entry else cell.setup.starts[-1]
    return team_usage(team, cell.setup.config, cell.setup.task, study.reply_tokens or REASONED_REPLY) * len(
        cell.setup.task.audit
    )


def _need(cell: Cell, study: StudySettings) -> Usage:
    if not cell.entry:
        return Usage()
    model, usual = cell.setup.config.model[0], scoring_estimate(cell, study)
    # The cap reserves a whole reply for each call, so the last one needs that much room.
    cap = model.output_cap
    return usual + Usage(0, cap, model.usd(0, cap))


def _shares(unit: str, total: float, needs: list[float], weights: list[float]) -> list[float]:
    need, weight = sum(needs), sum(weights)
    wanted = need * (1 if unit == "calls" else HEADROOM)
    for_teams = max(wanted, total * LEAST_FOR_TEAMS) if weight and need else 0.0 if weight else total
    if need > total or (weight and for_teams >= total):
        amount = wanted if weight else need
        shown = f"{amount:.3g}" if unit == "usd" else f"{math.ceil(amount):,}"
        raise InputError(f"budget.{unit} = {total:,} is too small: the fixed teams alone need {shown}")
    return [
        (total - for_teams) * own / weight if own else for_teams * cost / need if need else 0.0
        for cost, own in zip(needs, weights, strict=True)
    ]
