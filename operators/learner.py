"""Which team learns the lessons, and how much it can still use."""

from collections.abc import Sequence
from dataclasses import replace

from genomes.genome import Genome
from landscape.points import Point
from operators.admissibility import Rules
from operators.context import OperatorContext, Proposal
from operators.failures import GROUP, TrainRecord
from operators.lessons import Evidence, LessonPool, held, with_lessons
from operators.mutation.reflective import LESSON_RUNS, MOST_REVIEWS, REVIEW_RUNS, LearningRound

LEAD = 0.05  # in accuracy, for which another team is worth starting over with
UNUSABLE = 6  # replies without one lesson among them, after which the optimizer model is left alone


class Learner:
    """Lessons are cheapest to learn on the simplest team, and other teams inherit them."""

    def __init__(self, team: Genome, rules: Rules, train: TrainRecord, *, unite: bool = True) -> None:
        self.train, self.lessons = train, LessonPool(held(team))
        self._rules, self._unite = rules, unite
        self._frame = self._bare(team)
        self._frames = {self._frame.id}
        self._stalled = False
        self._tested = self._unusable = 0

    @property
    def team(self) -> Genome:
        return with_lessons(self._frame, self.lessons.proven, self._rules.free_agents(self._frame))

    @property
    def gains(self) -> dict[str, float]:
        """Each tested lesson's gain in accuracy, by its identity."""
        rows, evidence = max(1, len(self.train.scores)), self.lessons.evidence
        return {name: e.gain(self.train.model) / rows for name, e in evidence.items() if e.with_it}

    @property
    def optimizer_works(self) -> bool:
        return self._tested > 0 or self._unusable < UNUSABLE

    def appetite(self, ask_cost: float) -> float:
        """The most runs that a round could put to use."""
        if not (self._rules.free_agents(self._frame) and self.optimizer_works):
            return 0.0
        lesson = (LESSON_RUNS + ask_cost) / (GROUP / 2)
        failures = len(self.train.failures()) + len(self.train.unseen()) * (1 - self.train.accuracy)
        reviews = sum(evidence.reviews < MOST_REVIEWS for evidence in self.lessons.kept)
        return len(self.train.unseen()) + failures * (1 + lesson) + reviews * (REVIEW_RUNS + ask_cost)

    async def learn(self, context: OperatorContext, generation: int) -> tuple[list[Evidence], list[Proposal]]:
        """One round: the lessons that it tested, and the replies that gave none."""
        round_ = LearningRound(replace(context, parent=self.team), generation)
        try:
            await round_.run()
        finally:
            tested, unusable = round_.conclude(unite=self._unite)
        self._tested, self._unusable = self._tested + len(tested), self._unusable + len(unusable)
        self._stalled = not any(evidence.kept for evidence in tested)
        return tested, unusable

    def move_on(self, teams: Sequence[Genome], points: Sequence[Point]) -> None:
        """Once its lessons dry up, a clearly better lone agent takes over: its failures are the real gaps."""
        accuracy = {team.id: point.accuracy for team, point in zip(teams, points, strict=True)}
        lone = [team for team in teams if len(team.agents) == 1 and self._rules.free_agents(team)]
        best = max(lone, key=lambda team: accuracy[team.id], default=None)
        if not (self._stalled and best) or self._bare(best).id in self._frames:
            return
        own = max((accuracy[team.id] for team in teams if self._bare(team) == self._frame), default=0.0)
        if accuracy[best.id] > own + LEAD:
            self._frame, self._stalled = self._bare(best), False
            self._frames.add(self._frame.id)
            self.train.start_over()

    def _bare(self, team: Genome) -> Genome:
        return with_lessons(team, (), self._rules.free_agents(team))
