"""What an audit found. Each `accuracy` is the value of the audit's objective."""

from typing import Literal

from pydantic import BaseModel

from evo_mas.tasks.metrics.classes import ClassScore
from evo_mas.tasks.metrics.objective import FloorCheck

Verdict = Literal["better", "as good and cheaper", "no clear gain", "worse"]
WARRANTS_A_CHANGE: tuple[Verdict, ...] = ("better", "as good and cheaper")
LEAST_MORE_ROWS = 1.2  # times those of an audit; fewer would settle nothing


class Versus(BaseModel):
    """A finalist against one team that it would replace."""

    id: str  # of that team
    difference: float
    interval: tuple[float, float]  # corrected for the number of finalists
    p_value: float  # likewise
    verdict: Verdict
    floors: Literal["nearer", "further"] | None = None  # from the floors than that team, where this decided


class FinalistAudit(BaseModel):
    id: str
    accuracy: float
    interval: tuple[float, float]
    tokens: float
    usd: float = 0.0
    dev_accuracy: float
    difference: float  # from the baseline, paired
    difference_interval: tuple[float, float]  # corrected for the number of finalists
    p_value: float  # likewise
    verdict: Verdict  # the weakest of `versus`, and no gain unless it beats the commonest label
    unreadable: float = 0.0
    calls: float | None = None  # model calls a question
    versus: list[Versus] = []  # the baseline, then the deployed teams
    floors: list[FloorCheck] = []
    metrics: dict[str, float] = {}  # the mean of each named metric
    classes: list[ClassScore] = []
    confusion: dict[str, dict[str, int]] = {}  # rows by true label, then by the label given: "" for none
    scores: list[float] = []  # in the order of the audit's `row_ids`

    @property
    def shortfall(self) -> float:
        return sum(one.floor - one.value for one in self.floors if not one.held and one.value is not None)


class CommonestLabel(BaseModel):
    """What always giving one answer scores."""

    label: str
    accuracy: float


class AuditRecord(BaseModel):
    """One look at the audit split. The top-level verdict and accuracy are those of `subject`."""

    look: int  # from 1
    verdict: Verdict
    exploratory: bool  # these rows had been looked at before
    accuracy: float
    baseline_accuracy: float
    selected: str
    recommended: str
    baseline: FinalistAudit
    finalists: list[FinalistAudit]
    row_ids: list[str]
    groups: int
    margin: float
    alpha: float
    finite_class_bound: float  # of mean scores, whatever the objective
    rows_to_settle: int | None = None
    objective: str = "accuracy"
    deployed: list[str] = []  # the finalists that the user started from
    commonest: CommonestLabel | None = None  # None without labels, or if that answer would miss a floor

    @property
    def teams(self) -> dict[str, FinalistAudit]:
        return {team.id: team for team in (self.baseline, *self.finalists)}

    @property
    def advises_change(self) -> bool:
        return self.recommended not in (self.baseline.id, *self.deployed)

    @property
    def subject(self) -> FinalistAudit:
        """The team that the verdict is about: the one to change to, or else the selected one."""
        return self.teams[self.recommended if self.advises_change else self.selected]
