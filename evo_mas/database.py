"""A run's folder and its SQLite file: one writer, any number of readers."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from types import TracebackType
from typing import Any

from filelock import FileLock, Timeout

from evo_mas.errors import InputError, Paused

DATABASE_FILE = "run.sqlite"
LOCK_FILE = "run.lock"
FORMAT_VERSION = 2
APPLICATION_ID = int.from_bytes(b"EMAS")

_SCHEMA = f"""
BEGIN;
CREATE TABLE records (kind TEXT, key TEXT, body BLOB, PRIMARY KEY (kind, key));
CREATE TABLE calls (
    key BLOB PRIMARY KEY, text TEXT, prompt_tokens INTEGER, completion_tokens INTEGER,
    failure TEXT, usd REAL, seconds REAL, estimated INTEGER
);
CREATE TABLE spend (
    purpose TEXT PRIMARY KEY, calls INTEGER, tokens INTEGER, usd REAL,
    reserved_calls INTEGER, reserved_tokens INTEGER, reserved_usd REAL, seconds REAL
) WITHOUT ROWID;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


class Database:
    """An open store. Statements commit at once unless they run in `transaction`.

    SQLite errors that leave the `with` block, or a transaction, become messages for the user.
    """

    def __init__(self, folder: Path, connection: sqlite3.Connection, write: bool, closing: ExitStack) -> None:
        self.folder = folder
        self.connection = connection
        self.write = write
        self._closing = closing

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """All or nothing. Do not await inside: the connection is shared."""
        with explained(self.folder), self.connection:
            self.connection.execute("BEGIN")
            yield self.connection

    def read(self, query: str, values: tuple[str | bytes | int, ...] = ()) -> list[Any]:
        with explained(self.folder):
            return self.connection.execute(query, values).fetchall()

    def snapshot(self) -> AbstractContextManager[sqlite3.Connection]:
        """Reads inside it see one moment of a run that is being written."""
        return self.transaction()

    def close(self) -> None:
        self._closing.close()

    def __enter__(self) -> "Database":
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close()
        if isinstance(error, sqlite3.Error):
            raise explain(error, self.folder) from None


def open_database(folder: Path | str, *, write: bool) -> Database:
    folder = Path(folder)
    with ExitStack() as closing, explained(folder):
        if write:
            closing.callback(_claim(folder).release)
        elif not (folder / DATABASE_FILE).is_file():
            raise InputError(f"{folder} is not a run: it has no {DATABASE_FILE}.")
        connection = _connect(folder, write)
        closing.callback(connection.close)
        _prepare(connection, folder, write)
        return Database(folder, connection, write, closing.pop_all())


def is_locked(folder: Path | str) -> bool:
    """Whether a process is running this run now. The system frees the lock when its holder dies."""
    path = Path(folder) / LOCK_FILE
    try:
        if path.exists():
            with FileLock(path, timeout=0):
                pass
    except Timeout:
        return True
    except OSError:
        pass  # A folder that we may only read.
    return False


@contextmanager
def explained(folder: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise explain(error, folder) from None


def explain(error: sqlite3.Error, folder: Path) -> Exception:
    path = folder / DATABASE_FILE
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
        return Paused(
            f"Cannot write {path}: {error}. The disk may be full. What was stored is intact: "
            "free some space and run the same command again."
        )
    if code in (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_PERM, sqlite3.SQLITE_BUSY):
        return InputError(f"Cannot use {path}: {error}.")
    return InputError(f"{path} is damaged ({error}). Restore it from a copy, or start in a new folder.")


def _claim(folder: Path) -> FileLock:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        _refuse_foreign(folder)
        lock = FileLock(folder / LOCK_FILE, thread_local=False)
        lock.acquire(timeout=0.5)  # `is_locked` holds it for an instant
    except Timeout:
        raise InputError(f"Another process is running {folder}. Wait for it to end, or stop it.") from None
    except OSError as error:
        raise InputError(f"Cannot use {folder} as a run folder: {error.strerror}.") from None
    return lock


def _refuse_foreign(folder: Path) -> None:
    """Runs before the lock file is made, so that a refused folder is left as it was."""
    names = {path.name for path in folder.iterdir()}
    if DATABASE_FILE in names:
        with ExitStack() as closing:
            connection = _connect(folder, write=False)
            closing.callback(connection.close)
            if not _is_blank(connection):
                _check_format(connection, folder)
                return
    # A kill in the first instant leaves only these.
    if any(name != LOCK_FILE and not name.startswith(DATABASE_FILE) for name in names):
        raise InputError(f"{folder} is not empty and holds no readable run. Choose a new or empty folder.")


def _connect(folder: Path, write: bool) -> sqlite3.Connection:
    path = (folder / DATABASE_FILE).resolve()
    # Readers ask for "rw" too: only that can roll back after a kill and tidy the WAL away on closing.
    options = "mode=rwc" if write else "mode=rw"
    if not write and not os.access(folder, os.W_OK) and not Path(f"{path}-wal").exists():
        options = "immutable=1"  # an archived run, beside which SQLite cannot make its WAL files
    address = f"{path.as_uri()}?{options}"
    connection = sqlite3.connect(address, uri=True, isolation_level=None, timeout=10, check_same_thread=False)
    connection.execute("PRAGMA trusted_schema = OFF")
    return connection


def _prepare(connection: sqlite3.Connection, folder: Path, write: bool) -> None:
    if not write:
        connection.execute("PRAGMA query_only = ON")
        if _is_blank(connection):
            raise InputError(f"{folder} holds no run yet.")
        _check_format(connection, folder)
        return
    connection.execute("PRAGMA journal_mode = WAL")
    # A commit survives a killed process. A power cut can lose the last ones, but never the file.
    connection.execute("PRAGMA synchronous = NORMAL")
    connection.execute("PRAGMA cache_size = -16000")
    if _is_blank(connection):
        connection.executescript(_SCHEMA)
    elif (finding := connection.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
        raise sqlite3.DatabaseError(" ".join(finding.split()))
    elif _format(connection) < FORMAT_VERSION:
        # Format 2 only adds kinds of record, and fields with defaults. Older releases would drop those.
        connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def _format(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def _is_blank(connection: sqlite3.Connection) -> bool:
    return connection.execute("SELECT 1 FROM sqlite_master").fetchone() is None


def _check_format(connection: sqlite3.Connection, folder: Path) -> None:
    if connection.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise InputError(f"{folder / DATABASE_FILE} was not made by evo-mas. Choose another folder.")
    if (version := _format(connection)) > FORMAT_VERSION:
        raise InputError(
            f"{folder} was written by a newer evo-mas (format {version}; this one reads {FORMAT_VERSION}). "
            "Upgrade evo-mas to open it."
        )
