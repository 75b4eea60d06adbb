"""Reads and writes a run's records."""

import hashlib
from collections.abc import Iterable
from typing import TypeVar

from pydantic import BaseModel, TypeAdapter, ValidationError

from evo_mas.database import Database
from evo_mas.errors import InputError
from evo_mas.store import records
from evo_mas.store.audit import AuditRecord
from evo_mas.store.diagnosis import DiagnosisRecord
from genomes.trace import Score

Record = TypeVar("Record", bound=BaseModel)

# For each type of record: its kind in the table, and the field that tells records of that kind apart.
_KINDS: dict[type[BaseModel], tuple[str, str | None]] = {
    records.RunRecord: ("run", None),
    records.StageRecord: ("leg", "index"),
    records.TeamRecord: ("team", "id"),
    records.LessonRecord: ("lesson", "id"),
    records.MistakesRecord: ("mistakes", "id"),
    records.ProposalRecord: ("proposal", "index"),
    records.GenerationRecord: ("generation", "index"),
    AuditRecord: ("audit", "look"),
    DiagnosisRecord: ("diagnosis", None),
}
_SCORE = TypeAdapter(Score)


class RunStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def read(self, record_type: type[Record]) -> list[Record]:
        """All records of one type, in the order in which they were first written."""
        kind = _KINDS[record_type][0]
        rows = self._database.read("SELECT body FROM records WHERE kind = ? ORDER BY rowid", (kind,))
        try:
            return [record_type.model_validate_json(body) for (body,) in rows]
        except ValidationError as error:
            raise InputError(f"the run's store is damaged: a {kind} record cannot be read") from error

    def write(self, *written: BaseModel) -> None:
        """All or none."""
        self._put((*_address(record), record.model_dump_json(by_alias=True).encode()) for record in written)

    def forget_plan(self) -> None:
        """For a run that starts over before it has any result. Paid calls stay."""
        with self._database.transaction() as connection:
            connection.execute("DELETE FROM records WHERE kind IN ('leg', 'team', 'mistakes')")

    def forget_scores(self) -> None:
        with self._database.transaction() as connection:
            connection.execute("DELETE FROM records WHERE kind = 'score'")

    def has_results(self) -> bool:
        """Whether more than the baseline is on record."""
        stages = self.read(records.StageRecord)
        searched = self._database.read("SELECT 1 FROM records WHERE kind = 'generation' LIMIT 1")
        return bool(searched) or any(stage.phase != "search" for stage in stages)

    def score(self, row: str, reply: str) -> Score | None:
        query = "SELECT body FROM records WHERE kind = 'score' AND key = ?"
        found = self._database.read(query, (_score_key(row, reply),))
        return _SCORE.validate_json(found[0][0]) if found else None

    def keep_score(self, row: str, reply: str, score: Score) -> Score:
        """The first score of a reply stands."""
        if known := self.score(row, reply):
            return known
        self._put([("score", _score_key(row, reply), _SCORE.dump_json(score))])
        return score

    def _put(self, rows: Iterable[tuple[str, str, bytes]]) -> None:
        with self._database.transaction() as connection:
            connection.executemany(
                "INSERT INTO records VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET body = excluded.body", rows
            )


def _address(record: BaseModel) -> tuple[str, str]:
    kind, field = _KINDS[type(record)]
    return kind, str(getattr(record, field)) if field else ""


def _score_key(row: str, reply: str) -> str:
    return hashlib.sha256(f"{row}\0{reply}".encode(errors="replace")).hexdigest()[:32]
