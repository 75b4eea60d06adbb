"""What is known of one candidate on the dev rows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Generic, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from evo_mas.store.records import TeamRecord
from evo_mas.tasks.metrics.objective import Objective
from evo_mas.usage import Usage
from genomes.genome import Candidate, Genome
from genomes.trace import Outcome, Score, Trace
from operators.clipping import clip

Kind = TypeVar("Kind", bound=Candidate, covariant=True)

MISTAKES_KEPT = 4
TEXT_KEPT = 3000
_COLUMNS = 8
_SCORE, _CALLS, _TOKENS, _USD, _SECONDS, _UNREADABLE, _BILLED_TOKENS, _BILLED_USD = range(_COLUMNS)


class _Mark(NamedTuple):
    """What an objective reads of an outcome."""

    gold: str
    score: Score


@dataclass(frozen=True, eq=False)
class Evaluated(Generic[Kind]):
    """Figures on the first `rows` dev rows. Immutable, so a job can race against a snapshot."""

    team: Kind
    operator: str = "baseline"
    parents: tuple[str, ...] = ()
    generation: int = 0
    figures: NDArray[np.float64] = field(default_factory=lambda: np.empty((0, _COLUMNS)))
    failures: Counter[str] = field(default_factory=Counter)
    mistakes: tuple[Outcome, ...] = ()
    rescored: bool = False
    scoring: Usage = field(default_factory=Usage)  # what a judge uses on a row
    objective: Objective = field(default_factory=Objective)
    marks: tuple[tuple[_Mark, ...], ...] = ((),)  # by sample, then by row
    agents: tuple[frozenset[str], ...] = ()  # those that ran, by row

    @staticmethod
    def unscored(record: TeamRecord) -> "Evaluated[Candidate]":
        """That team with its lineage, and no figures yet."""
        return Evaluated(record.team, record.operator, tuple(record.parents), record.generation)

    @property
    def id(self) -> str:
        return self.team.id

    @property
    def rows(self) -> int:
        return len(self.figures)

    @property
    def scores(self) -> NDArray[np.float64]:
        return self.figures[:, _SCORE]

    def contributions(self, rows: int | None = None) -> NDArray[np.float64]:
        """One number for each of the first `rows` rows, whose mean is the objective's value on them."""
        if self.objective.name == "accuracy":
            return self.scores[:rows]
        by_sample = np.array([self.objective.contributions(marks[:rows]) for marks in self.marks])
        return np.asarray(by_sample.mean(axis=0))

    @property
    def value(self) -> float:
        return float(self.contributions().mean())

    def shortfall(self, rows: int | None = None) -> float:
        """How far it misses the task's floors on the first `rows` rows."""
        return fmean(self.objective.shortfall(marks[:rows]) for marks in self.marks)

    def costs(self, objective: str) -> NDArray[np.float64]:
        return self.figures[:, _USD if objective == "usd" else _TOKENS]

    @property
    def usage(self) -> Usage:
        """For one question, as deployed."""
        return Usage(*self.figures[:, _CALLS : _USD + 1].mean(axis=0).tolist())

    @property
    def row_cost(self) -> Usage:
        """For one row of a run, which also scores it, and is not billed for a prompt over the context."""
        billed = self.figures[:, [_CALLS, _BILLED_TOKENS, _BILLED_USD]].mean(axis=0)
        return Usage(*billed.tolist()) + self.scoring

    @property
    def seconds(self) -> float:
        return float(np.median(self.figures[:, _SECONDS]))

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
        return replace(
            self,
            figures=np.vstack([self.figures, _figures(outcomes)]),
            failures=self.failures + Counter(kinds),
            mistakes=self.mistakes + kept,
            marks=(self.marks[0] + self._marks(outcomes),),
            agents=self.agents + tuple(frozenset(step.agent for step in o.trace.steps) for o in outcomes),
        )

    def first(self, rows: int) -> Self:
        """As if it had met no more rows. Its failures and mistakes stay."""
        marks = tuple(sample[:rows] for sample in self.marks)
        return replace(self, figures=self.figures[:rows], marks=marks, agents=self.agents[:rows])

    def resampled(self, outcomes: Sequence[Outcome]) -> Self:
        """With a second sample of every row averaged in."""
        figures, marks = (self.figures + _figures(outcomes)) / 2, (self.marks[0], self._marks(outcomes))
        return replace(self, figures=figures, marks=marks, rescored=True)

    def record(self, dev_rows: int) -> TeamRecord:
        complete, usage = self.rows >= dev_rows, self.usage
        tokens, usd, seconds = np.quantile(self.figures[:, _TOKENS : _SECONDS + 1], 0.95, axis=0)
        ran = Counter(agent for agents in self.agents for agent in agents)
        names = (
            [self.team.names[node] for node in self.team.workers]
            if isinstance(self.team, Genome)
            else sorted(ran)
        )
        return TeamRecord(
            id=self.id,
            team=self.team,
            parents=list(self.parents),
            operator=self.operator,
            generation=self.generation,
            accuracy=self.value,
            tokens=usage.tokens,
            usd=usage.usd,
            seconds=self.seconds,
            complexity=self.team.complexity,
            rows=self.rows,
            complete=complete,
            rescored=self.rescored,
            scores=self.scores.tolist() if complete else [],
            unreadable=self.figures[:, _UNREADABLE].mean(),
            failures=dict(sorted(self.failures.items())),
            shortfall=self.shortfall(),
            shares={name: ran[name] / self.rows for name in names},
            p95_tokens=tokens,
            p95_usd=usd,
            p95_seconds=seconds,
        )

    def _marks(self, outcomes: Sequence[Outcome]) -> tuple[_Mark, ...]:
        if self.objective.name == "accuracy" and not self.objective.floors:
            return ()
        return tuple(_Mark(outcome.gold, replace(outcome.score, feedback="")) for outcome in outcomes)


def _figures(outcomes: Sequence[Outcome]) -> NDArray[np.float64]:
    return np.array([_row(o.trace, o.score) for o in outcomes], dtype=float).reshape(-1, _COLUMNS)


def _row(trace: Trace, score: Score) -> tuple[float, ...]:
    billed = replace(trace, steps=tuple(s for s in trace.steps if s.failure != "overflow"))
    unreadable = score.answer is None
    return (
        score.value,
        trace.calls,
        trace.tokens,
        trace.usd,
        trace.seconds,
        unreadable,
        billed.tokens,
        billed.usd,
    )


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
