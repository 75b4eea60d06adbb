"""Shares the work that is left among the iterations to come. The unit is one run of the team on one row."""

import math

from evo_mas.budget.planner import Planner
from evo_mas.config.models import ModelSettings
from evo_mas.search.cepo.gate import Incumbent
from evo_mas.usage import Usage

FEWEST_RUNS = 20  # what an optimizer needs at its smallest size, beside the gate
FEWEST_ASKS = 2
GROWTH = 0.85  # rewrites tend to cost more than their parent, so optimizers plan with less than their share
FIRST_ASK_TOKENS = 1000  # until a call has been measured


class Shares:
    def __init__(self, planner: Planner, dev_rows: int, optimizer: ModelSettings) -> None:
        self._planner, self._dev_rows, self._optimizer = planner, dev_rows, optimizer
        self._asking = Usage()

    def learn(self, asking: Usage) -> None:
        self._asking += asking

    def visits(self, incumbent: Incumbent, kept: int = 0) -> float:
        """How many of the smallest useful iterations can be paid for, with `kept` runs set aside."""
        least = self._dev_rows + FEWEST_RUNS + FEWEST_ASKS * self.ask_cost(incumbent)
        visits = self.share(incumbent, 1, kept) / least
        return visits if math.isinf(visits) else math.floor(visits)

    def share(self, incumbent: Incumbent, visits: int, kept: int) -> float:
        return max(0.0, self._planner.affords(incumbent.evaluated.row_cost) - kept) / visits

    def for_optimizer(self, share: float) -> float:
        """An iteration's share, less one winner's way through the gate."""
        return max(0.0, share * GROWTH - self._dev_rows)

    def ask_cost(self, incumbent: Incumbent) -> float:
        runs, asks = self._planner.affords(incumbent.evaluated.row_cost), self._planner.affords(self._ask())
        return runs / asks if asks and math.isfinite(runs) else 0.0

    def _ask(self) -> Usage:
        if self._asking.calls:
            return self._asking * (1 / self._asking.calls)
        prices = self._optimizer.prices
        price = (prices.input + prices.output) / 2e6 if prices else 0.0
        return Usage(1, FIRST_ASK_TOKENS, FIRST_ASK_TOKENS * price)
