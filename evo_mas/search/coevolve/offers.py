"""What each operator would do next in one generation: its most promising child, and what that costs."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from evo_mas.budget.work import Meter
from evo_mas.search.coevolve.costs import Costs
from evo_mas.search.coevolve.learning import Learning
from evo_mas.search.coevolve.population import Population
from evo_mas.search.coevolve.scheduler import Offer
from evo_mas.search.coevolve.surrogate import Surrogate
from evo_mas.search.coevolve.trials import Trial
from evo_mas.search.coevolve.variation import Variation
from evo_mas.search.context import SearchContext
from evo_mas.store.records import Plan
from genomes.genome import Genome, GenomeError
from landscape.control import FailureMode
from operators.cascade import is_cascade
from operators.context import OperatorContext, Proposal
from operators.inheritance import inherit
from operators.mutation.reflective import REFLECT
from operators.registry import Operator
from operators.survival import tournament

PARENTS = 3  # drawn for each operator, beside the most accurate
SIBLING = 0.3  # what a child is worth for each sibling already taken: they tell much the same
GROWTH = 1.2  # of a team's cost, by a prompt that is not written yet
CHEAP_AGENTS = 3  # in a sampled team
CASCADE_BLOCKS = 2  # a cascade's many thresholds are worth trying only on rows enough


@dataclass
class Offers:
    context: SearchContext
    plan: Plan
    generation: int
    operators: Mapping[str, Operator]
    population: Population
    variation: Variation
    costs: Costs
    learning: Learning
    surrogate: Surrogate
    failure: FailureMode | None
    taken: list[Trial] = field(default_factory=list)
    _queues: dict[str, list[Offer]] = field(default_factory=dict)

    def take_starts(self) -> float:
        """The teams that the user gave meet every dev row. Returns their cost."""
        rows, starts = self.population.baseline.rows, self.variation.starts()
        self.taken += [Trial("start", rows, start) for start in starts]
        return sum(self.costs.share(self.variation.row_cost(start) * rows) for start in starts)

    async def take_openings(self, budget: float, most: float) -> float:
        """One try of each way of working on the baseline, and a sample of graphs. Returns their cost."""
        offers, used = list[Offer](), 0.0
        for operator in (
            one for one in self.operators.values() if one.opens and one.opens_in == self.generation
        ):
            drafts = await self._drafts(operator, self.population.baseline.team)
            allowed = [draft for draft in drafts if not self.variation.checked(draft).reason]
            offers += [self._known_child(operator.name, draft) for draft in allowed[: operator.opens]]
        cheap = self.context.settings.uses("cheap_start")
        wanted = self.plan.initial - len(self.context.starts)
        samples = (
            [] if self.generation else self.variation.samples(wanted, CHEAP_AGENTS if cheap else math.inf)
        )
        for offer in (*offers, *(self._known_child("sample", sample) for sample in samples)):
            if used + offer.cost <= (min(budget, most) if cheap else most) and self.take(offer):
                used += offer.cost
        return used

    async def offer(self, name: str) -> Offer | None:
        if name == REFLECT:
            return self.learning.offer()
        if name not in self._queues:
            self._queues[name] = await self._ranked(self.operators[name])
        if not self._queues[name]:
            return None
        offer, siblings = self._queues[name].pop(0), sum(trial.operator == name for trial in self.taken)
        return offer._replace(promise=offer.promise and offer.promise * SIBLING**siblings)

    def take(self, offer: Offer) -> bool:
        trial = offer.trial
        if trial.operator == REFLECT:
            self.learning.take()
            return True
        if trial.proposal:
            taken = (other.proposal.genome for other in self.taken if other.proposal)
            if trial.proposal.genome in taken or self.variation.checked(trial.proposal).reason:
                return False
        self.taken.append(trial)
        return True

    async def _ranked(self, operator: Operator) -> list[Offer]:
        """The most promising first."""
        population, free = self.population, self.context.rules.free_agents
        rng = self.context.rng("parents", self.generation, operator.name)
        able = [parent.team for parent in population.parents if free(parent.team)] or [
            population.baseline.team
        ]
        best = max(able, key=lambda team: population.archive.points[team.id].accuracy)
        parents = dict.fromkeys([best, *(able[tournament(len(able), rng)] for _ in range(PARENTS))])
        if operator.runs is not None:
            suited = [team for team in parents if operator.suits(team) and free(team)]
            suited = [
                t for t in suited if self.variation.can_afford(population.members[t.id].row_cost * GROWTH)
            ]
            return [self._unknown_child(operator, operator.runs, team) for team in suited[-1:]]
        drafts = {draft.genome: draft for parent in parents for draft in await self._drafts(operator, parent)}
        offers = [self._known_child(operator.name, draft) for draft in drafts.values()]
        # Stored replies tell more than a forecast does.
        wanted = (offer for offer in offers if offer.promise or not offer.cost)
        return sorted(wanted, key=lambda offer: -(offer.promise or 0.0))

    async def _drafts(self, operator: Operator, parent: Genome) -> list[Proposal]:
        context = self._operator_context(parent, operator)
        if not context.free and operator.family == "role" and operator.name != "no_call":
            return []
        try:
            found = await operator.propose(context)
            drafts = [draft for draft in found if draft.genome != parent or operator.family == "crossover"]
            if operator.inherits and self.context.settings.uses("crossover"):
                heirs = [replace(d, genome=inherit(d.genome, context)) for d in drafts if d.genome]
                # Under a ceiling, there may be no room for every lesson.
                drafts = heirs + drafts * (self.context.settings.max_cost is not None)
        except GenomeError:  # a graph that this parent's agents do not fit
            return []
        return [draft for draft in drafts if draft.genome and draft.genome.id not in self.population.known]

    def _known_child(self, name: str, proposal: Proposal) -> Offer:
        assert proposal.genome
        team, paid = proposal.genome, self.costs.paid_rows(proposal.genome)
        blocks = CASCADE_BLOCKS if is_cascade(team) else 1
        rows = max(paid, min(self.population.baseline.rows, blocks * self.plan.block))
        cost = self.costs.share(self.variation.row_cost(proposal) * (rows - paid))
        promise = self.surrogate.promise_of_child(team, self.variation.usage(proposal), proposal.asked)
        return Offer(Trial(name, rows, proposal), cost, promise)

    def _unknown_child(self, operator: Operator, runs: int, parent: Genome) -> Offer:
        context, run = self._operator_context(parent, operator), self.population.members[parent.id].row_cost
        ask_cost = self.costs.ask_in_runs(run)

        async def propose(meter: Meter) -> Proposal | None:
            training = self.variation.training(meter, f"{self.generation}/{operator.name}", runs, ask_cost)
            found = await operator.propose(replace(context, training=training))
            return self.variation.checked(found[0]) if found else None

        cost = self.costs.share(run) * (self.plan.block + runs + ask_cost)
        return Offer(Trial(operator.name, self.plan.block, propose=propose), cost)

    def _operator_context(self, parent: Genome, operator: Operator) -> OperatorContext:
        labels = (self.generation, operator.name)
        context = self.variation.operator_context(parent, labels, self.learning.learner.lessons)
        return replace(context, failure=self.failure)
