"""A run keeps each team's result on each row, so that reading them needs neither the data nor a call."""

from __future__ import annotations

import json
import shlex
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import astuple, replace
from typing import TYPE_CHECKING, Any

from evo_mas.database import Database, open_database
from evo_mas.errors import InputError
from evo_mas.store.row_results import RowResult, Rows
from genomes.genome import WorkedExample, content_id
from genomes.trace import Outcome

if TYPE_CHECKING:
    from evo_mas.store.run import Run

_KEPT_SPLITS = ("dev", "audit")
LOOKED = "Reading audit rows is recorded as a look: they cannot judge a team that is made after it."
ResultPair = tuple[RowResult, RowResult]  # the baseline's result, and the team's

# Kinds of record: a row's input; a batch of one team's results; audit rows that were read; the pool.
_INPUT, _RESULTS, _READING, _POOL = "row", "results", "reading", "pool"


class RowStore:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._inputs: set[str] = set()  # an input is stored once, for all teams

    def keep(self, split: str, team: str, outcomes: Sequence[Outcome]) -> None:
        """A later result for a row replaces an earlier one."""
        inputs = {outcome.row: outcome.question for outcome in outcomes if outcome.row not in self._inputs}
        results = [vars(RowResult.of(outcome, team, split)) | {"input": ""} for outcome in outcomes]
        key = f"{split}/{team}/{content_id([outcome.row for outcome in outcomes])}"
        _put(self._database, [*((_INPUT, *entry) for entry in inputs.items()), (_RESULTS, key, results)])
        self._inputs.update(inputs)

    def keep_pool(self, examples: Iterable[WorkedExample]) -> None:
        _put(self._database, [(_POOL, "", [astuple(example) for example in examples])])


def stored_pool(database: Database) -> list[WorkedExample]:
    return [WorkedExample(*example) for _, pool in _get(database, _POOL) for example in pool]


def read_audit_rows(database: Database) -> set[str]:
    """The audit rows that the user has been shown."""
    return {row for _, rows in _get(database, _READING) for row in rows}


def record_look(run: Run, rows: Collection[str]) -> bool:
    """Whether any of `rows` is an audit row. Comes before they are shown, and fails if it cannot record."""
    audited = set(rows).intersection(run.record.splits["audit"])
    with open_database(run.folder, write=False) as database:
        unrecorded = sorted(audited - read_audit_rows(database))
    if unrecorded:
        try:
            with open_database(run.folder, write=True) as database:
                _put(database, [(_READING, content_id(unrecorded), unrecorded)])
        except InputError as error:
            raise InputError(f"a look at audit rows has to be recorded in the run. {error}") from None
    return bool(audited)


def has_rows(run: Run) -> bool:
    with open_database(run.folder, write=False) as database:
        return bool(database.read("SELECT 1 FROM records WHERE kind = ? LIMIT 1", (_RESULTS,)))


def run_rows(run: Run, team: str | None = None, split: str | None = None) -> Rows:
    """Of the team with that id, or else of the front, the finalists and the baseline."""
    if split not in (None, *_KEPT_SPLITS):
        raise InputError(f"the split is dev or audit, not {split!r}")
    names = {part: getattr(run.record, part) for part in ("recommended", "selected", "baseline")}
    finalists = [finalist.id for finalist in run.audit.finalists] if run.audit else []
    teams = [names.get(team, team)] if team else [*names.values(), *finalists, *run.record.front]
    if team and teams[0] not in run.teams:
        raise InputError(f"the run has no team {team!r}")
    # Until the audit has given its verdict, its rows are not to be seen.
    splits = [name for name in _KEPT_SPLITS if split in (None, name) and (name == "dev" or run.audits)]
    results = _stored(run, list(dict.fromkeys(filter(None, teams))), splits, names)
    if not results:
        raise InputError(
            f"{run.folder} has kept no such rows. This scores its teams from the replies that it has "
            f"stored: evo-mas eval {shlex.quote(str(run.folder))} --task TASK --split dev --rows FILE"
        )
    return Rows(results, [LOOKED] if record_look(run, [result.row for result in results]) else [])


def changed_rows(run: Run, team: str, baseline: str) -> tuple[list[ResultPair], list[ResultPair]]:
    """The dev rows on which `team` scores higher than `baseline`, and those on which it scores lower."""
    before = {(result.row, result.gold): result for result in _stored(run, [baseline], ["dev"], {})}
    pairs = [
        (before[result.row, result.gold], result)
        for result in _stored(run, [team], ["dev"], {})
        if (result.row, result.gold) in before
    ]
    fixed = [(old, new) for old, new in pairs if new.score > old.score]
    return fixed, [(old, new) for old, new in pairs if new.score < old.score]


def _stored(run: Run, teams: Sequence[str], splits: Sequence[str], names: dict[str, str]) -> list[RowResult]:
    results = []
    with open_database(run.folder, write=False) as database, database.snapshot():
        inputs = dict(_get(database, _INPUT))
        for team in teams:
            name = " ".join(part for part in names if names[part] == team)
            for split in splits:
                batches = _get(database, _RESULTS, f"{split}/{team}/")
                entries = _in_order([e for _, batch in batches for e in batch], run.record.splits[split])
                results += [replace(RowResult(**e), input=inputs[e["row"]], name=name) for e in entries]
    return results


def _in_order(entries: list[dict[str, Any]], rows: Sequence[str]) -> list[dict[str, Any]]:
    """The latest entry for each of `rows`. Copies of a question share an id, but may differ in their gold."""
    by_gold: dict[str, dict[str, dict[str, Any]]] = {}
    for entry in reversed(entries):
        by_gold.setdefault(entry["row"], {}).setdefault(entry["gold"], entry)
    ordered, copies = [], Counter[str]()
    for row in filter(by_gold.__contains__, rows):
        ordered.append(list(by_gold[row].values())[copies[row] % len(by_gold[row])])
        copies[row] += 1
    return ordered


def _put(database: Database, records: Iterable[tuple[str, str, object]]) -> None:
    with database.transaction() as connection:
        bodies = [(kind, key, json.dumps(body).encode()) for kind, key, body in records]
        connection.executemany("REPLACE INTO records VALUES (?, ?, ?)", bodies)


def _get(database: Database, kind: str, prefix: str = "") -> list[tuple[str, Any]]:
    query = "SELECT key, body FROM records WHERE kind = ? AND key GLOB ? ORDER BY rowid"
    try:
        return [(key, json.loads(body)) for key, body in database.read(query, (kind, f"{prefix}*"))]
    except ValueError:
        raise InputError(f"the run's store is damaged: a {kind} record cannot be read") from None
