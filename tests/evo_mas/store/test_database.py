import asyncio
import sqlite3
from contextlib import closing

import pytest

from evo_mas.config.models import ModelSettings
from evo_mas.database import DATABASE_FILE, FORMAT_VERSION, LOCK_FILE, is_locked, open_database
from evo_mas.errors import InputError, Paused
from evo_mas.models.call_store import CallStore
from evo_mas.models.gateway import Gateway
from tests.support.calling import call_all, questions
from tests.support.endpoint import completion

MODELS = {"m": ModelSettings(name="m", concurrency=1)}


async def wordy(body):
    return completion("word " * 400)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def execute(folder, statement):
    with closing(sqlite3.connect(folder / DATABASE_FILE, isolation_level=None)) as connection:
        connection.execute(statement)


def test_a_second_writer_is_refused_while_readers_are_welcome(tmp_path):
    folder = tmp_path / "runs" / "50% #1?"
    with open_database(folder, write=True) as writer:
        writer.connection.execute("INSERT INTO records VALUES ('kind', 'key', 'body')")
        with pytest.raises(InputError, match="Another process"):
            open_database(folder, write=True)
        with open_database(folder, write=False) as reader:
            assert reader.connection.execute("SELECT body FROM records").fetchall() == [("body",)]
        assert is_locked(folder)
    assert not is_locked(folder)


@pytest.mark.parametrize(
    "fill",
    [
        lambda folder: (folder / "thesis.txt").write_text("mine"),
        lambda folder: (folder / DATABASE_FILE).write_text(
            "not a database, but long enough to be read as one"
        ),
        lambda folder: execute(folder, "CREATE TABLE theirs (x)"),
    ],
)
@pytest.mark.parametrize("write", [True, False])
def test_a_folder_that_we_did_not_create_is_left_as_it_was(tmp_path, fill, write):
    fill(tmp_path)
    before = contents(tmp_path)
    with pytest.raises(InputError):
        open_database(tmp_path, write=write)
    assert contents(tmp_path) == before


def test_a_file_is_not_a_run_folder(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="run folder"):
        open_database(tmp_path / "file", write=True)


def test_what_a_kill_in_the_first_instant_leaves_is_taken_up(tmp_path):
    (tmp_path / LOCK_FILE).touch()
    execute(tmp_path, "PRAGMA journal_mode = WAL")
    (reply,), _ = call_all(tmp_path, MODELS, questions(1), transport=wordy)
    assert reply.failure is None


@pytest.mark.parametrize("write", [True, False])
def test_a_newer_store_is_refused_untouched(tmp_path, write):
    open_database(tmp_path, write=True).close()
    execute(tmp_path, f"PRAGMA user_version = {FORMAT_VERSION + 1}")
    before = contents(tmp_path)
    with pytest.raises(InputError, match="newer"):
        open_database(tmp_path, write=write)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    "damage", [lambda data: data[: len(data) // 2], lambda data: data[:-8192] + b"x" * 8192]
)
def test_a_damaged_store_is_refused_before_anything_is_paid(tmp_path, damage):
    call_all(tmp_path, MODELS, questions(40), transport=wordy)
    path = tmp_path / DATABASE_FILE
    path.write_bytes(damaged := damage(path.read_bytes()))
    with pytest.raises(InputError, match="damaged"):
        open_database(tmp_path, write=True)
    assert path.read_bytes() == damaged


def test_a_full_disk_pauses_and_loses_only_the_call_in_flight(tmp_path):
    sent = []

    async def transport(body):
        sent.append(body)
        return await wordy(body)

    async def main():
        with open_database(tmp_path, write=True) as database:
            database.connection.execute("PRAGMA max_page_count = 12")
            async with Gateway(MODELS, store=CallStore(database), transport=transport) as gateway:
                await asyncio.gather(*map(gateway.call, questions(40)))

    with pytest.raises(Paused, match="full"):
        asyncio.run(main())
    assert 1 < len(sent) < 40
    _, gateway = call_all(tmp_path, MODELS, questions(40), transport=transport)
    assert len(sent) == gateway.spent.calls == 41
