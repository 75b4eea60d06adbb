"""The default strategy: learn lessons on train rows, forecast children, and race only those that promise."""

import math
from collections.abc import Mapping, Sequence

from evo_mas.budget.planner import Planner
from evo_mas.search.cepo.inputs import load_optimizer
from evo_mas.search.coevolve.costs import Costs
from evo_mas.search.coevolve.learning import Learning
from evo_mas.search.coevolve.offers import Offers
from evo_mas.search.coevolve.own_operators import own_operators
from evo_mas.search.coevolve.population import Member, Population
from evo_mas.search.coevolve.scheduler import Scheduler
from evo_mas.search.coevolve.surrogate import Surrogate
from evo_mas.search.coevolve.trials import Trial
from evo_mas.search.coevolve.variation import Variation
from evo_mas.search.context import SearchContext
from evo_mas.search.journal import Journal
from landscape.bandit import Payoff
from landscape.control import Control, Controller, Rates
from landscape.points import without_near_copies
from landscape.racing import checkpoints
from operators.mutation.reflective import REFLECT
from operators.registry import Operator, built_in

GENERATION_RUNS = 450  # of the baseline on a row: enough for a round of lessons, and to fill an endpoint
FEWEST_GENERATIONS, MOST_GENERATIONS = 4, 14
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
        self._context, self._journal, self._controller = context, journal, controller
        self._population, self._variation = population, variation
        self._costs = Costs(context.config, planner, population)
        self._learning = Learning(context, journal, population, variation, self._costs)
        self._learner = self._learning.learner
        listed = [*built_in(load_optimizer(context.config)[1]), *own_operators(context.config)]
        self._operators = [operator for operator in listed if all(map(context.settings.uses, operator.parts))]
        self._scheduler, self._payoffs = Scheduler(), dict[object, Payoff]()
        self._surrogate = self._refit()

    async def plan(self, control: Control | None, done: float) -> list[Trial]:
        left, journal = self._costs.left, self._journal
        budget, operators = self._generation_budget(left), self._open_operators(done)
        offers = Offers(
            self._context, journal.plan, journal.generation, operators, self._population, self._variation,
            self._costs, self._learning, self._surrogate, control.failure_mode if control else None,
        )  # fmt: skip
        used = offers.take_starts()
        used += await offers.take_openings(budget - used, left - used)
        racing = self._race(budget * (RACING[0] + (RACING[1] - RACING[0]) * done), left - used, ())
        used += sum(cost for _, cost in racing)
        mix = self._mix(operators, control.rates if control else Rates(), done)
        used += await self._scheduler.fill(
            mix, offers.offer, offers.take, max(budget - used, budget / 2), left - used
        )
        racing += self._race(budget - used, left - used, [trial for trial, _ in racing])
        return [*self._learning.trials(), *offers.taken, *(trial for trial, _ in racing)]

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
            self._payoffs[key] = payoff._replace(cost=payoff.cost + self._costs.share(trial.used))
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
        self._learning.close_round()
        children = (trial.team for trial in trials if trial.proposal and trial.team)
        return {team.id: "it adds nothing to the front" for team in children if not surrogate.promise(team)}

    def leaders(self) -> list[Member]:
        """The believed front, as far as the budget takes it through dev, without near copies."""
        population, rows = self._population, self._population.baseline.rows
        points, can_finish = population.archive.points, self._variation.can_finish
        able = [member for member in population.members.values() if can_finish(member)]
        # The rest of the front needs no audit, and would lose the rows kept for it if it had to pay for one.
        first = population.among(able).selected
        able += [
            member
            for member in population.members.values()
            if member not in able
            and points[member.id].accuracy < points[first.id].accuracy
            and can_finish(first, member)
        ]
        groups = (population.among(able).eligible, able)  # so none gives way to one that may not be chosen
        distinct = (
            group[at] for group in groups for at in without_near_copies([points[m.id] for m in group], NEAR)
        )
        archive = population.among(dict.fromkeys(distinct))
        leaders, room = [archive.selected], COMPLETING
        waiting = [member for member in archive.front if member is not archive.selected]
        costs = {m.id: self._costs.share(m.row_cost * (rows - m.rows)) for m in waiting}
        while waiting:
            gains = {m.id: self._surrogate.gain(m, [*leaders, population.baseline]) for m in waiting}
            member = max(waiting, key=lambda member: gains[member.id] / max(costs[member.id], 1e-9))
            waiting.remove(member)
            if (gains[member.id] >= LEAST_GAIN or member is archive.front[0]) and costs[member.id] <= room:
                leaders.append(member)
                room -= costs[member.id]
        return list({member.id: member for member in (*leaders, population.baseline)}.values())

    def _open_operators(self, done: float) -> dict[str, Operator]:
        """A staged search changes agents in its first half, and graphs in its second."""
        staged, late = self._context.settings.staged, done > 0.5
        return {
            operator.name: operator
            for operator in self._operators
            if not (staged and late == (operator.family == "role"))
            and (self._learner.optimizer_works or operator.runs is None)
        }

    def _mix(self, operators: Mapping[str, Operator], rates: Rates, done: float) -> dict[str, float]:
        """Learning lessons begins with as much as all the other operators together."""
        settings = self._context.settings
        by_name = {name: getattr(rates, operator.family) for name, operator in operators.items()}
        if self._learning.is_on and not (settings.staged and done > 0.5):
            by_name[REFLECT] = sum(by_name.values()) or 1.0
        return self._controller.mix(
            by_name, list(self._payoffs.values()) if settings.uses("steering") else []
        )

    def _refit(self) -> Surrogate:
        self._variation.forecast.learn(self._population.members.values())
        return Surrogate(self._population, self._context.settings, self._learner.findings)

    def _generation_budget(self, left: float) -> float:
        """As a share of the whole budget, like `left`."""
        baseline, journal = self._population.baseline, self._journal
        run = self._costs.share(baseline.row_cost)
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
                paid = max(member.rows, self._costs.paid_rows(member.team))
                goal = max(goal, paid)
                cost = self._costs.share(member.row_cost * (goal - paid))
                steps.append((cost / promise, Trial(member.operator, goal, team=member), cost))
        taken, used = [], 0.0
        for _, trial, cost in sorted(steps, key=lambda step: step[0]):
            if used + cost / 2 <= budget and used + cost <= most:
                taken.append((trial, cost))
                used += cost
        return taken
