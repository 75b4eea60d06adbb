"""What `eval` found: each team's figures, its comparison with the baseline, and the gate."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from evo_mas.errors import InputError
from evo_mas.tasks.rows import Row
from evo_mas.usage import Usage
from genomes.file import GenomeFile
from genomes.trace import Outcome
from landscape.audit_statistics import Comparison, interval
from landscape.points import ROUNDING


@dataclass(frozen=True)
class Scorecard:
    id: str
    names: list[str]
    models: list[str]
    accuracy: float
    interval: tuple[float, float]
    tokens: float  # mean a question, like usd
    usd: float
    latency: dict[str, float]  # seconds of model time on the critical path: median and p95
    examples: int
    seen: int  # rows that shaped the team, and so flatter it
    unseen_accuracy: float | None
    unreadable: float
    failures: dict[str, int]
    versus_baseline: Comparison | None = None

    @staticmethod
    def of(
        file: GenomeFile,
        names: list[str],
        models: list[str],
        rows: Sequence[Row],
        outcomes: Sequence[Outcome],
    ) -> "Scorecard":
        scores, traces = [outcome.score.value for outcome in outcomes], [o.trace for o in outcomes]
        shaped = file.shaped_by
        unseen = [score for row, score in zip(rows, scores, strict=True) if row.id not in shaped]
        median, p95 = np.percentile([trace.seconds for trace in traces], [50, 95])
        return Scorecard(
            id=file.genome.id,
            names=names,
            models=models,
            accuracy=float(np.mean(scores)),
            interval=interval(scores, [row.group for row in rows]),
            tokens=float(np.mean([trace.tokens for trace in traces])),
            usd=float(np.mean([trace.usd for trace in traces])),
            latency={"median": float(median), "p95": float(p95)},
            examples=len(rows),
            seen=len(rows) - len(unseen),
            unseen_accuracy=float(np.mean(unseen)) if unseen else None,
            unreadable=float(np.mean([outcome.score.answer is None for outcome in outcomes])),
            failures=dict(Counter(trace.failure for trace in traces if trace.failure)),
        )


@dataclass(frozen=True)
class Gate:
    min_accuracy: float | None = None
    compares: bool = False  # with a deployed team
    max_drop: float | None = None

    def __post_init__(self) -> None:
        for name, value in (("--min-accuracy", self.min_accuracy), ("--max-drop", self.max_drop)):
            if value is not None and not 0 <= value <= 1:
                raise InputError(f"{name} is a fraction from 0 to 1, not {value:g}")
        if self.max_drop is not None and not self.compares:
            raise InputError("--max-drop needs --against, the team to compare with")

    def objections(self, accuracy: float, deployed: float | None, asked: int, rows: int) -> list[str] | None:
        """Why a team does not pass, given the deployed one's accuracy. None when no gate was asked for."""
        if self.min_accuracy is None and deployed is None:
            return None
        found = []
        if asked < rows:
            found.append(f"only {asked} of {rows} rows were scored")
        if self.min_accuracy is not None and accuracy < self.min_accuracy - ROUNDING:
            found.append(f"accuracy {accuracy:.4f} is under {self.min_accuracy:g}")
        allowed = self.max_drop or 0.0
        if deployed is not None and (drop := deployed - accuracy) > allowed + ROUNDING:
            found.append(f"accuracy is {drop:.4f} under the deployed team's; {allowed:g} is allowed")
        return found


@dataclass(frozen=True)
class Evaluation:
    """The top-level figures and the gate are the first team's: in an export, the recommended one."""

    teams: list[Scorecard]
    baseline: str | None  # the name of the team that the others are compared with
    rows: int  # in the data; `examples` is less when the budget ran out or the service rejected some
    objections: list[str] | None
    spent: Usage
    notes: list[str]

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

    def summary(self) -> dict[str, Any]:
        whole = asdict(self)
        objections = whole.pop("objections")
        gate = None if objections is None else {"passed": self.passed, "objections": objections}
        return {**whole["teams"][0], **whole, "complete": self.examples == self.rows, "gate": gate}
