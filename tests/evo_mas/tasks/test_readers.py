import csv
import gzip
import io
import json
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from evo_mas.config.task import TaskSettings
from evo_mas.errors import InputError
from evo_mas.tasks.formats.layout import Layout
from evo_mas.tasks.readers import read_table
from evo_mas.tasks.task import load_rows

PAIRS = [('Café, "to go"', "None"), ("two\nlines; here", "NA"), ("a\ttab", "007"), ("null", "7")]
RECORDS = [{"text": text, "label": label} for text, label in PAIRS]
JSONL = "".join(json.dumps(record) + "\n" for record in RECORDS)


def delimited(rows=(("text", "label"), *PAIRS), **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows(rows)
    return text.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return book


def pairs(data, **task):
    rows = load_rows(TaskSettings(data=data, **{"metric": "label", **task}), Path())[2]
    return [(row.question.text(), row.gold) for row in rows]


def saved(folder, name, content):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name


FILES = {
    "plain.csv": delimited(),
    "bom.CSV": delimited().encode("utf-8-sig"),
    "windows.csv": delimited(delimiter=";").encode("cp1252"),
    "unicode.txt": delimited(delimiter="\t").encode("utf-16"),
    "tabs.tsv": delimited(delimiter="\t"),
    "sep.csv": "sep=|\n" + delimited(delimiter="|"),
    "titled.csv": "Tickets,\nExported by,admin\n\n" + delimited() + ",\n \n",
    "header.csv": delimited([(" Label ", "TEXT"), *(pair[::-1] for pair in PAIRS)]),
    "indexed.csv": pd.DataFrame(RECORDS).to_csv(),
    "joined.csv": delimited([("text", "label"), *PAIRS[:2], ("text", "label"), *PAIRS[2:]]),
    "joined-bom.csv": "".join("\ufeff" + delimited([("text", "label"), pair]) for pair in PAIRS),
    "packed.csv.gz": gzip.compress(delimited().encode()),
    "lines.jsonl": JSONL.replace("\n", "\r\n\r\n"),
    "lines.json": JSONL,
    "packed.jsonl.gz": gzip.compress(JSONL.encode()),
    "list.json": json.dumps(RECORDS, indent=2),
    "pandas.json": pd.DataFrame(RECORDS).to_json(),
    "columns.json": json.dumps(pd.DataFrame(RECORDS).to_dict("list")),
    "by-id.json": json.dumps({f"q{n}": record for n, record in enumerate(RECORDS)}),
    "wrapped.json": json.dumps({"canary": "x", "examples": RECORDS}),
}


@pytest.mark.parametrize("name", FILES)
def test_every_way_to_save_the_rows_gives_the_same_rows(tmp_path, name):
    assert pairs(saved(tmp_path, name, FILES[name])) == PAIRS


def test_parquet_workbooks_frames_and_dicts_give_the_same_rows(tmp_path):
    pq.write_table(pa.Table.from_pylist(RECORDS), tmp_path / "rows.parquet")
    rows = [["Tickets"], [], [None, "text", "label"], *([None, *pair, None, "a note"] for pair in PAIRS)]
    workbook(Notes=[["Read me"]], Data=rows).save(tmp_path / "rows.xlsx")
    sources = [tmp_path / "rows.parquet", tmp_path / "rows.xlsx", RECORDS]
    for source in [*sources, pd.DataFrame(RECORDS), pa.Table.from_pylist(RECORDS)]:
        assert pairs(source) == PAIRS


def test_a_workbooks_numbers_are_read_as_shown(tmp_path):
    book = workbook(Data=[["text", "label"], ["a", 7], ["b", 0.07], ["c", 3.0], ["d", 0.1 + 0.2]])
    book["Data"]["B2"].number_format, book["Data"]["B3"].number_format = "000", "0%"
    book.save(tmp_path / "rows.xlsx")
    assert [gold for _, gold in pairs(tmp_path / "rows.xlsx")] == ["007", "7%", "3", "0.3"]


def test_a_cell_merged_down_belongs_to_each_of_its_rows(tmp_path):
    rows = [["text", "label"], ["a", "x"], ["b", None], [], ["c_x000D_\nd", None], ["e", "y"], ["f", "z"]]
    book = workbook(Data=rows)
    book["Data"].merge_cells("B2:B5")
    book.save(path := tmp_path / "rows.xlsx")
    assert pairs(path) == [("a", "x"), ("b", "x"), ("c\nd", "x"), ("e", "y"), ("f", "z")]


def test_a_title_of_two_cells_is_not_the_header_of_three_columns(tmp_path):
    path = saved(tmp_path, "rows.csv", "Export,2024-03-05\n\nNr,Frage,Thema\n1,a,x\n2,b,y\n")
    assert read_table(path, Layout()).records[0] == {"Nr": "1", "Frage": "a", "Thema": "x"}


def test_a_tilde_that_names_no_user_is_part_of_the_file_name():
    with pytest.raises(InputError, match="no such file"):
        pairs("~$rows.xlsx")


def test_two_sheets_of_rows_need_a_choice(tmp_path):
    table = [["text", "label"], *PAIRS]
    workbook(Old=table[:3], New=table).save(path := tmp_path / "rows.xlsx")
    with pytest.raises(InputError, match="sheet = 'Old'"):
        pairs(path)
    assert pairs(path, sheet="New") == PAIRS


@pytest.mark.parametrize("missing", [None, float("nan"), pd.NA])
def test_a_frames_missing_value_is_an_empty_answer_not_a_label(missing):
    with pytest.raises(InputError, match="row 2: the answer is empty"):
        pairs(pd.DataFrame({"text": ["a", "b"], "label": ["x", missing]}))


def test_a_tsv_that_quotes_nothing_keeps_its_quotes(tmp_path):
    path = saved(tmp_path, "rows.tsv", 'text\tlabel\n"Hi" he said\ta\n"unclosed\tb\n')
    assert pairs(path) == [('"Hi" he said', "a"), ('"unclosed', "b")]


def test_named_columns_stand_in_for_a_header(tmp_path):
    assert pairs(saved(tmp_path, "rows.csv", delimited(PAIRS)), columns=["text", "label"]) == PAIRS


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "text,label\nok,a\nwell, no,b\n", "line 3 has 3 cells"),
        ("a.csv", 'text,label\nok,a\n"open,b\nnext,c\n', "line 3 has a stray or unclosed quote"),
        ("a.csv", "text,label,Label\nok,a,b\n", "2 columns are named 'label'"),
        ("a.csv", "text,label\nok,a\nTotal,1\n", "line 3: this looks like a row of totals"),
        ("a.csv", "text,label\n", "no rows"),
        ("a.csv", "", "no rows"),
        ("a.csv", b"PK\x03\x04\x14\x00\x00\x00", "not text"),
        ("a.csv", "hello,a\nbye,b\n", "no header"),
        ("a.jsonl", JSONL + '{"text": }\n', "line 5, column 10 is not valid JSON"),
        ("a.jsonl", JSONL + "[1]\n", "line 5 is not an object"),
        ("a.jsonl", JSONL + '{"text": "a", "label": "b", "label": "c"}', "line 5: the key 'label'"),
        ("a.jsonl", JSONL + '{"text": {"a": "\\ud83d"}, "label": "NA"}', "line 5: .* cannot be sent"),
        ("a.json", json.dumps({"old": RECORDS, "new": RECORDS}), "several lists"),
        ("a.jsonl.gz", gzip.compress(JSONL.encode())[:-9], "cannot be read"),
        ("a.xlsx", "text,label", "not a readable .xlsx"),
        ("a.parquet", "text,label", "not a readable Parquet"),
        ("a.xls", "", "Save it as"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_damaged_or_ambiguous_file_is_refused_with_its_cause(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        pairs(saved(tmp_path, name, content))


def test_a_misspelt_file_name_gets_a_suggestion(tmp_path):
    saved(tmp_path, "tickets.csv", delimited())
    with pytest.raises(InputError, match=r"Did you mean 'tickets\.csv'"):
        read_table(tmp_path / "ticket.csv", Layout())


CELL = st.text('ab ,;\t|"\né', min_size=1, max_size=12).map(lambda text: f"{text}x".lstrip(" "))


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.tuples(CELL, CELL), min_size=1, max_size=5), st.sampled_from(",;\t"))
def test_whatever_a_spreadsheet_writes_is_read_back(tmp_path_factory, rows, separator):
    # Tabs inside cells can make each line of a TSV look like a whole row, which is ambiguous.
    assume(separator != "\t" or "\t" not in "".join(map("".join, rows)))
    text = delimited([("text", "label"), *rows], delimiter=separator)
    records = read_table(saved(tmp_path_factory.getbasetemp(), "written.csv", text), Layout()).records
    assert records == [{"text": text, "label": label} for text, label in rows]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.sampled_from(sorted(FILES)), st.integers(0, 120), st.binary(max_size=4), st.integers(0, 4))
def test_a_corrupted_file_never_crashes(tmp_path_factory, name, place, junk, dropped):
    content = FILES[name] if isinstance(FILES[name], bytes) else FILES[name].encode()
    path = saved(tmp_path_factory.getbasetemp(), name, content[:place] + junk + content[place + dropped :])
    try:
        assert pairs(path)
    except InputError as error:
        assert name in str(error)


REGIONS = {
    "cp1251": ["Где моя посылка", "Верните деньги за заказ"],
    "cp932": ["荷物がまだ届きません①", "返金をお願いします"],
    "gbk": ["我的包裹还没到", "请给我退款"],
    "cp950": ["我的包裹還沒到", "請給我退款"],
    "cp949": ["택배가 아직 안 왔어요", "환불해 주세요"],
    "cp1250": ["Gdzie jest moja przesyłka", "Proszę o zwrot, źle naliczono opłatę"],
    "cp1252": ["Où est ma commande à 12 € ?", "Très déçu, à bientôt"],
    "utf-8": ["a\x01\x02 b\0 é +AGE- ~{ab~}", "\x1b[2J"],
}


@pytest.mark.parametrize("plain_rows", [0, 30_000])
@pytest.mark.parametrize("encoding", REGIONS)
def test_what_excel_saves_in_each_region_is_read_as_written(tmp_path, encoding, plain_rows):
    texts = ["where is it"] * plain_rows + REGIONS[encoding] * 3
    content = delimited([("text", "label"), *((text, "a") for text in texts)]).encode(encoding)
    assert [row["text"] for row in read_table(saved(tmp_path, "a.csv", content), Layout()).records] == texts


def test_encoding_overrides_detection_for_the_tasks_own_files(tmp_path):
    content = "text,label\nИщи,a\n"
    task = TaskSettings(data=saved(tmp_path, "a.csv", content.encode("cp866")), encoding="cp866")
    for other in (None, saved(tmp_path, "b.csv", content), saved(tmp_path, "c.csv", content.encode("cp866"))):
        assert load_rows(task, Path(), other)[2][0].question.text() == "Ищи"
    with pytest.raises(InputError, match="not text in utf-8"):
        pairs(task.data, encoding="utf-8")
