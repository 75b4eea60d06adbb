"""A worker's copy of a cell's store. Nothing counts as written until the study's own copy has it too.

A call is reserved for in the store before it is sent, and its reply is stored before it is used. So a lost
worker loses only its calls in flight, those are charged, and a worker that is cut off cannot spend.
"""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, cast

from evo_mas.database import Database

Statements = list[tuple[str, list[Sequence[Any]]]]


class MirroredDatabase(Database):
    def __init__(self, own: Database, send: Callable[[Statements], object]) -> None:
        super().__init__(own.folder, own.connection, True, ExitStack())
        self._send = send

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """Waiting for `send` holds the event loop up, and what arrives meanwhile shares the next commit."""
        with super().transaction() as connection:
            recorder = _Recorder(connection)
            yield cast(sqlite3.Connection, recorder)
            if recorder.statements:
                self._send(recorder.statements)


def apply(statements: Statements, database: Database) -> None:
    with database.transaction() as connection:
        for statement, rows in statements:
            connection.executemany(statement, rows)


class _Recorder:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self.statements: Statements = []
        self._connection = connection

    def execute(self, statement: str, values: Sequence[Any] = ()) -> None:
        self.executemany(statement, [values])

    def executemany(self, statement: str, rows: Iterable[Sequence[Any]]) -> None:
        if listed := list(rows):
            self._connection.executemany(statement, listed)
            self.statements.append((statement, listed))
