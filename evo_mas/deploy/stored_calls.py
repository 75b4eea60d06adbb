"""Where `eval` and batch `ask` keep paid replies, so that a second try does not pay for them again."""

from pathlib import Path

from evo_mas.database import Database, open_database
from evo_mas.errors import InputError
from evo_mas.models.call import Reply
from evo_mas.models.call_store import CallStore


def open_calls(folder: str | Path) -> Database:
    database = open_database(folder, write=True)
    if database.read("SELECT 1 FROM records WHERE kind IN ('run', 'diagnosis') LIMIT 1"):
        database.close()
        raise InputError(f"{folder} is a run, whose budget these calls would use up; name a new folder")
    return database


def call_store(database: Database, run: Database | None) -> CallStore:
    return OverRun(database, run) if run else CallStore(database)


class OverRun(CallStore):
    """Also gives the replies that a run has paid for. The run itself is only read."""

    def __init__(self, database: Database, run: Database) -> None:
        super().__init__(database)
        self._run = CallStore(run)
        self.reused: set[bytes] = set()

    def get(self, key: bytes) -> Reply | None:
        if reply := self._run.get(key):
            self.reused.add(key)
        return reply or super().get(key)
