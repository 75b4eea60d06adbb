"""What a diagnosis found. It is kept in the run's store, and `--json` prints it."""

from typing import Literal

from pydantic import BaseModel

from evo_mas.usage import Usage
from genomes.genome import Genome, PromptSet

Advice = Literal["keep the baseline", "tune an agent", "co-evolve", "inconclusive"]
VariantKind = Literal["rewording", "worked examples", "second agent", "lessons", "retrieval", "reasoning"]


class VariantRecord(BaseModel):
    """A candidate, against the baseline on the same rows."""

    id: str
    change: VariantKind
    agent: str  # the one that was changed or added
    team: Genome | PromptSet
    rows: int  # fewer for those that were screened out
    accuracy: float
    gain: float
    tokens: float  # mean a question


class HeadroomRecord(BaseModel):
    worthwhile: bool
    threshold: float
    rows: int
    baseline_accuracy: float
    baseline_tokens: float
    best: VariantRecord
    gain: float  # the best candidate's, less what picking the best of many adds
    p_value: float  # one-sided, corrected for the number of candidates
    gain_at_most: float  # one-sided 95% limit for the candidates that met every row
    candidates: list[VariantRecord]


class EffectRecord(BaseModel):
    f: float | None  # None: infinite
    df: tuple[int, int]
    p_value: float  # with the Huynh-Feldt correction
    p_uncorrected: float
    share: float  # of the variance


class GridRecord(BaseModel):
    agents: tuple[str, str]  # the second reads the first
    prompts: tuple[list[str], list[str]]
    rows: int
    accuracy: list[list[float]]  # by the first agent's prompt, then the second's
    first: EffectRecord
    second: EffectRecord
    interaction: EffectRecord
    question_share: float
    residual_share: float
    autocorrelation: float | None


class CouplingRecord(BaseModel):
    coupled: bool
    grid: GridRecord | None = None
    untested: str = ""  # why there is no grid


class DiagnosisRecord(BaseModel):
    advice: Advice
    agent: str | None  # the one to tune
    headroom: HeadroomRecord
    coupling: CouplingRecord
    baseline: str
    data_hash: str
    cost: Usage  # of all its calls, those found in the store included
    spent: Usage  # billed this time
    warnings: list[str] = []
