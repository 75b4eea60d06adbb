"""What both strategies need to make children: operator contexts, first teams, and the checks on a child."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

from evo_mas.budget.limits import times
from evo_mas.budget.planner import Planner
from evo_mas.budget.work import Meter
from evo_mas.evaluation.dev import DevScorer
from evo_mas.search.cepo.inputs import load_guidance
from evo_mas.search.coevolve.forecast import Forecast
from evo_mas.search.coevolve.population import Member, Population
from evo_mas.search.coevolve.trials import DUPLICATE
from evo_mas.search.context import SearchContext
from evo_mas.search.optimizer_model import OptimizerModel
from evo_mas.search.reserve import Reserve
from evo_mas.search.space import search_space, train_record
from evo_mas.usage import Usage
from genomes.genome import Genome
from genomes.trace import Outcome
from operators.context import OperatorContext, Proposal, Training
from operators.lessons import LessonPool
from operators.sampling import latin_hypercube
from operators.survival import tournament

TOO_COSTLY = "too costly to finish within the budget"
OVER_CEILING = 1.25  # a forecast is rough, so a child is refused only this far over search.max_cost


class Variation:
    def __init__(
        self,
        context: SearchContext,
        planner: Planner,
        reserve: Reserve,
        scorer: DevScorer,
        model: OptimizerModel,
        population: Population,
    ) -> None:
        self.space, self.forecast = search_space(context.config, context.task), Forecast(context)
        self._context, self._planner, self._reserve = context, planner, reserve
        self._scorer, self._model, self._population = scorer, model, population
        self._guidance = load_guidance(context.config)
        self.train = train_record(context.task)
        self._train = {row.id: row for row in context.task.train}

    def operator_context(
        self, parent: Genome, labels: tuple[int | str, ...], lessons: LessonPool | None = None
    ) -> OperatorContext:
        """With a mate from a tournament. An operator that makes calls needs its trial's `training` put in."""
        population, rng = self._population, self._context.rng("operator", *labels, parent.id)
        return OperatorContext(
            parent,
            population.parents[tournament(len(population.parents), rng)].team,
            self.space,
            self._context.rules,
            rng,
            lessons or LessonPool(),
            self.train,
            self.training(self._planner.meter, ""),
            *population.measured(population.members.values()),
        )

    def training(self, meter: Meter, label: str, allowance: float = 0.0, ask_cost: float = 1.0) -> Training:
        async def evaluate(team: Genome, rows: Sequence[str], sample: str) -> list[Outcome]:
            return await self._scorer.evaluate(
                team, [self._train[row] for row in rows], call=meter, sample=sample
            )

        images = self._context.config.cepo.show_images
        return Training(
            self._model.asker(label, meter), evaluate, allowance, ask_cost, self._guidance, images
        )

    def starts(self) -> list[Proposal]:
        teams = cast(Sequence[Genome], self._context.starts)
        return [Proposal(team) for team in teams if team.id not in self._population.known]

    def samples(self, count: int, most_agents: float) -> list[Proposal]:
        context, baseline = self._context, self._population.baseline.team
        space = replace(self.space, max_agents=int(min(self.space.max_agents, most_agents)))
        teams = latin_hypercube(max(0, count), space, context.rng("start"))
        # A user's prompt holds what no role's does, and a frozen agent has to stay.
        if baseline.callers and (context.task.prompt is not None or not context.rules.free_agents(baseline)):
            teams = [
                team.with_agent(team.deciders[-1], baseline.agents[baseline.callers[0]]) for team in teams
            ]
        return [Proposal(context.rules.restore(team)) for team in teams]

    def usage(self, proposal: Proposal) -> Usage:
        """What the child is expected to use on a question, as deployed."""
        assert proposal.genome
        members, baseline = self._population.members, self._population.baseline
        relatives = (members[team.id] for team in proposal.parents if team.id in members and team.callers)
        return self.forecast(proposal.genome, next(relatives, baseline), proposal.asked)

    def row_cost(self, proposal: Proposal) -> Usage:
        return self.usage(proposal) + self._population.baseline.scoring

    def can_finish(self, *members: Member) -> bool:
        """Whether the budget takes them through dev, and the first through the audit."""
        return len(self._reserve.finishable(members)) == len(members)

    def can_afford(self, row_cost: Usage, reserved: Usage | None = None) -> bool:
        """Whether the budget would take a new team through dev and the audit."""
        needed = (
            row_cost * len(self._scorer.rows) + self._reserve.audit_cost(row_cost) + (reserved or Usage())
        )
        return times(self._planner.unspent - self._planner.kept_back, needed) >= 1

    def checked(self, proposal: Proposal, reserved: Usage | None = None) -> Proposal:
        """With the reason why the child may not be scored, if there is one."""
        if proposal.genome is None or proposal.reason:
            return proposal
        return replace(proposal, reason=self._objection(proposal, proposal.genome, reserved) or "")

    def _objection(self, proposal: Proposal, team: Genome, reserved: Usage | None) -> str | None:
        settings, parent = self._context.settings, (*proposal.parents, self._population.baseline.team)[0]
        if team.id in self._population.known:
            return DUPLICATE
        if len(team.agents) > max(settings.max_agents, len(parent.agents)):
            return "over search.max_agents"
        if team.depth > (settings.max_depth or team.depth):
            return "over search.max_depth"
        if (
            settings.max_cost is not None
            and getattr(self.usage(proposal), settings.cost) > OVER_CEILING * settings.max_cost
        ):
            return "over search.max_cost"
        if team.callers and not self.can_afford(self.row_cost(proposal), reserved):
            return TOO_COSTLY
        return self._context.rules.violation(parent, team)
