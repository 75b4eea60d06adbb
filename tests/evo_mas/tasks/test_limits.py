"""Files that would take gigabytes are refused by a process that may use far less."""

import gzip
import io
import json
import subprocess
import sys
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from evo_mas import limits
from evo_mas.config.task import TaskSettings
from evo_mas.errors import InputError
from evo_mas.tasks.task import load_rows

SPREADSHEET = b"http://schemas.openxmlformats.org/spreadsheetml/2006/main"
CAPPED_READER = """
import json, resource, sys
from pathlib import Path
resource.setrlimit(resource.RLIMIT_DATA, (700_000_000,) * 2)
from evo_mas.config.task_file import load_config
from evo_mas.errors import InputError
from evo_mas.tasks.formats.layout import Layout
from evo_mas.tasks.readers import read_table
messages = {}
for name in sys.argv[1:]:
    try:
        load_config(name) if name.endswith(".toml") else read_table(Path(name), Layout())
    except InputError as error:
        messages[name] = str(error)
print(json.dumps(messages))
"""


def sparse(path):
    with path.open("wb") as file:
        file.truncate(4 * 10**9)


def workbook_with(path, pieces):
    openpyxl.Workbook().save(empty := io.BytesIO())
    with (
        zipfile.ZipFile(empty) as source,
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book,
    ):
        for name in source.namelist():
            with book.open(name, "w") as member:
                member.writelines(pieces if name.endswith("sheet1.xml") else [source.read(name)])


def sheet(rows):
    return [
        b'<worksheet xmlns="%s"><sheetData>' % SPREADSHEET,
        *rows,
        b"</sheetData></worksheet>",
    ]


def workbook_of_repeats(path):
    workbook_with(path, sheet([b'<row><c t="s"><v>0</v></c></row>' * 50_000]))
    with zipfile.ZipFile(path) as book:
        members = {name: book.read(name) for name in book.namelist()}
    members["xl/sharedStrings.xml"] = b'<sst xmlns="%s"><si><t>%s</t></si></sst>' % (
        SPREADSHEET,
        b"x" * 30_000,
    )
    kind = b"application/vnd.openxmlformats-officedocument.spreadsheetml.sharedStrings+xml"
    entry = b'<Override PartName="/xl/sharedStrings.xml" ContentType="%s"/></Types>' % kind
    members["[Content_Types].xml"] = members["[Content_Types].xml"].replace(b"</Types>", entry)
    with zipfile.ZipFile(path, "w") as book:
        for name, content in members.items():
            book.writestr(name, content)


def repeated_text(count):
    return pa.DictionaryArray.from_arrays(pa.array([0] * count, pa.int32()), ["x" * 900_000])


ENTITIES = b"".join(b'<!ENTITY e%d "%s">' % (n + 1, b"&e%d;" % n * 10) for n in range(9))
BOMBS = {
    "huge.csv": (sparse, "100,000,000 bytes"),
    "huge.toml": (sparse, "1,000,000 bytes"),
    "packed.csv.gz": (gzip.compress(b"a" * 10**7, 1) * 200, "once unpacked"),
    "commas.csv.gz": (gzip.compress(b"," * 10**7, 1) * 2, "cells"),
    "wide.csv": (b"a," * 2000 + b"\n", "columns"),
    "lists.json.gz": (gzip.compress(b"[]," * 10**6, 1) * 20, "values"),
    "passage.json": (
        json.dumps([{"context": "x" * 900_000, "qas": [{"question": "q", "answer": "a"}] * 5000}]).encode(),
        "characters in nested rows",
    ),
    "deep.json": (b"[" * 200_000, "nesting"),
    "deepish.jsonl": (b'{"a":' * 40 + b"1" + b"}" * 40, "nesting"),
    "deep.toml": (b"a = " + b"[" * 200_000, "nesting"),
    "dotted.toml": (b"a." * 200_000 + b"a = 1", "nesting"),
    "packed.xlsx": (lambda path: workbook_with(path, [b" " * 10**7] * 11), "once unpacked"),
    "elements.xlsx": (
        lambda path: workbook_with(path, sheet([b"<row>", b"<c/>" * 4 * 10**6, b"</row>"])),
        "elements",
    ),
    "repeats.xlsx": (workbook_of_repeats, "characters once unpacked"),
    "far.xlsx": (lambda path: workbook_with(path, sheet([b'<row r="999999999999"/>'])), "rows"),
    "entities.xlsx": (
        lambda path: workbook_with(
            path, [b'<!DOCTYPE w [<!ENTITY e0 "ha">', ENTITIES, b"]>", *sheet([b"&e9;"])]
        ),
        "not a readable",
    ),
    "long.parquet": (lambda path: pq.write_table(pa.table({"a": pa.nulls(10**7)}), path), "rows"),
    "repeats.parquet": (
        lambda path: pq.write_table(pa.table({"a": repeated_text(5000)}), path, store_schema=False),
        "once unpacked",
    ),
    "nested.parquet": (
        lambda path: pq.write_table(
            pa.table({"a": pa.ListArray.from_arrays([0, 5000], repeated_text(5000))}),
            path,
            store_schema=False,
        ),
        "once unpacked",
    ),
}


@pytest.mark.skipif(sys.platform != "linux", reason="RLIMIT_DATA covers all allocations only on Linux")
def test_bombs_are_refused_under_a_memory_cap(tmp_path):
    for name, (content, _) in BOMBS.items():
        content(tmp_path / name) if callable(content) else (tmp_path / name).write_bytes(content)
    command = [sys.executable, "-c", CAPPED_READER, *BOMBS]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    messages = json.loads(done.stdout)
    assert {
        name: messages.get(name) for name, (_, why) in BOMBS.items() if why not in messages.get(name, "")
    } == {}


def test_an_oversized_row_is_named(tmp_path):
    (tmp_path / "a.csv").write_text(f"text,label\n{'x' * 200_000},a\n{'x' * (limits.ROW_CHARACTERS + 1)},b\n")
    with pytest.raises(InputError, match=r"1 of 2 rows.*\n.*line 3: over the limit of 1,000,000 characters"):
        load_rows(TaskSettings(data="a.csv"), tmp_path)


def test_a_row_that_holds_itself_is_refused(tmp_path):
    record = {"label": "a"}
    record["text"] = record
    with pytest.raises(InputError, match="nesting"):
        load_rows(TaskSettings(data=[record]), tmp_path)
