"""Replies by key, and the spend that bought them. Request text is never stored."""

import asyncio
import sqlite3
from collections.abc import Iterable

import orjson

from evo_mas.database import Database, explain, explained, is_locked
from evo_mas.errors import InputError, Paused
from evo_mas.models.call import Reply
from evo_mas.models.spend import Spend
from evo_mas.models.unanswered import Unanswered
from evo_mas.usage import Usage

_COLUMNS = "text, prompt_tokens, completion_tokens, failure, usd, seconds, estimated"
_INSERT = f"INSERT OR IGNORE INTO calls (key, {_COLUMNS}, details) VALUES (?,?,?,?,?,?,?,?,?)"
_KEEP_UNANSWERED = (
    "INSERT INTO records VALUES ('unanswered', '', ?) ON CONFLICT DO UPDATE SET body = excluded.body"
)
_RECENT = 500


class CallStore:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._unsaved: list[Reply] = []
        self._waiting: list[asyncio.Future[None]] = []
        self.ledger = self._read_ledger()
        found = database.read("SELECT body FROM records WHERE kind = 'unanswered'")
        self.unanswered = Unanswered(*found[0]) if found else Unanswered()
        self._select = f"SELECT {_COLUMNS}, {self._details_column()} FROM calls WHERE key=?"

    def spent(self) -> Usage:
        return self._current_ledger().total.spent

    def spend_by_purpose(self) -> dict[str, Usage]:
        accounts = self._current_ledger().accounts
        return {purpose: accounts[purpose].spent for purpose in sorted(accounts) if accounts[purpose].calls}

    def has_replies(self) -> bool:
        with explained(self._database.folder):
            return (
                self._database.connection.execute("SELECT 1 FROM calls WHERE failure IS NULL").fetchone()
                is not None
            )

    def get(self, key: bytes) -> Reply | None:
        try:
            row = self._database.connection.execute(self._select, (key,)).fetchone()
        except sqlite3.Error as error:
            raise explain(error, self._database.folder) from None
        if row is None:
            return None
        text, prompt_tokens, completion_tokens, failure, usd, seconds, estimated, details = row
        extra = orjson.loads(details) if details else ()
        return Reply(
            text, prompt_tokens, completion_tokens, failure, usd, seconds, bool(estimated), key, *extra
        )

    def longest_recent_reply(self) -> int:
        """In tokens."""
        recent = f"SELECT completion_tokens FROM calls ORDER BY rowid DESC LIMIT {_RECENT}"
        return max((tokens for (tokens,) in self._database.read(recent)), default=0)

    def add(self, reply: Reply) -> None:
        """Joins the next commit, together with the ledger that paid for it."""
        self._unsaved.append(reply)

    def forget(self, keys: Iterable[bytes]) -> None:
        self.commit()
        with self._database.transaction() as connection:
            connection.executemany("DELETE FROM calls WHERE key=?", [(key,) for key in keys])

    def saved(self) -> asyncio.Future[None]:
        """Resolves once all added so far is committed. One turn of the event loop shares one commit."""
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._commit_for_waiting)
        self._waiting.append(loop.create_future())
        return self._waiting[-1]

    def commit(self) -> None:
        seconds = self.ledger.seconds
        replies = list(map(_row, self._unsaved))
        accounts = [
            (purpose, a.calls, a.tokens, a.usd, a.reserved_calls, a.reserved_tokens, a.reserved_usd, seconds)
            for purpose, a in self.ledger.accounts.items()
        ]
        with self._database.transaction() as connection:
            connection.executemany(_INSERT, replies)
            connection.executemany("REPLACE INTO spend VALUES (?,?,?,?,?,?,?,?)", accounts)
            connection.execute(_KEEP_UNANSWERED, (self.unanswered.packed(),))
        self._unsaved.clear()

    def _details_column(self) -> str:
        """A run of format 1 lacks it until it is next written to."""
        if not any(column[1] == "details" for column in self._database.read("PRAGMA table_info(calls)")):
            if not self._database.write:
                return "NULL"
            with self._database.transaction() as connection:
                connection.execute("ALTER TABLE calls ADD COLUMN details BLOB")
        return "details"

    def _commit_for_waiting(self) -> None:
        waiting, self._waiting = [future for future in self._waiting if not future.done()], []
        try:
            self.commit()
        except (InputError, Paused) as error:
            for future in waiting:
                future.set_exception(error)
        else:
            for future in waiting:
                future.set_result(None)

    def _current_ledger(self) -> Spend:
        return self.ledger if self._database.write else self._read_ledger()

    def _read_ledger(self) -> Spend:
        with explained(self._database.folder):
            rows = self._database.connection.execute("SELECT * FROM spend").fetchall()
        ledger = Spend(seconds=max((row[7] for row in rows), default=0.0))
        # Reservations that outlived their process are calls lost in flight. They may have been billed.
        writer_is_gone = self._database.write or not is_locked(self._database.folder)
        for row in rows:
            ledger.charge(*row[:4])
            if writer_is_gone:
                ledger.charge(row[0], *row[4:7])
        return ledger


def _row(reply: Reply) -> tuple[object, ...]:
    details = (reply.confidence, reply.cached_tokens, reply.message)
    packed = None if details == (None, 0, None) else orjson.dumps(details)
    usage = (reply.prompt_tokens, reply.completion_tokens)
    return (reply.key, reply.text, *usage, reply.failure, reply.usd, reply.seconds, reply.estimated, packed)
