"""A run as it stands, read without running anything."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from evo_mas.database import is_locked, open_database
from evo_mas.errors import InputError
from evo_mas.models.call_store import CallStore
from evo_mas.store.audit import AuditRecord
from evo_mas.store.diagnosis import DiagnosisRecord
from evo_mas.store.records import (
    GenerationRecord,
    LessonRecord,
    MistakesRecord,
    ProposalRecord,
    RunRecord,
    StageRecord,
    Suspect,
    TeamRecord,
)
from evo_mas.store.row_results import Rows
from evo_mas.store.rows import run_rows
from evo_mas.store.run_store import RunStore
from evo_mas.usage import Usage
from genomes.trace import Outcome


@dataclass(frozen=True)
class Run:
    folder: Path
    record: RunRecord = field(repr=False)
    stages: list[StageRecord] = field(repr=False)
    teams: dict[str, TeamRecord] = field(repr=False)
    generations: list[GenerationRecord] = field(repr=False)
    proposals: list[ProposalRecord] = field(repr=False)
    audits: list[AuditRecord] = field(repr=False)
    mistakes: dict[str, list[Outcome]] = field(repr=False)
    spent: Usage
    spend_by_purpose: dict[str, Usage] = field(repr=False)
    diagnosis: DiagnosisRecord | None = field(default=None, repr=False)
    lessons: list[LessonRecord] = field(default_factory=list, repr=False)

    @property
    def status(self) -> str:
        return self.record.status

    @property
    def front(self) -> list[TeamRecord]:
        return [self.teams[team] for team in self.record.front]

    @property
    def leaders(self) -> list[TeamRecord]:
        """The best teams so far. Until the search ends, some have met only a part of the dev rows."""
        last = [self.generations[-1].selected, *self.generations[-1].front] if self.generations else []
        known = self.record.front if self.status == "finished" else self.record.leaders or last
        return [self.teams[team] for team in dict.fromkeys(known or self.record.front)]

    @property
    def suspects(self) -> list[Suspect]:
        return self.record.suspects

    @property
    def selected(self) -> TeamRecord | None:
        """The operating point chosen on dev."""
        return self.teams.get(self.record.selected)

    @property
    def recommended(self) -> TeamRecord | None:
        """The finalist, start team or baseline that the audit warrants. None before the audit."""
        return self.teams.get(self.record.recommended)

    @property
    def audit(self) -> AuditRecord | None:
        """The look at the audit split that judged the selected team."""
        return self.audits[-1] if self.audits and self.record.recommended else None

    def rows(self, team: str | None = None, split: str | None = None) -> Rows:
        """One result for each row and team. Reading audit rows is recorded as a look."""
        return run_rows(self, team, split)

    def summary(self) -> dict[str, Any]:
        figures = {
            "id",
            "accuracy",
            "tokens",
            "complexity",
            "usd",
            "seconds",
            "rows",
            "complete",
            "unreadable",
        }
        return {
            "status": self.status,
            "reason": self.record.reason,
            "spent": asdict(self.spent) | {"calls": int(self.spent.calls), "tokens": int(self.spent.tokens)},
            "generations": self.generations[-1].index if self.generations else 0,
            "front": [team.model_dump(include=figures) for team in self.front],
            "baseline": self.record.baseline or None,
            "selected": self.record.selected or None,
            "recommended": self.record.recommended or None,
            "audit": self.audit and self.audit.model_dump(mode="json", exclude={"row_ids"}),
            "set_aside": self.record.set_aside,
            "warnings": self.record.warnings,
        }


def open_run(path: str | Path) -> Run:
    """Works while the run is under way, too."""
    folder = Path(path)
    running = is_locked(folder)
    with open_database(folder, write=False) as database, database.snapshot():
        store, calls = RunStore(database), CallStore(database)
        found = store.read(RunRecord)
        if not found:
            raise InputError(f"no search has begun in {folder}; start one with `evo-mas run`")
        record = found[0]
        if record.status == "running" and not running:
            record.status, record.reason = "paused", "The process ended early. Run the same command to go on."
        return Run(
            folder,
            record,
            store.read(StageRecord),
            {team.id: team for team in store.read(TeamRecord)},
            store.read(GenerationRecord),
            store.read(ProposalRecord),
            store.read(AuditRecord),
            {mistakes.id: mistakes.outcomes for mistakes in store.read(MistakesRecord)},
            calls.spent(),
            calls.spend_by_purpose(),
            next(iter(store.read(DiagnosisRecord)), None),
            store.read(LessonRecord),
        )
