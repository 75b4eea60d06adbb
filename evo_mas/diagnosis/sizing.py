"""How many candidates and how large a grid a budget pays for, settled before the first call."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from evo_mas.budget.planner import SLACK, allowance, times
from evo_mas.config.models import BudgetSettings
from evo_mas.diagnosis.lineup import Lineup, Shape, stock_lineup
from evo_mas.diagnosis.purse import share_of
from evo_mas.errors import InputError
from evo_mas.runs.estimate import REASONED_REPLY, SHORT_REPLY, team_usage
from evo_mas.search.context import Setup
from evo_mas.usage import Usage

SHARES = (0.25, 0.5, 1.0)  # of [budget]; a larger one only if the smaller cannot buy an answer
WIDE_SHARE = 0.6  # goes to rows that every team meets; the rest takes the best candidates further
USEFUL_ROWS = 24
FEWEST_ROWS = 8
SMALLEST = Shape(candidates=3, grid=2)
HANDOVER = 40  # tokens; what the first agent of a pair writes where answers are one word
# How fast a model is cannot be known beforehand. Only the shape rests on this; rows follow the clock.
CALLS_A_MINUTE = {"local": 200, "remote": 1000}


@dataclass(frozen=True)
class Size:
    budget: BudgetSettings
    total: Usage  # the budget less slack
    shape: Shape


def choose_size(setup: Setup) -> Size:
    config, own = setup.config, setup.config.diagnose.budget
    budgets = [own] if own else [share_of(config.budget, share) for share in SHARES]
    if not budgets[0].limited and any(model.paid for model in config.models.values()):
        raise InputError("a paid endpoint needs a [budget]: give tokens, calls, usd or minutes")
    wanted = Shape(config.diagnose.candidates, config.diagnose.grid)
    costs = {shape: _row_cost(stock_lineup(setup, shape), setup) for shape in _shapes(wanted)}
    unit = team_usage(setup.starts[0], setup, SHORT_REPLY)
    speed = CALLS_A_MINUTE["local" if config.model[0].local else "remote"]
    for budget in budgets:
        total = allowance(budget.model_dump(), config.model[0], unit)
        in_time = Usage(min(total.calls, speed * (budget.minutes or math.inf)), total.tokens, total.usd)
        needed = min(USEFUL_ROWS, len(setup.task.dev), config.diagnose.rows)
        for shape, cost in costs.items():
            if times(in_time, cost) * WIDE_SHARE >= needed:
                return Size(budget, total, shape)
    least = costs[SMALLEST] * (FEWEST_ROWS / WIDE_SHARE)
    if times(total, least) < 1:
        least *= 1 / (1 - SLACK) + 0.01  # a budget of the size that is named has to pass
        raise InputError(
            f"the budget is too small for a diagnosis: the smallest takes about {least.calls:,.0f} calls and "
            f"{least.tokens:,.0f} tokens, plus room for one reply of max_tokens. "
            "Raise [budget] or [diagnose.budget]."
        )
    return Size(budget, total, SMALLEST)


def _shapes(shape: Shape) -> Iterator[Shape]:
    """From the largest down. The grid goes first, since its cost grows as a square."""
    yield shape
    while shape != SMALLEST:
        if shape.grid > max(SMALLEST.grid, shape.candidates // 4):
            shape = Shape(shape.candidates, shape.grid - 1)
        else:
            shape = Shape(max(SMALLEST.candidates, shape.candidates - 2), shape.grid)
        yield shape


def _row_cost(lineup: Lineup, setup: Setup) -> Usage:
    reply = SHORT_REPLY if setup.task.interface.extractor == "label" else REASONED_REPLY
    cells = {team.id: team for row in lineup.grid for team in row}
    alone = sum((team_usage(team, setup, reply) for team in lineup.teams if team.id not in cells), Usage())
    paired = sum((team_usage(team, setup, max(reply, HANDOVER)) for team in cells.values()), Usage())
    # A row of the grid shares its first agent's call.
    shared = (1 + 1 / len(lineup.grid)) / 2 if cells else 0.0
    return alone + paired * shared
