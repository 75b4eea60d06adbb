"""How many candidates and how large a grid a budget pays for, settled before the first call."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from evo_mas.budget.estimates import SHORT_REPLY, team_usage, usual_reply
from evo_mas.budget.limits import SLACK, allowance, require_budget, share_of, tighter, times
from evo_mas.config.models import BudgetSettings
from evo_mas.diagnosis.design import DiagnosisDesign, Shape, stock_design
from evo_mas.diagnosis.learning import LEARNING_SHARE
from evo_mas.errors import InputError
from evo_mas.search.context import SearchContext
from evo_mas.usage import Usage
from genomes.genome import Genome

SHARES = (0.15, 0.3, 0.5)  # of [budget]; a larger one only if the smaller cannot buy an answer
WIDE_SHARE = 0.5  # goes to rows that every team meets; the rest takes the best candidates further
USEFUL_ROWS = 16
FEWEST_ROWS = 8
SMALLEST = Shape(candidates=3, grid=2)
HANDOVER = 40  # tokens; what the first agent of a pair writes where answers are one word
# How fast a model is cannot be known beforehand. Only the shape rests on this; rows follow the clock.
CALLS_A_MINUTE = {"local": 200, "remote": 1000}


@dataclass(frozen=True)
class DiagnosisSize:
    budget: BudgetSettings
    unit: Usage  # what the baseline is expected to use on a row
    shape: Shape


def choose_size(context: SearchContext, left: BudgetSettings) -> DiagnosisSize:
    """`left` is what the folder has not yet spent of [budget]."""
    config, own = context.config, context.config.diagnose.budget
    budgets = [own] if own else [tighter(share_of(config.budget, share), left) for share in SHARES]
    require_budget(budgets[0], *config.models.values())
    wanted = Shape(config.diagnose.candidates, config.diagnose.grid)
    costs = {shape: _row_cost(stock_design(context, shape), context) for shape in _shapes(wanted)}
    unit = team_usage(context.starts[0], context.config, context.task, SHORT_REPLY)
    speed = CALLS_A_MINUTE["local" if config.model[0].local else "remote"]
    measured = 1 - LEARNING_SHARE if isinstance(context.starts[0], Genome) else 1
    for budget in budgets:
        total = allowance(budget.model_dump(), config.model[0], unit)
        in_time = Usage(min(total.calls, speed * (budget.minutes or math.inf)), total.tokens, total.usd)
        needed = min(USEFUL_ROWS, len(context.task.dev), config.diagnose.rows)
        for shape, cost in costs.items():
            if times(in_time, cost) * WIDE_SHARE * measured >= needed:
                return DiagnosisSize(budget, unit, shape)
    least = costs[SMALLEST] * (FEWEST_ROWS / WIDE_SHARE)
    if times(total, least) < 1 and not own:
        budget = tighter(config.budget, left)
        total = allowance(budget.model_dump(), config.model[0], unit)
    if times(total, least) < 1:
        least *= 1 / (1 - SLACK) + 0.01  # a budget of the size that is named has to pass
        raise InputError(
            "the budget is too small for a diagnosis, or has too little left: the smallest takes about "
            f"{least.calls:,.0f} calls and {least.tokens:,.0f} tokens, plus room for one reply. "
            "Raise [budget] or [diagnose.budget]."
        )
    return DiagnosisSize(budget, unit, SMALLEST)


def _shapes(shape: Shape) -> Iterator[Shape]:
    """From the largest down. The grid goes first, since its cost grows as a square."""
    yield shape
    while shape != SMALLEST:
        if shape.grid > max(SMALLEST.grid, shape.candidates // 4):
            shape = Shape(shape.candidates, shape.grid - 1)
        else:
            shape = Shape(max(SMALLEST.candidates, shape.candidates - 2), shape.grid)
        yield shape


def _row_cost(design: DiagnosisDesign, context: SearchContext) -> Usage:
    reply = usual_reply(context.task)
    cells = {team.id: team for row in design.grid for team in row}
    alone = sum(
        (
            team_usage(team, context.config, context.task, reply)
            for team in design.teams
            if team.id not in cells
        ),
        Usage(),
    )
    paired = sum(
        (team_usage(team, context.config, context.task, max(reply, HANDOVER)) for team in cells.values()),
        Usage(),
    )
    # A row of the grid shares its first agent's call.
    shared = (1 + 1 / len(design.grid)) / 2 if cells else 0.0
    return alone + paired * shared
