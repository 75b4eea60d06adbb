"""What an audit found."""

from typing import Literal

from pydantic import BaseModel

Verdict = Literal["better", "as good and cheaper", "no clear gain", "worse"]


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
    verdict: Verdict
    unreadable: float = 0.0


class AuditRecord(BaseModel):
    """One look at the audit split. The top-level verdict and accuracy are the selected team's."""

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
    finite_class_bound: float
    rows_to_settle: int | None = None
