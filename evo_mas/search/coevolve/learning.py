"""A generation's round of lessons as one trial, and its record."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

from evo_mas.budget.work import Meter
from evo_mas.search.coevolve.costs import Costs
from evo_mas.search.coevolve.population import Population
from evo_mas.search.coevolve.scheduler import Offer
from evo_mas.search.coevolve.trials import Trial
from evo_mas.search.coevolve.variation import Variation
from evo_mas.search.context import SearchContext
from evo_mas.search.journal import Journal
from genomes.genome import Genome
from operators.context import Proposal
from operators.learner import Learner
from operators.lessons import Evidence, held
from operators.mutation.reflective import LESSON_RUNS, REFLECT

AFTER_LESSONS = 0.1  # the last of the budget is for passing the lessons on to other teams


class Learning:
    """The scheduler buys a round one lesson at a time."""

    def __init__(
        self,
        context: SearchContext,
        journal: Journal,
        population: Population,
        variation: Variation,
        costs: Costs,
    ) -> None:
        first = _first_learner(context, population)
        self.learner = Learner(
            first, context.rules, variation.train, unite=context.settings.uses("crossover")
        )
        self.is_on = all(map(context.settings.uses, ("mutation", "reflection", "lessons")))
        self._task, self._journal, self._variation, self._costs = context.task, journal, variation, costs
        self._allowance = 0.0  # of the coming round, in runs of the team that learns
        self._unusable: list[Proposal] = []
        self._recorded: dict[str, Evidence] = {}

    def offer(self) -> Offer | None:
        run, ask_cost = self._run_and_ask()
        if (
            self._allowance >= self.learner.useful_runs(ask_cost)
            or self._allowance * run >= self._costs.left - AFTER_LESSONS
        ):
            return None
        return Offer(Trial(REFLECT, 0), run * _lesson_runs(ask_cost))

    def take(self) -> None:
        self._allowance += _lesson_runs(self._run_and_ask()[1])

    def trials(self) -> list[Trial]:
        return [Trial(REFLECT, self._journal.plan.block, propose=self._learn)] if self._allowance else []

    def close_round(self) -> None:
        journal, rows = self._journal, {row.id: row for row in self._task.train}
        for proposal in self._unusable:
            fields = {"target": proposal.target, "text": proposal.text, "reason": proposal.reason}
            journal.proposal(operator=REFLECT, parent=proposal.parents[0].id, decision="rejected", **fields)
        self._allowance, self._unusable = 0.0, []
        pool = self.learner.lessons.evidence.values()
        superseded = {evidence.origin for evidence in pool}
        for evidence in pool:
            if self._recorded.get(evidence.id) is not evidence and evidence.id not in superseded:
                self._recorded[evidence.id] = evidence
                journal.lesson(
                    self._task,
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
        journal.suspects(self._task, self.learner.train.suspects())

    async def _learn(self, meter: Meter) -> Proposal | None:
        learner, variation, generation = self.learner, self._variation, self._journal.generation
        before = learner.team
        training = variation.training(
            meter, f"{generation}/{REFLECT}", self._allowance, self._run_and_ask()[1]
        )
        context = variation.operator_context(before, (generation, REFLECT), learner.lessons)
        tested, self._unusable = await learner.learn(replace(context, training=training), generation)
        team, text = learner.team, "\n".join(one.lesson.text for one in tested if one.kept)
        if team == before and not tested:
            return None
        reason = "" if team != before else f"none of {len(tested)} lessons helped on train rows"
        return variation.checked(Proposal(team, (before,), reason, before.names[-1], text, tried=True))

    def _run_and_ask(self) -> tuple[float, float]:
        """A run of the team that learns as a share of the budget, and an optimizer call in such runs."""
        run = self._variation.row_cost(Proposal(self.learner.team))
        return self._costs.share(run), self._costs.ask_in_runs(run)


def _lesson_runs(ask_cost: float) -> float:
    """As many runs again go to finding its failures."""
    return 2 * LESSON_RUNS + ask_cost


def _first_learner(context: SearchContext, population: Population) -> Genome:
    """Of the teams that the search begins with, the simplest that can change; of those, the best taught."""
    given = [
        *(member.team for member in population.members.values()),
        *cast(Sequence[Genome], context.starts),
    ]
    return min(
        given, key=lambda team: (not context.rules.free_agents(team), len(team.agents), -len(held(team)))
    )
