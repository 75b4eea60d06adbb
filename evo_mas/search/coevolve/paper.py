"""TCP-MCP as published: every child is bred at the controller's rates and scored on all dev rows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from evo_mas.budget.planner import PAPER_CHILDREN, PAPER_INITIAL, Planner
from evo_mas.budget.work import Meter
from evo_mas.search.coevolve.own_operators import own_operators
from evo_mas.search.coevolve.population import Member, Population
from evo_mas.search.coevolve.trials import Trial
from evo_mas.search.coevolve.variation import Variation
from evo_mas.search.context import SearchContext
from evo_mas.search.journal import Journal
from evo_mas.usage import Usage
from landscape.control import Control, Controller, Rates
from operators.breeding import breed
from operators.context import OperatorContext, Proposal, Propose
from operators.registry import injection
from operators.space import pick
from operators.survival import tournament


class PaperStrategy:
    def __init__(
        self,
        context: SearchContext,
        planner: Planner,
        journal: Journal,
        population: Population,
        variation: Variation,
        controller: Controller,
    ) -> None:
        self.tolerance = context.settings.tolerance
        self._context, self._planner, self._journal = context, planner, journal
        self._population, self._variation, self._settings = population, variation, context.settings
        self._rows = population.baseline.rows
        self._own = [own for own in own_operators(context.config) if all(map(self._settings.uses, own.parts))]
        population.rank({})

    async def plan(self, control: Control | None, done: float) -> list[Trial]:
        if control is None:
            return self._first_trials()
        drawn = [self._bred(place, control.rates, done) for place in range(PAPER_CHILDREN)]
        if control.failure_mode and not self._settings.staged:
            context = replace(self._operator_context(PAPER_CHILDREN), failure=control.failure_mode)
            drawn.insert(0, self._trial("injection", injection, context))
        # A child may be as dear as the dearest parent, and more.
        each = max((parent.row_cost for parent in self._population.parents), key=lambda cost: cost.tokens)
        return drawn[: int(min(len(drawn), self._planner.affords(each * self._rows)))]

    def judge(self, trials: Sequence[Trial]) -> Mapping[str, str]:
        self._population.rank({})
        return {}

    def leaders(self) -> list[Member]:
        return list(self._population.members.values())

    def _first_trials(self) -> list[Trial]:
        variation, reserved = self._variation, Usage()
        trials = [Trial("start", self._rows, proposal) for proposal in variation.starts()]
        count = 0 if self._journal.generation else PAPER_INITIAL - len(self._context.starts)
        for proposal in variation.samples(count, self._settings.max_agents):
            cost = variation.row_cost(proposal) * self._rows
            if self._planner.affords(reserved + cost) >= 1:
                trials.append(Trial("sample", self._rows, variation.checked(proposal, reserved)))
                reserved += cost
        return trials

    def _bred(self, place: int, rates: Rates, done: float) -> Trial:
        uses, staged, context = self._settings.uses, self._settings.staged, self._operator_context(place)

        async def by_rates(context: OperatorContext) -> list[Proposal]:
            child, applied = await breed(
                (context.parent, context.mate),
                rates,
                context.space,
                context.rng,
                context.training.ask,
                crossover=uses("crossover"),
                mutation=uses("mutation"),
                prompts=not (staged and done > 0.5) and bool(context.free),
                topology=not (staged and done <= 0.5),
            )
            crossed = bool({"crossover", "inherit_examples"} & set(applied))
            parents = (context.parent, context.mate)[: 1 + crossed]
            return [Proposal(child, parents, name="+".join(dict.fromkeys(applied)))]

        own = pick([None, None, *self._own], context.rng)
        return self._trial(own.name if own else "breed", own.propose if own else by_rates, context)

    def _trial(self, name: str, propose: Propose, context: OperatorContext) -> Trial:
        label = f"{self._journal.generation}/{context.rng.integers(2**32)}"

        async def proposal(meter: Meter) -> Proposal:
            found = await propose(replace(context, training=self._variation.training(meter, label)))
            return self._variation.checked(found[0])

        return Trial(name, self._rows, propose=proposal)

    def _operator_context(self, place: int) -> OperatorContext:
        parents, labels = self._population.parents, (self._journal.generation, place)
        parent = parents[tournament(len(parents), self._context.rng("parent", *labels))]
        return self._variation.operator_context(parent.team, labels)
