"""The default strategy: learn lessons on train rows, forecast children, and race only those that promise."""

import math
from collections.abc import Mapping, Sequence
from typing import cast

from evo_mas.budget.planner import Planner
from evo_mas.search.coevolve.offers import Offers
from evo_mas.search.coevolve.population import Member, Population
from evo_mas.search.coevolve.scheduler import Scheduler
from evo_mas.search.coevolve.surrogate import Surrogate
from evo_mas.search.coevolve.trials import Trial
from evo_mas.search.coevolve.variation import Variation
from evo_mas.search.context import SearchContext
from evo_mas.search.journal import Journal
from evo_mas.search.space import train_record
from genomes.genome import Genome
from landscape.bandit import Payoff
from landscape.control import Control, Controller, Rates
from landscape.points import without_near_copies
from landscape.racing import checkpoints
from operators.learner import Learner
from operators.lessons import held
from operators.mutation.reflective import REFLECT

GENERATION_RUNS = 450  # of the baseline on a row: enough for a round of lessons, and to fill an endpoint
FEWEST_GENERATIONS, MOST_GENERATIONS = 4, 20
WIDEST = 12  # passes of the baseline over dev; a larger budget buys more generations, not wider ones
RACING = (0.25, 0.75)  # the share of a generation that takes known teams further, at the start and the end
COMPLETING = 0.2  # the share of the budget that may wait for the leaders' last rows
LEAST_GAIN = 1e-3  # in hypervolume, for a place among the leaders
NEAR = 0.01  # in believed accuracy; a dearer or larger team has to gain more
REJUDGED = 3  # generations for which a child's gain is revised as it meets more rows


class EfficientStrategy:
    tolerance = 1.0  # the cheap end of the front breeds too

    def __init__(
        self,
        context: SearchContext,
        planner: Planner,
        journal: Journal,
        population: Population,
        variation: Variation,
        controller: Controller,
    ) -> None:
        self._context, self._planner, self._journal = context, planner, journal
        self._population, self._variation, self._controller = population, variation, controller
        self._scheduler, self._payoffs = Scheduler(), dict[object, Payoff]()
        self._learner = Learner(
            _first_learner(context, population),
            context.rules,
            train_record(context.task),
            unite=context.settings.uses("crossover"),
        )
        self._offers = Offers(context, planner, journal, population, variation, self._learner)
        self._surrogate = self._refit()

    async def plan(self, control: Control | None, done: float) -> list[Trial]:
        offers, left = self._offers, self._planner.affords(self._offers.whole)
        budget = self._generation_budget(left)
        offers.begin(self._surrogate, control, done, left)
        used = await offers.open(budget, left) if control is None else 0.0
        share = RACING[0] + (RACING[1] - RACING[0]) * done
        racing = self._race(budget * share, left - used, ())
        used += sum(cost for _, cost in racing)
        rates = offers.rates(control.rates if control else Rates())
        mix = self._controller.mix(
            rates, list(self._payoffs.values()) * self._context.settings.uses("steering")
        )
        rest = max(budget - used, budget / 2)
        used += await self._scheduler.fill(mix, offers.offer, offers.take, rest, left - used)
        racing += self._race(budget - used, left - used, [trial for trial, _ in racing])
        return [*offers.trials(), *(trial for trial, _ in racing)]

    def judge(self, trials: Sequence[Trial]) -> Mapping[str, str]:
        members, generation = self._population.members, self._journal.generation
        surrogate = self._surrogate = self._refit()
        for place, trial in enumerate(trials):
            key = trial.team.id if trial.team else (generation, place)
            # Every team inherits a lesson, and train rows show its gain far better than a first block of dev.
            gain = (
                surrogate.lift(self._learner.last_gain)
                if trial.operator == REFLECT and trial.propose
                else 0.0
            )
            payoff = self._payoffs.get(key, Payoff(trial.operator, generation, gain, 0.0))
            self._payoffs[key] = payoff._replace(cost=payoff.cost + self._offers.weight(trial.used))
        for name, member in members.items():
            if (
                name in self._payoffs
                and member.operator != REFLECT
                and member.generation > generation - REJUDGED
            ):
                older = [
                    m
                    for m in members.values()
                    if m.generation < member.generation or m.operator == "baseline"
                ]
                self._payoffs[name] = self._payoffs[name]._replace(gain=surrogate.gain(member, older))
        well_known = (
            member for member in members.values() if 2 * member.rows >= self._population.baseline.rows
        )
        self._learner.move_on(*self._population.measured(well_known))
        self._offers.record()
        children = (trial.team for trial in trials if trial.proposal and trial.team)
        return {team.id: "it adds nothing to the front" for team in children if not surrogate.promise(team)}

    def leaders(self) -> list[Member]:
        """The believed front, as far as the budget takes it through dev, without near copies."""
        population, rows = self._population, self._population.baseline.rows
        points = population.archive.points
        able = [member for member in population.members.values() if self._variation.can_finish(member)]
        distinct = without_near_copies([points[member.id] for member in able], NEAR)
        archive = population.among(able[place] for place in distinct)
        leaders, room = [archive.selected], COMPLETING
        waiting = [member for member in archive.front if member is not archive.selected]
        costs = {m.id: self._offers.weight(m.row_cost * (rows - m.rows)) for m in waiting}
        while waiting:
            gains = {m.id: self._surrogate.gain(m, [*leaders, population.baseline]) for m in waiting}
            member = max(waiting, key=lambda member: gains[member.id] / max(costs[member.id], 1e-9))
            waiting.remove(member)
            if gains[member.id] >= LEAST_GAIN and costs[member.id] <= room:
                leaders.append(member)
                room -= costs[member.id]
        return list({member.id: member for member in (*leaders, population.baseline)}.values())

    def _refit(self) -> Surrogate:
        self._variation.forecast.learn(self._population.members.values())
        return Surrogate(self._population, self._context.settings, self._learner.gains)

    def _generation_budget(self, left: float) -> float:
        """As a share of the whole budget, like `left`."""
        baseline, journal = self._population.baseline, self._journal
        run = self._offers.weight(baseline.row_cost)
        widest = max(GENERATION_RUNS, WIDEST * baseline.rows) * run or math.inf
        if journal.plan.generations is not None:
            return min(widest, left / max(1, journal.plan.generations + 1 - journal.generation))
        share = min(max(GENERATION_RUNS * run, 1 / MOST_GENERATIONS), 1 / (FEWEST_GENERATIONS + 1))
        return min(widest, share, left)

    def _race(self, budget: float, most: float, under_way: Sequence[Trial]) -> list[tuple[Trial, float]]:
        """The next block of rows for the teams that promise most for its cost."""
        rows, busy = self._population.baseline.rows, {trial.team.id for trial in under_way if trial.team}
        steps = []
        for member in self._population.members.values():
            if member.rows < rows and member.id not in busy and (promise := self._surrogate.promise(member)):
                goal = next(
                    count for count in checkpoints(self._journal.plan.block, rows) if count > member.rows
                )
                paid = max(member.rows, self._offers.paid_rows(member.team))
                goal = max(goal, paid)
                cost = self._offers.weight(member.row_cost * (goal - paid))
                steps.append((cost / promise, Trial(member.operator, goal, team=member), cost))
        taken, used = [], 0.0
        for _, trial, cost in sorted(steps, key=lambda step: step[0]):
            if used + cost / 2 <= budget and used + cost <= most:
                taken.append((trial, cost))
                used += cost
        return taken


def _first_learner(context: SearchContext, population: Population) -> Genome:
    """Of the teams that the search begins with, the simplest that can change; of those, the best taught."""
    given = [
        *(member.team for member in population.members.values()),
        *cast(Sequence[Genome], context.starts),
    ]
    return min(
        given, key=lambda team: (not context.rules.free_agents(team), len(team.agents), -len(held(team)))
    )
