"""The generation loop, for both protocols."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

from evo_mas.evaluation.evaluated import Evaluated
from evo_mas.search.coevolve.population import Member, Population
from evo_mas.search.coevolve.session import Session
from evo_mas.search.coevolve.termination import Pace
from evo_mas.search.coevolve.trials import Birth, Nursery
from evo_mas.search.coevolve.variation import Breeder
from genomes.genome import Candidate

REPRIEVE = 0.002  # the believed gain for which a child that lost its race goes on


class Coevolution:
    def __init__(self, session: Session, seeds: Sequence[Evaluated[Candidate]] = ()) -> None:
        self.session, self.journal = session, session.journal
        self.seeds = cast(Sequence[Member], seeds)
        self.population = Population(session)
        self.nursery = Nursery(self.journal.recorded_jobs)
        self.pace = Pace(session)
        self.breeder = Breeder(session, self.population, self.nursery, self.pace, self.seeds)

    async def search(self) -> None:
        population, nursery = self.population, self.nursery
        await population.inherit(self.seeds)
        async with nursery:
            while brood := self.breeder.fill_nursery():
                births = await nursery.take(brood, oldest=not self.journal.generation)
                children = [child for birth in births if (child := self._judge(birth))]
                await population.admit(children, self.pace.done, nursery.staked)
                self._select_and_adapt()
        if not self.journal.generation:
            self._select_and_adapt()

    def _judge(self, birth: Birth) -> Member | None:
        """Book what a job used and found. Returns its child, if that goes on."""
        session, job, gain = self.session, birth.job, 0.0
        used = session.planner.ledger.settle(job.bench.meter)
        if birth.child and birth.child.id in self.breeder.known:
            birth = replace(birth, child=None, reason="a duplicate")
        if child := birth.child and replace(birth.child, generation=self.journal.generation):
            session.leaderboard.record(child)
            gain = self.population.appraise(child, job.bench.parent, job.move.name, job.move.step)
            # A race judges by scores alone. What the child's relatives scored may speak for it.
            if birth.beaten and gain > REPRIEVE and session.settings.uses("beliefs"):
                birth = replace(birth, reason="")
        self.breeder.learn(birth, min(0.0, gain) if birth.reason else gain, used)
        self.journal.proposal(**birth.record(), tokens=int(used.tokens))
        return None if birth.reason else child

    def _select_and_adapt(self) -> None:
        population = self.population
        control = population.select({parent for _, parent in self.nursery.under_way})
        self.breeder.remedy(control.failure_mode)
        self.pace.observe(population.archive)
        numbers = {name: value for name, value in control.as_dict().items() if name != "failure_mode"}
        self.session.leaderboard.close_generation(
            population.archive, population.parents, control=numbers, injection=control.failure_mode or ""
        )
