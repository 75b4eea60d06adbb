"""What trials cost, as shares of the stage's whole budget, by whichever limit is nearest."""

import math
from dataclasses import astuple, replace

from evo_mas.budget.planner import Planner
from evo_mas.config.task_file import Config
from evo_mas.search.coevolve.population import Population
from evo_mas.usage import Usage
from genomes.genome import Genome

NOMINAL_TOKENS = 1e12  # the whole of a budget that has no limit
ROWS_SHOWN, WRITTEN_TOKENS = 4, 100  # by a usual request to the optimizer model, and its reply


class Costs:
    def __init__(self, config: Config, planner: Planner, population: Population) -> None:
        self._config, self._planner, self._population = config, planner, population

    @property
    def left(self) -> float:
        return self._planner.affords(self._whole)

    def share(self, usage: Usage) -> float:
        pairs = zip(astuple(usage), astuple(self._whole), strict=True)
        return float(max(used / limit for used, limit in pairs if limit))

    def ask_in_runs(self, run: Usage) -> float:
        """What a call to the optimizer model costs, in runs of a team that uses `run` on a row."""
        row = min(run.tokens, self._population.baseline.row_cost.tokens or run.tokens)
        read = ROWS_SHOWN * row + run.tokens
        ask = Usage(1, read + WRITTEN_TOKENS, self._config.optimizer.usd(read, WRITTEN_TOKENS))
        return self.share(ask) / self.share(run) if self.share(run) else 1.0

    def paid_rows(self, team: Genome) -> int:
        """The dev rows on which stored replies answer for every agent."""
        members, baseline = self._population.members, self._population.baseline
        rows = 0 if baseline.scoring.calls else baseline.rows
        for node in team.callers:
            agent = team.agents[node]
            reads = team.predecessors[node] and (not agent.condition or agent.condition.reads)
            as_if_alone = not reads and team.agents.count(agent) == 1 and node in team.answerers
            alone = members.get(Genome.build([replace(agent, condition=None)], (), team.coordinator).id)
            rows = min(
                rows, alone.rows if alone and as_if_alone and self._config.search.uses("shared_calls") else 0
            )
        return rows

    @property
    def _whole(self) -> Usage:
        """0 stands for no limit."""
        total = self._planner.total - self._planner.spent_before
        limits = [max(limit, 1e-9) if math.isfinite(limit) else 0.0 for limit in astuple(total)]
        return Usage(*limits) if any(limits) else Usage(tokens=NOMINAL_TOKENS)
