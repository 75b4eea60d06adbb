"""The teams that a search still cares about, all measured on the same dev rows."""

from bisect import bisect
from collections.abc import Collection, Iterable, Sequence
from typing import cast

from evo_mas.budget.planner import PAPER_GENERATIONS, RESCORED
from evo_mas.evaluation.evaluated import Evaluated
from evo_mas.search.archive import Archive
from evo_mas.search.coevolve.session import Session
from evo_mas.sync import gather
from evo_mas.usage import Usage
from genomes.genome import Genome
from landscape.beliefs import Beliefs, Step
from landscape.control import Control, Controller
from landscape.fdc import fitness_distance_correlation
from landscape.points import ROUNDING, Point
from landscape.racing import checkpoints
from operators.elites import EliteArchive
from operators.survival import survive

Member = Evaluated[Genome]
FEWEST_ERRORS = 3.5
ALL_ROWS_FROM = 0.7  # the share of the search after which teams meet on every dev row


class Population:
    def __init__(self, session: Session) -> None:
        self._session = session
        self.baseline = baseline = cast(Member, session.baseline)
        blocks = list(checkpoints(session.plan.block, len(session.dev)))
        self._horizons = blocks[max(0, bisect(blocks, session.plan.first_rows) - 1) :]
        self._beliefs = Beliefs(baseline.id, blocks)
        self._beliefs.observe(baseline.id, baseline.scores)
        self.archive = self._compared([baseline], self._horizons[0])
        self.parents = [baseline]  # best first
        self.control: Control | None = None
        self._controller: Controller | None = None
        self._elites = EliteArchive()

    def appraise(self, child: Member, parent: Member, operator: str, step: Step) -> float:
        """Take in a child's scores. Returns its gain in best accuracy and hypervolume, or its loss."""
        self._beliefs.compare(child.scores, parent.scores)
        self._beliefs.add(child.id, parent.id, operator, step, child.scores)
        rows = min(child.rows, parent.rows, self.archive.rows)
        old, new = (self._compared([*self.archive.front, *more], rows) for more in ([], [child]))
        gain = new.best_accuracy - old.best_accuracy + new.hypervolume - old.hypervolume
        return (
            gain
            if gain > ROUNDING
            else min(0.0, new.points[child.id].accuracy - self._compared([parent], rows).best_accuracy)
        )

    def head_start(self, operator: str, step: Step) -> float:
        believed = self._session.settings.uses("beliefs")
        return self._beliefs.usual_gain(operator, step) if believed else 0.0

    async def inherit(self, seeds: Sequence[Member]) -> None:
        """Take over the front of an earlier leg."""
        others = [seed for seed in seeds if seed.id != self.baseline.id]
        for seed in others:
            self.appraise(seed, self.baseline, "start", Step())
        await self.admit(others, 0.0, Usage())
        self._session.provide_for(self.archive)

    async def admit(self, children: Sequence[Member], done: float, staked: Usage) -> None:
        """Bring in children. More rows cost calls, so only the promising come along to them."""
        session = self._session
        rows = self._horizon(done)
        members = {member.id: member for member in (*self.archive.members, *children)}
        if behind := [member for member in members.values() if member.rows < rows]:
            so_far = self._compared(members.values(), min(member.rows for member in behind))
            promising = [
                member
                for member in session.finishable(so_far.contenders(RESCORED), staked)
                if member.rows < rows
            ]
            for member in await gather(*(session.measure(member, rows) for member in promising)):
                members[member.id] = member
                session.leaderboard.record(member)
                self._beliefs.observe(member.id, member.scores)
        members = {name: member for name, member in members.items() if member.rows >= rows}
        self.archive = self._compared(members.values(), rows)
        self.parents = [members[old.id] for old in (*self.parents, *children) if old.id in members]

    def select(self, in_use: Collection[str]) -> Control:
        """`in_use` are the parents of children still under way."""
        session, archive = self._session, self.archive
        members = {member.id: member for member in archive.members}
        self._elites.update(*self._measured(archive.members))
        returning = self._elites.reinject(
            session.journal.generation, [parent.team for parent in self.parents]
        )
        rivals = [*self.parents, archive.front[0], *(members[team.id] for team in returning)]
        deficit = self.control.diversity_deficit if self.control else 0.0
        places = survive(*self._measured(rivals), session.plan.elites, session.settings.tolerance, deficit)
        self.parents = [rivals[place] for place in places]
        self._controller = self._controller or self._new_controller()
        self.control = self._controller.update(*self._measured(self.parents))
        elites = [members[team.id] for team in self._elites.genomes]
        paid_for = session.archive(m for m in archive.members if m.rows == len(session.dev)).front
        kept = {
            m.id: m for m in (self.baseline, *archive.finalists(RESCORED), *elites, *self.parents, *paid_for)
        }
        self._beliefs.keep({*kept, *in_use})
        self.archive = self._compared(kept.values(), archive.rows)
        session.leaderboard.teams, session.leaderboard.believed = dict(kept), self.archive.believed
        return self.control

    def _horizon(self, done: float) -> int:
        """More rows as the search goes on, or sooner if the leader has too few errors left to improve on."""
        last, error = len(self._horizons) - 1, 1 - self.archive.best_accuracy
        due = max(self.archive.rows, self._horizons[min(last, int(done / ALL_ROWS_FROM * last))])
        wider = [rows for rows in self._horizons if rows > due]
        return wider[0] if wider and error * due < FEWEST_ERRORS else due

    def _compared(self, members: Iterable[Member], rows: int) -> Archive[Genome]:
        members = list(members)
        believed = {member.id: self._beliefs.accuracy(member.id, rows) for member in members}
        return self._session.archive(
            members, rows, believed if self._session.settings.uses("beliefs") else {}
        )

    def _new_controller(self) -> Controller:
        session = self._session
        session.journal.run.fdc = fitness_distance_correlation(*self._measured(self.archive.members))
        return Controller(
            self.archive.bounds,
            generations=session.plan.generations or PAPER_GENERATIONS,
            fdc=session.journal.run.fdc,
            adaptive=session.settings.uses("control"),
        )

    def _measured(self, members: Sequence[Member]) -> tuple[list[Genome], list[Point]]:
        return [member.team for member in members], [self.archive.points[member.id] for member in members]
