"""Starts jobs: each gets an operator, parents and a part of the budget."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from typing import cast

from evo_mas.budget.limits import times
from evo_mas.search.cepo.inputs import load_guidance
from evo_mas.search.coevolve.failures import Casebook
from evo_mas.search.coevolve.moves import Move
from evo_mas.search.coevolve.operator_context import TOO_COSTLY, Workbench
from evo_mas.search.coevolve.operator_selection import Repertoire
from evo_mas.search.coevolve.paper import given, injection
from evo_mas.search.coevolve.population import Member, Population
from evo_mas.search.coevolve.session import Session
from evo_mas.search.coevolve.termination import PRICED_OUT, SPENT, Pace
from evo_mas.search.coevolve.trials import Birth, Job, Nursery
from evo_mas.search.space import search_space
from evo_mas.usage import Usage
from genomes.genome import Genome
from landscape.beliefs import Step
from landscape.control import FailureMode, Rates
from operators.sampling import latin_hypercube
from operators.survival import tournament

CHEAP_AGENTS = 3
DRAWS = 4  # tries at a job that the budget can pay for, before the search gives up


class Breeder:
    def __init__(
        self, session: Session, population: Population, nursery: Nursery, pace: Pace, seeds: Sequence[Member]
    ) -> None:
        self._session, self._population, self._nursery, self._pace = session, population, nursery, pace
        self._space = search_space(session.config, session.task)
        self._guidance = load_guidance(session.config)
        self._repertoire = Repertoire(session, self._space)
        self._casebook = Casebook(session.task.train)
        self._waiting = deque(() if seeds and session.journal.generation else self._first_teams())
        self.known = {session.baseline.id, *(seed.id for seed in seeds)}

    def fill_nursery(self) -> int:
        """Returns how many of its children make up the next generation."""
        plan, journal, nursery = self._session.plan, self._session.journal, self._nursery
        brood = len(self._waiting) + (plan.brood if journal.generation or not self._waiting else 0)
        room, journal.run.reason = self._pace.room(brood)
        while len(nursery) < room:
            drawn = (self._job(draw) for draw in range(1 if nursery else DRAWS))
            if not (job := next(filter(self._affordable, drawn), None)):
                journal.run.reason = SPENT
                self._waiting.clear()
                # The last scraps would be spent one child at a time, with the endpoint all but idle.
                if plan.width > 2 * max(plan.brood, len(nursery)):
                    self._pace.priced_out = PRICED_OUT
                break
            nursery.start(job)
            self._pace.begun += 1
        return min(brood, len(nursery))

    def learn(self, birth: Birth, gain: float, used: Usage) -> None:
        session, pace = self._session, self._pace
        self._nursery.book(birth.job, used)
        self._casebook.add(birth.job.bench.findings)
        self._repertoire.observe(birth, gain, used.usd if session.settings.cost == "usd" else used.tokens)
        if birth.child:
            self.known.add(birth.child.id)
        if birth.reason == TOO_COSTLY:
            pace.priced_out += 1
        elif birth.child and pace.priced_out < PRICED_OUT:
            pace.priced_out = 0

    def remedy(self, failure: FailureMode | None) -> None:
        """The paper injects a team at each failure. The efficient protocol leaves that to its steering."""
        settings = self._session.settings
        if failure and settings.protocol == "paper" and not settings.staged:
            self._waiting.append(Move("injection", injection(failure)))

    def _affordable(self, job: Job) -> bool:
        return (
            job.move.name == "start"
            or self._session.planner.affords(self._nursery.staked + job.stake) > 0.999
        )

    def _job(self, draw: int) -> Job:
        session, population, number = self._session, self._population, self._pace.begun
        rng, meter, staked = (
            session.rng("job", number, draw),
            session.journal.meter(number),
            self._nursery.staked,
        )
        if self._waiting:
            move, parent = self._waiting.popleft(), population.baseline
        else:
            move, parent = self._repertoire.draw(population, self._pace.done, self._nursery.under_way, rng)
        bench = Workbench(
            session=session,
            space=self._space,
            guidance=self._guidance,
            parent=parent,
            mate=population.parents[tournament(len(population.parents), rng)],
            archive=population.archive,
            learnt=self._repertoire.learnt,
            rates=population.control.rates if population.control else Rates(),
            train=self._casebook.likely_failures(parent.id, 1 - parent.scores.mean(), rng),
            rng=rng,
            meter=meter,
            ask=session.ask(str(number), meter),
            allowance=session.planner.left() - staked,
            purse=session.planner.total - session.planner.work - session.planner.kept_back - staked,
        )
        stake, bench.allowance = self._funding(move, bench)
        return Job(
            number, move, bench, frozenset(self.known), stake, population.head_start(move.name, move.step)
        )

    def _funding(self, move: Move, bench: Workbench) -> tuple[Usage, Usage]:
        """What a job is expected to use, and what it may. Later jobs count on a tight one keeping to it."""
        free, parent = bench.allowance, bench.parent
        race = bench.forecast(move.team or parent.team) * bench.archive.rows
        stake = race if move.team else race * 2 + parent.row_cost * move.train_rows
        if times(free, stake) < 1:
            stake = race if times(free, race) < 1 else free
        ample = free * (1 if self._session.plan.width == 1 else 0.5)
        return stake, ample if times(ample, stake) >= 1 else stake

    def _first_teams(self) -> list[Move]:
        session, space = self._session, self._space
        if session.settings.uses("cheap_start"):
            space = replace(space, max_agents=min(space.max_agents, CHEAP_AGENTS))
        starts = cast(Sequence[Genome], session.setup.starts)
        samples = latin_hypercube(max(0, session.plan.initial - len(starts)), space, session.rng("start"))
        # A user's prompt holds what no role's does, and a frozen agent has to stay.
        if session.task.prompt is not None or not session.rules.free_agents(starts[0]):
            samples = [team.with_agent(team.answerers[-1], starts[0].agents[0]) for team in samples]
        return [Move("start", given(team), step=Step(), team=team) for team in starts[1:]] + [
            Move("sample", given(session.rules.restore(team)), team=team) for team in samples
        ]
