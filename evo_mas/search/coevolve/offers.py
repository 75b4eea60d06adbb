"""What each operator would do next in the default search: its most promising child, and what that costs."""

import math
from dataclasses import astuple, replace

from evo_mas.budget.planner import PAPER_INITIAL, Planner
from evo_mas.budget.work import Meter
from evo_mas.search.cepo.inputs import load_optimizer
from evo_mas.search.coevolve.own_operators import own_operators
from evo_mas.search.coevolve.population import Population
from evo_mas.search.coevolve.scheduler import Offer
from evo_mas.search.coevolve.surrogate import Surrogate
from evo_mas.search.coevolve.trials import Trial
from evo_mas.search.coevolve.variation import Variation
from evo_mas.search.context import SearchContext
from evo_mas.search.journal import Journal
from evo_mas.usage import Usage
from genomes.genome import Genome, GenomeError
from landscape.control import Control, Rates
from operators.cascade import is_cascade
from operators.context import OperatorContext, Proposal
from operators.inheritance import inherit
from operators.learner import Learner
from operators.lessons import Evidence
from operators.mutation.reflective import LESSON_RUNS, REFLECT
from operators.registry import Operator, built_in
from operators.survival import tournament

PARENTS = 3  # drawn for each operator; the child that promises most is offered
ASK_TOKENS, WRITTEN_TOKENS = 4, 100  # a request shows about four rows, and a reply has this many tokens
CHEAP_AGENTS = 3
SIBLING = 0.3
CASCADE_BLOCKS = 2
AFTER_LESSONS = 0.1
NOMINAL_TOKENS = 1e12  # the whole of a budget that has no limit


class Offers:
    """Costs are shares of the stage's whole budget, by whichever limit is nearest."""

    def __init__(
        self,
        context: SearchContext,
        planner: Planner,
        journal: Journal,
        population: Population,
        variation: Variation,
        learner: Learner,
    ) -> None:
        self._context, self._planner, self._journal, self._settings = (
            context,
            planner,
            journal,
            context.settings,
        )
        self._population, self._variation, self._learner = population, variation, learner
        listed = [*built_in(load_optimizer(context.config)[1]), *own_operators(context.config)]
        self._operators = {one.name: one for one in listed if all(map(self._settings.uses, one.parts))}
        self._learns = all(map(self._settings.uses, ("mutation", "reflection", "lessons")))
        self._recorded: dict[str, Evidence] = {}

    @property
    def whole(self) -> Usage:
        total = self._planner.total - self._planner.spent_before
        limits = [max(limit, 1e-9) if math.isfinite(limit) else 0.0 for limit in astuple(total)]
        return Usage(*limits) if any(limits) else Usage(tokens=NOMINAL_TOKENS)

    def weight(self, usage: Usage) -> float:
        pairs = zip(astuple(usage), astuple(self.whole), strict=True)
        return float(max(used / limit for used, limit in pairs if limit))

    def begin(self, surrogate: Surrogate, control: Control | None, done: float, left: float) -> None:
        self._surrogate, self._control, self._done, self._left = surrogate, control, done, left
        self._taken: list[Trial] = []
        self._queues: dict[str, list[Offer]] = {}
        self._allowance, self._unusable = 0.0, list[Proposal]()

    def rates(self, rates: Rates) -> dict[str, float]:
        """Each open operator's. Learning lessons begins with as much as all the others together."""
        staged, late = self._settings.staged, self._done > 0.5
        found = {
            name: getattr(rates, operator.family)
            for name, operator in self._operators.items()
            if not (staged and late == (operator.family == "role") and name != "crossover")
            and (self._learner.optimizer_works or operator.runs is None)
        }
        return found | (
            {REFLECT: sum(found.values()) or 1.0} if self._learns and not (staged and late) else {}
        )

    async def open(self, budget: float, most: float) -> float:
        """The first generation: the given teams, one try of each way of working, and a sample of graphs."""
        variation, plan = self._variation, self._journal.plan
        self._taken += [
            Trial("start", self._population.baseline.rows, proposal) for proposal in variation.starts()
        ]
        used = sum(self.weight(variation.row_cost(t.proposal) * t.rows) for t in self._taken if t.proposal)
        offers = []
        for name in self.rates(Rates()) if not self._journal.generation else ():
            if name != REFLECT and self._operators[name].opens:
                drafts = await self._drafts(self._operators[name], self._population.baseline.team)
                allowed = [draft for draft in drafts if not variation.checked(draft).reason]
                offers += [
                    self._known_child(name, draft) for draft in allowed[: None if name == "model" else 1]
                ]
        cheap = self._settings.uses("cheap_start")
        count = (plan.initial if cheap else PAPER_INITIAL) - len(self._context.starts)
        samples = variation.samples(
            count * (not self._journal.generation), CHEAP_AGENTS if cheap else math.inf
        )
        offers += [self._known_child("sample", sample) for sample in samples]
        for offer in offers:
            if used + offer.cost <= (min(budget, most) if cheap else most) and self.take(offer):
                used += offer.cost
        return used

    async def offer(self, name: str) -> Offer | None:
        if name == REFLECT:
            return self._lesson_offer()
        if name not in self._queues:
            self._queues[name] = await self._ranked(self._operators[name])
        if not self._queues[name]:
            return None
        # A sibling tells much the same as the children already taken.
        offer, taken = self._queues[name].pop(0), sum(trial.operator == name for trial in self._taken)
        return offer._replace(promise=offer.promise and offer.promise * SIBLING**taken)

    def take(self, offer: Offer) -> bool:
        trial = offer.trial
        if trial.operator == REFLECT:
            self._allowance += self._lesson_runs()
            return True
        if trial.proposal:
            taken = (other.proposal.genome for other in self._taken if other.proposal)
            if trial.proposal.genome in taken or self._variation.checked(trial.proposal).reason:
                return False
        self._taken.append(trial)
        return True

    def trials(self) -> list[Trial]:
        learning = Trial(REFLECT, self._journal.plan.block, propose=self._learn)
        return [learning] * bool(self._allowance) + self._taken

    def record(self) -> None:
        """Writes down what the generation's round of lessons found."""
        for proposal in self._unusable:
            fields = {"target": proposal.target, "text": proposal.text, "reason": proposal.reason}
            self._journal.proposal(
                operator=REFLECT, parent=proposal.parents[0].id, decision="rejected", **fields
            )
        task, train = self._context.task, self._learner.train
        rows = {row.id: row for row in task.train}
        pool = self._learner.lessons.evidence.values()
        superseded = {evidence.origin for evidence in pool}
        for evidence in pool:
            if self._recorded.get(evidence.id) is not evidence and evidence.id not in superseded:
                self._recorded[evidence.id] = evidence
                self._journal.lesson(
                    task,
                    [rows[row] for row in evidence.lesson.rows if row in rows],
                    id=evidence.origin or evidence.id,
                    text=evidence.lesson.text,
                    operator=evidence.operator,
                    generation=evidence.generation,
                    status="kept" if evidence.kept else "dropped",
                    tested=len(evidence.with_it),
                    fixed=len(evidence.fixed),
                    broken=len(evidence.broken),
                )
        self._journal.suspects(task, train.suspects())

    async def _learn(self, meter: Meter) -> Proposal | None:
        before, generation = self._learner.team, self._journal.generation
        training = self._variation.training(
            meter, f"{generation}/{REFLECT}", self._allowance, self._ask_cost(before)
        )
        context = replace(self._operator_context(before, REFLECT), training=training)
        tested, self._unusable = await self._learner.learn(context, generation)
        team, text = self._learner.team, "\n".join(one.lesson.text for one in tested if one.kept)
        if team == before and not tested:
            return None
        reason = "" if team != before else f"none of {len(tested)} lessons helped on train rows"
        return self._variation.checked(Proposal(team, (before,), reason, before.names[-1], text, tried=True))

    def _lesson_offer(self) -> Offer | None:
        run, ask_cost = self.weight(self._learner_cost()), self._ask_cost(self._learner.team)
        # The last of the budget is for passing the lessons on to other teams.
        if (
            self._allowance >= self._learner.appetite(ask_cost)
            or self._allowance * run >= self._left - AFTER_LESSONS
        ):
            return None
        return Offer(Trial(REFLECT, 0), run * self._lesson_runs())

    def _lesson_runs(self) -> float:
        """With the runs that find its failures."""
        return 2 * LESSON_RUNS + self._ask_cost(self._learner.team)

    async def _ranked(self, operator: Operator) -> list[Offer]:
        """The most promising first."""
        population, rng = (
            self._population,
            self._context.rng("parents", self._journal.generation, operator.name),
        )
        able = [parent.team for parent in population.parents if self._context.rules.free_agents(parent.team)]
        able = able or [population.baseline.team]
        best = max(able, key=lambda team: population.archive.points[team.id].accuracy)
        parents = dict.fromkeys([best, *(able[tournament(len(able), rng)] for _ in range(PARENTS))])
        if operator.runs is not None:
            suited = [
                team for team in parents if operator.suits(team) and self._context.rules.free_agents(team)
            ]
            return [self._unknown_child(operator, operator.runs, team) for team in suited[-1:]]
        drafts = {draft.genome: draft for parent in parents for draft in await self._drafts(operator, parent)}
        offers = [self._known_child(operator.name, draft) for draft in drafts.values()]
        return sorted((offer for offer in offers if offer.promise), key=lambda offer: -(offer.promise or 0.0))

    async def _drafts(self, operator: Operator, parent: Genome) -> list[Proposal]:
        context = self._operator_context(parent, operator.name)
        if not context.free and operator.family == "role" and operator.name != "no_call":
            return []
        try:
            changed = [
                one
                for one in await operator.propose(context)
                if one.genome != parent or operator.family == "crossover"
            ]
            proposals = [self._inheriting(operator, one, context) for one in changed]
        except GenomeError:  # a graph that this parent's agents do not fit
            return []
        return [one for one in proposals if one.genome and one.genome.id not in self._population.known]

    def _known_child(self, name: str, proposal: Proposal) -> Offer:
        assert proposal.genome
        usage, paid = self._variation.usage(proposal), self.paid_rows(proposal.genome)
        rows = max(self._journal.plan.block, paid)
        if is_cascade(proposal.genome):  # its many thresholds are worth trying only on rows enough
            rows = max(rows, min(self._population.baseline.rows, CASCADE_BLOCKS * self._journal.plan.block))
        cost = self.weight(self._variation.row_cost(proposal) * (rows - paid))
        return Offer(
            Trial(name, rows, proposal),
            cost,
            self._surrogate.promise_of_child(proposal.genome, usage, proposal.asked),
        )

    def _unknown_child(self, operator: Operator, runs: int, parent: Genome) -> Offer:
        context, block = self._operator_context(parent, operator.name), self._journal.plan.block
        label, ask_cost = f"{self._journal.generation}/{operator.name}", self._ask_cost(parent)

        async def propose(meter: Meter) -> Proposal | None:
            training = self._variation.training(meter, label, runs, ask_cost)
            found = await operator.propose(replace(context, training=training))
            return self._variation.checked(found[0]) if found else None

        cost = self.weight(self._population.members[parent.id].row_cost) * (block + runs + ask_cost)
        return Offer(Trial(operator.name, block, propose=propose), cost)

    def _inheriting(self, operator: Operator, proposal: Proposal, context: OperatorContext) -> Proposal:
        if proposal.genome and operator.inherits and self._settings.uses("crossover"):
            return replace(proposal, genome=inherit(proposal.genome, context))
        return proposal

    def paid_rows(self, team: Genome) -> int:
        """The dev rows on which stored replies answer for every agent."""
        members, rows = self._population.members, self._population.baseline.rows
        for node in team.callers:
            agent = team.agents[node]
            alone = members.get(Genome.build([replace(agent, condition=None)], (), team.coordinator).id)
            reads = team.predecessors[node] and (not agent.condition or agent.condition.reads)
            shares = alone and not reads and team.agents.count(agent) == 1 and node in team.answerers
            rows = min(rows, alone.rows if alone and shares and self._settings.uses("shared_calls") else 0)
        return 0 if self._population.baseline.scoring.calls else rows

    def _learner_cost(self) -> Usage:
        return self._variation.row_cost(Proposal(self._learner.team))

    def _ask_cost(self, team: Genome) -> float:
        """Of a call to the optimizer model, in runs of `team`."""
        run = self._variation.row_cost(Proposal(team))
        read = (
            ASK_TOKENS * min(run.tokens, self._population.baseline.row_cost.tokens or run.tokens) + run.tokens
        )
        ask = Usage(1, read + WRITTEN_TOKENS, self._context.config.optimizer.usd(read, WRITTEN_TOKENS))
        return self.weight(ask) / self.weight(run) if self.weight(run) else 1.0

    def _operator_context(self, parent: Genome, name: str) -> OperatorContext:
        population, variation, learner = self._population, self._variation, self._learner
        rng = self._context.rng("operator", self._journal.generation, name, parent.id)
        return OperatorContext(
            parent,
            population.parents[tournament(len(population.parents), rng)].team,
            variation.space,
            self._context.rules,
            rng,
            learner.lessons,
            learner.train,
            variation.training(self._planner.meter, ""),
            *population.measured(population.members.values()),
            self._control.failure_mode if self._control else None,
        )
