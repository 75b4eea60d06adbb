"""What is known of one candidate on the dev rows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Generic, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from evo_mas.store.records import TeamRecord
from evo_mas.usage import Usage
from genomes.genome import Candidate
from genomes.trace import Outcome
from operators.clipping import clip

Kind = TypeVar("Kind", bound=Candidate, covariant=True)

MISTAKES_KEPT = 4
TEXT_KEPT = 3000
_SCORE, _CALLS, _TOKENS, _USD, _SECONDS, _UNREADABLE = range(6)


@dataclass(frozen=True, eq=False)
class Evaluated(Generic[Kind]):
    """Figures on the first `rows` dev rows. Immutable, so a job can race against a snapshot."""

    team: Kind
    operator: str = "baseline"
    parents: tuple[str, ...] = ()
    generation: int = 0
    figures: NDArray[np.float64] = field(default_factory=lambda: np.empty((0, 6)))
    failures: Counter[str] = field(default_factory=Counter)
    mistakes: tuple[Outcome, ...] = ()
    rescored: bool = False
    scoring: Usage = field(default_factory=Usage)  # what a judge uses on a row

    @property
    def id(self) -> str:
        return self.team.id

    @property
    def rows(self) -> int:
        return len(self.figures)

    @property
    def scores(self) -> NDArray[np.float64]:
        return self.figures[:, _SCORE]

    def costs(self, objective: str) -> NDArray[np.float64]:
        return self.figures[:, _USD if objective == "usd" else _TOKENS]

    @property
    def usage(self) -> Usage:
        """For one question, as deployed."""
        return Usage(*self.figures[:, _CALLS : _USD + 1].mean(axis=0).tolist())

    @property
    def row_cost(self) -> Usage:
        """For one row of a run, which has to score it too."""
        return self.usage + self.scoring

    def is_flawless(self, dev_rows: int) -> bool:
        return self.rows >= dev_rows and bool(self.scores.min() >= 1)

    def extended(self, outcomes: Sequence[Outcome]) -> Self:
        """With the next dev rows added."""
        wrong = [outcome for outcome in outcomes if outcome.score.value < 1]
        kept = tuple(_clipped(outcome) for outcome in wrong[: MISTAKES_KEPT - len(self.mistakes)])
        kinds = (
            kind
            for outcome in outcomes
            for kind in {outcome.trace.failure, *(step.failure for step in outcome.trace.steps)}
            if kind
        )
        figures = np.vstack([self.figures, _figures(outcomes)])
        return replace(
            self, figures=figures, failures=self.failures + Counter(kinds), mistakes=self.mistakes + kept
        )

    def resampled(self, outcomes: Sequence[Outcome]) -> Self:
        """With a second sample of every row averaged in."""
        return replace(self, figures=(self.figures + _figures(outcomes)) / 2, rescored=True)

    def record(self, dev_rows: int) -> TeamRecord:
        complete, usage = self.rows >= dev_rows, self.usage
        return TeamRecord(
            id=self.id,
            team=self.team,
            parents=list(self.parents),
            operator=self.operator,
            generation=self.generation,
            accuracy=self.scores.mean(),
            tokens=usage.tokens,
            usd=usage.usd,
            seconds=np.median(self.figures[:, _SECONDS]),
            complexity=self.team.complexity,
            rows=self.rows,
            complete=complete,
            rescored=self.rescored,
            scores=self.scores.tolist() if complete else [],
            unreadable=self.figures[:, _UNREADABLE].mean(),
            failures=dict(sorted(self.failures.items())),
        )


def _figures(outcomes: Sequence[Outcome]) -> NDArray[np.float64]:
    rows = [
        (
            o.score.value,
            len(o.trace.steps),
            o.trace.tokens,
            o.trace.usd,
            o.trace.seconds,
            o.score.answer is None,
        )
        for o in outcomes
    ]
    return np.array(rows, dtype=float).reshape(-1, 6)


def _clipped(outcome: Outcome) -> Outcome:
    """Small enough to keep for every team."""
    steps = tuple(
        replace(step, input=_clip(step.input), output=_clip(step.output), images=())
        for step in outcome.trace.steps
    )
    trace = replace(outcome.trace, reply=_clip(outcome.trace.reply), steps=steps)
    return replace(outcome, question=_clip(outcome.question), gold=_clip(outcome.gold), trace=trace)


def _clip(text: str) -> str:
    return clip(text, TEXT_KEPT)
