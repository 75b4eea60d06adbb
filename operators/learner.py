"""Which team learns the lessons, and how much it can still use."""

from collections.abc import Sequence
from dataclasses import replace

from genomes.genome import Genome
from landscape.points import Point
from operators.admissibility import Rules
from operators.context import OperatorContext, Proposal
from operators.failures import GROUP, TrainRecord
from operators.genes import Findings
from operators.lessons import Evidence, LessonPool, held, with_lessons
from operators.mutation.reflective import LESSON_RUNS, REVIEW_RUNS, LearningRound, due_for_review

CHEAPER = 0.6
LEAD = 0.1  # in accuracy, for which another team is worth starting over with
UNUSABLE = 6  # replies without one lesson among them, after which the optimizer model is left alone


class Learner:
    """Lessons are cheapest to learn on the simplest team, and other teams inherit them."""

    def __init__(self, team: Genome, rules: Rules, train: TrainRecord, *, unite: bool = True) -> None:
        self.train, self.lessons = train, LessonPool(held(team))
        self._rules, self._unite = rules, unite
        self._frame = self._bare(team)
        self._frames = {self._frame.id}
        self._tested = self._unusable = 0
        self.last_gain = 0.0  # in accuracy, of the latest round

    @property
    def team(self) -> Genome:
        return with_lessons(self._frame, self.lessons.proven, self._rules.free_agents(self._frame))

    @property
    def findings(self) -> Findings:
        rows, evidence = max(1, len(self.train.scores)), self.lessons.evidence
        return Findings(
            {name: e.gain / rows for name, e in evidence.items() if e.with_it}, self.train.tool_shares()
        )

    @property
    def optimizer_works(self) -> bool:
        return self._tested > 0 or self._unusable < UNUSABLE

    def useful_runs(self, ask_cost: float) -> float:
        """The most runs that a round could put to use."""
        if not (self._rules.free_agents(self._frame) and self.optimizer_works):
            return 0.0
        lesson = (LESSON_RUNS + ask_cost) / (GROUP / 2)
        failures = len(self.train.failures()) + len(self.train.unseen()) * (1 - self.train.accuracy)
        reviews = len(due_for_review(self.lessons))
        return len(self.train.unseen()) + failures * (1 + lesson) + reviews * REVIEW_RUNS

    async def learn(self, context: OperatorContext, generation: int) -> tuple[list[Evidence], list[Proposal]]:
        """One round: the lessons that it tested, and the replies that gave none."""
        before, round_ = self._fixed_rows(), LearningRound(replace(context, parent=self.team), generation)
        try:
            await round_.run()
        finally:
            tested, unusable = round_.conclude(unite=self._unite)
        self._tested, self._unusable = self._tested + len(tested), self._unusable + len(unusable)
        self.last_gain = max(0.0, self._fixed_rows() - before) / max(1, len(self.train.scores))
        return tested, unusable

    def move_on(self, teams: Sequence[Genome], points: Sequence[Point]) -> None:
        """To a lone agent that is as good for far less, or, once lessons dry up, to a clearly better one."""
        known = [(self._bare(team), point) for team, point in zip(teams, points, strict=True)]
        known.sort(key=lambda pair: pair[1].losses)
        own = next((point for team, point in known if team == self._frame), None)
        for team, point in known:
            if (
                own
                and len(team.agents) == 1
                and self._rules.free_agents(team)
                and team.id not in self._frames
            ):
                better = point.accuracy > own.accuracy + LEAD and self.last_gain < LEAD / 10
                if better or (point.accuracy > own.accuracy - LEAD / 5 and point.cost < CHEAPER * own.cost):
                    self._frame = team
                    self._frames.add(team.id)
                    if better:  # its failures are the real gaps
                        self.train.start_over()
                    return

    def _fixed_rows(self) -> float:
        return sum(evidence.gain for evidence in self.lessons.kept)

    def _bare(self, team: Genome) -> Genome:
        return with_lessons(team, (), self._rules.free_agents(team))
