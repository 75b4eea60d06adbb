"""Arithmetic on a budget's limits."""

import math
from collections.abc import Mapping

from evo_mas.config.models import BudgetSettings, ModelSettings
from evo_mas.errors import InputError
from evo_mas.usage import Usage

Limits = Mapping[str, float | None]  # a [budget] table

UNITS = ("calls", "tokens", "usd")
SLACK = 0.02  # planned to go unused, so that the hard cap rarely acts


def allowance(limits: Limits, model: ModelSettings, unit: Usage) -> Usage:
    """What to plan by. The cap reserves a whole reply for each call, so the last needs room."""
    calls, tokens, usd = (limits.get(name) or math.inf for name in UNITS)
    room = model.output_cap + 4 * unit.tokens
    price = max(model.prices.input, model.prices.output) / 1e6 if model.prices else 0.0
    return Usage(calls, tokens, usd) * (1 - SLACK) - Usage(0, room, room * price)


def times(available: Usage, unit: Usage) -> float:
    """How often `unit` fits into `available`."""
    pairs = ((available.calls, unit.calls), (available.tokens, unit.tokens), (available.usd, unit.usd))
    return max(0.0, min((have / each for have, each in pairs if each > 0), default=math.inf))


def budget_of(limits: Mapping[str, float]) -> BudgetSettings:
    """Counts are rounded down. Work on a free model gets no money, and needs no cap on it."""
    counts = {name: max(1, int(limits[name] + 1e-6)) for name in limits.keys() & {"calls", "tokens"}}
    return BudgetSettings.model_validate({name: limit or None for name, limit in limits.items()} | counts)


def share_of(budget: BudgetSettings, share: float) -> BudgetSettings:
    return budget_of({name: limit * share for name, limit in budget.model_dump(exclude_none=True).items()})


def on_top_of(budget: BudgetSettings, spent: Usage, seconds: float) -> BudgetSettings:
    """The hard cap guards a folder's whole spend, so a further budget starts from what is there already."""
    before = {name: getattr(spent, name) for name in UNITS} | {"minutes": seconds / 60}
    limits = budget.model_dump(exclude_none=True)
    return budget_of({name: max(1e-9, limit + before[name]) for name, limit in limits.items()})


def left_of(budget: BudgetSettings, spent: Usage, seconds: float) -> BudgetSettings:
    return on_top_of(budget, spent * -1, -seconds)


def tighter(first: BudgetSettings, second: BudgetSettings) -> BudgetSettings:
    one, other = first.model_dump(exclude_none=True), second.model_dump(exclude_none=True)
    return budget_of({name: min(limit, one.get(name, limit)) for name, limit in (one | other).items()})


def is_raised(old: Limits, new: Limits) -> bool:
    return any((new[name] or math.inf) > (limit or math.inf) for name, limit in old.items())


def require_budget(budget: BudgetSettings, *models: ModelSettings) -> None:
    if not budget.limited and any(model.paid for model in models):
        raise InputError("a paid endpoint needs a [budget]: give tokens, calls, usd or minutes")
