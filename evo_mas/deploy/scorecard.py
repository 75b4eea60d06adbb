"""What `eval` found: each team's figures, and its comparison with the baseline."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from statistics import fmean
from typing import Any

import numpy as np

from evo_mas.audit.measures import floor_checks, interval
from evo_mas.deploy.teams import TeamFile, team_id
from evo_mas.store.row_results import Rows
from evo_mas.tasks.metrics.classes import ClassScore
from evo_mas.tasks.metrics.objective import FloorCheck, Objective
from evo_mas.usage import Usage
from genomes.file import GenomeFile
from genomes.trace import Outcome
from landscape.audit_statistics import Comparison


@dataclass(frozen=True)
class Scorecard:
    """`accuracy`, here as in a run, is the value of the task's objective."""

    id: str
    names: list[str]
    models: list[str]
    accuracy: float
    interval: tuple[float, float]
    mean_score: float
    tokens: float  # mean a question, like usd
    usd: float
    tokens_p95: float
    usd_p95: float
    latency: dict[str, float]  # seconds of model time on the critical path: median and p95
    agents: dict[str, float]  # the share of questions on which each one ran
    examples: int
    seen: int  # rows that shaped the team, and so flatter it
    unseen_accuracy: float | None
    unreadable: float
    failures: dict[str, int]
    classes: list[ClassScore]
    confusion: dict[str, dict[str, int]]  # rows by true label, then by the label given
    metrics: dict[str, float]  # the named ones
    floors: list[FloorCheck]
    versus_baseline: Comparison | None = None

    @staticmethod
    def of(
        file: TeamFile,
        names: list[str],
        models: list[str],
        objective: Objective,
        outcomes: Sequence[Outcome],
        groups: Sequence[str],
    ) -> "Scorecard":
        traces, shaped = [outcome.trace for outcome in outcomes], file.shaped_by
        unseen = [outcome for outcome in outcomes if outcome.row not in shaped]
        tokens, usd = [trace.tokens for trace in traces], [trace.usd for trace in traces]
        median, p95 = np.percentile([trace.seconds for trace in traces], [50, 95])
        turns = Counter(agent for trace in traces for agent in dict.fromkeys(s.agent for s in trace.steps))
        agents = (
            [file.genome.names[n] for n in file.genome.workers] if isinstance(file, GenomeFile) else turns
        )
        return Scorecard(
            id=team_id(file),
            names=names,
            models=models,
            accuracy=objective.value(outcomes),
            interval=interval(objective, outcomes, groups),
            mean_score=fmean(outcome.score.value for outcome in outcomes),
            tokens=fmean(tokens),
            usd=fmean(usd),
            tokens_p95=float(np.percentile(tokens, 95)),
            usd_p95=float(np.percentile(usd, 95)),
            latency={"median": float(median), "p95": float(p95)},
            agents={agent: turns[agent] / len(traces) for agent in agents},
            examples=len(outcomes),
            seen=len(outcomes) - len(unseen),
            unseen_accuracy=objective.value(unseen) if unseen else None,
            unreadable=fmean(outcome.score.answer is None for outcome in outcomes),
            failures=dict(Counter(trace.failure for trace in traces if trace.failure)),
            classes=objective.by_class(outcomes),
            confusion=objective.confusion(outcomes),
            metrics=objective.named(outcomes),
            floors=floor_checks(objective, outcomes, groups),
        )


@dataclass(frozen=True)
class Evaluation:
    """The top-level figures and the gate are the first team's: in an export, the recommended one."""

    teams: list[Scorecard]
    baseline: str | None  # the name of the team that the others are compared with
    objective: str
    row_count: int  # in the data; `examples` is less when the budget ran out or the service rejected some
    objections: list[str] | None
    spent: Usage
    notes: list[str]
    _rows: Rows = field(repr=False)

    @property
    def accuracy(self) -> float:
        return self.teams[0].accuracy

    @property
    def tokens(self) -> float:
        return self.teams[0].tokens

    @property
    def examples(self) -> int:
        return self.teams[0].examples

    @property
    def passed(self) -> bool:
        return not self.objections

    def rows(self) -> Rows:
        """Each team's result on each row."""
        return self._rows

    def summary(self) -> dict[str, Any]:
        teams = [asdict(team) for team in self.teams]
        return teams[0] | {
            "teams": teams,
            "baseline": self.baseline,
            "objective": self.objective,
            "rows": self.row_count,
            "spent": asdict(self.spent),
            "notes": self.notes,
            "complete": self.examples == self.row_count,
            "gate": None
            if self.objections is None
            else {"passed": self.passed, "objections": self.objections},
        }
