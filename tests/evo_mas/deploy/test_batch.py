import asyncio
import csv
import json
import subprocess
import time
from dataclasses import replace

import pytest

import evo_mas
from evo_mas.errors import InputError, Paused
from tests.support.endpoint import STALL, last_message
from tests.support.teams import INTERFACE, PANEL, command, labelled, route, save_rows, save_task, save_team


def read_csv(path):
    with path.open(newline="", encoding="utf-8") as stream:
        return list(csv.DictReader(stream))


def test_rows_come_back_in_order_with_their_own_columns(tmp_path, endpoint):
    endpoint.script = lambda body: "=1+1" if "odd" in last_message(body) else route(body)
    rows = [{"id": f"00{n}", "body": text, "answer": "old"} for n, text in enumerate(["invoice", "", "odd"])]
    data, out = save_rows(tmp_path / "new.csv", rows), tmp_path / "out.csv"
    batch = evo_mas.ask_file(save_team(tmp_path / "t.json"), data, out, columns=["body"])
    written = read_csv(out)
    assert [{name: row[name] for name in rows[0]} for row in written] == rows
    assert [(row["team_answer"], row["reply"], row["failure"]) for row in written] == [
        ("billing", "billing", ""),
        ("", "", "the input is empty"),
        ("", "'=1+1", "unreadable"),
    ]
    assert (batch.rows, batch.answered, batch.spent.calls) == (3, 1, 2)


def test_options_in_a_column_each_are_shown_as_in_the_search(tmp_path, endpoint):
    endpoint.script = lambda body: "Answer: B"
    interface = replace(INTERFACE, fields=("q", "options"), option_fields=("options",), extractor="choice")
    data = save_rows(tmp_path / "new.csv", [{"q": "Which?", "A": "tea", "B": "milk", "C": ""}])
    evo_mas.ask_file(save_team(tmp_path / "t.json", interface=interface), data, tmp_path / "out.jsonl")
    assert last_message(endpoint.bodies[0]) == "q:\nWhich?\n\noptions:\nA. tea\nB. milk"
    assert json.loads((tmp_path / "out.jsonl").read_text())["answer"] == "B"


def test_the_budget_holds_and_raising_it_pays_only_for_the_rest(tmp_path, endpoint):
    team, out = save_team(tmp_path / "t.json", PANEL), tmp_path / "out.csv"
    task = save_task(tmp_path, endpoint.url, more="[budget]\ncalls = 30")
    with pytest.raises(Paused, match="Raise"):
        evo_mas.ask_file(team, tmp_path / "rows.csv", out, task=task)
    assert len(endpoint.requests) <= 30
    assert {row["failure"] for row in read_csv(out)} == {"", "not asked yet"}

    task = save_task(tmp_path, endpoint.url, more="[budget]\ncalls = 90")
    evo_mas.ask_file(team, tmp_path / "rows.csv", out, task=task)
    assert len(endpoint.requests) == 20 * 4
    assert [row["answer"] for row in read_csv(out)] == [row["label"] for row in labelled(20)]


def test_a_killed_batch_pays_again_only_for_the_call_in_flight(tmp_path, endpoint):
    endpoint.script = lambda body: STALL if len(endpoint.requests) == 6 else route(body)
    team, data = save_team(tmp_path / "t.json"), save_rows(tmp_path / "rows.csv", labelled(10))
    arguments = ("ask", team, "--data", data, "--out", tmp_path / "out.csv", "--concurrency", 1)
    with subprocess.Popen(command(*arguments)) as process:
        while len(endpoint.requests) < 6 and process.poll() is None:
            time.sleep(0.01)
        process.kill()
    assert evo_mas.ask_file(team, data, tmp_path / "out.csv").answered == 10
    assert len(endpoint.requests) == 11


@pytest.mark.parametrize(
    "verb", [("ask", "--data", "rows.csv", "--out", "o.csv"), ("eval", "--resume", "kept")]
)
def test_sigterm_is_a_pause_and_nothing_is_paid_twice(tmp_path, endpoint, verb):
    async def script(body):
        if len(endpoint.requests) == 6:
            process.terminate()
            await asyncio.sleep(0.5)
        return route(body)

    endpoint.script = script
    team, task = save_team(tmp_path / "t.json"), save_task(tmp_path, endpoint.url)
    arguments = command(*verb, team, "--task", task, "--concurrency", 1)
    with subprocess.Popen(arguments, cwd=tmp_path) as process:
        assert process.wait() == 3
    assert (subprocess.run(arguments, cwd=tmp_path).returncode, len(endpoint.requests)) == (0, 20)


@pytest.mark.parametrize(
    ("out", "columns", "cause"),
    [
        ("rows.csv", [], "overwritten"),
        ("t.json", [], "overwritten"),
        ("out.xlsx", [], "must end in"),
        ("out.csv", ["body"], "no column 'body', only text, label"),
    ],
)
def test_a_mistake_is_refused_before_any_call(tmp_path, endpoint, out, columns, cause):
    team, data = save_team(tmp_path / "t.json"), save_rows(tmp_path / "rows.csv", labelled(4))
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(InputError, match=cause):
        evo_mas.ask_file(team, data, tmp_path / out, columns=columns)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
    assert not endpoint.requests


def test_an_output_that_was_edited_is_kept_and_its_replies_are_too(tmp_path, endpoint):
    team, data = save_team(tmp_path / "t.json"), save_rows(tmp_path / "rows.csv", labelled(4))
    out = evo_mas.ask_file(team, data, tmp_path / "out.csv").out
    out.write_text("corrected")
    with pytest.raises(InputError, match="overwritten"):
        evo_mas.ask_file(team, data, out)
    assert out.rename(tmp_path / "mine.csv").read_text() == "corrected"
    assert (evo_mas.ask_file(team, data, out).answered, len(endpoint.requests)) == (4, 4)


def test_the_first_of_a_bare_list_of_questions_is_not_lost_as_a_header(tmp_path, endpoint):
    (tmp_path / "new.txt").write_text("My invoice\nMy parcel\n")
    with pytest.raises(InputError, match="Add a header"):
        evo_mas.ask_file(save_team(tmp_path / "t.json"), tmp_path / "new.txt", tmp_path / "out.csv")


def test_cut_off_replies_point_to_the_cap_that_is_in_force(tmp_path, endpoint):
    endpoint.script = lambda body: "word " * 100
    team, data = save_team(tmp_path / "t.json"), save_rows(tmp_path / "rows.csv", labelled(30))
    with pytest.raises(InputError, match=r"max_tokens = 40.*genome file"):
        evo_mas.ask_file(team, data, tmp_path / "out.csv")


def test_half_an_emoji_in_another_column_comes_back_as_it_was(tmp_path, endpoint):
    row = {"text": "My invoice", "preview": "Zoë \ud83d"}
    (tmp_path / "new.jsonl").write_text(json.dumps(row))
    out = evo_mas.ask_file(save_team(tmp_path / "t.json"), tmp_path / "new.jsonl", tmp_path / "out.jsonl").out
    assert json.loads(out.read_bytes())["preview"] == row["preview"]


def test_half_an_emoji_in_a_question_is_answered_and_written_to_csv(tmp_path, endpoint):
    (tmp_path / "new.jsonl").write_text(json.dumps({"text": "My invoice \ud83d"}))
    out = evo_mas.ask_file(save_team(tmp_path / "t.json"), tmp_path / "new.jsonl", tmp_path / "out.csv").out
    assert out.read_text().splitlines()[1].startswith("My invoice ?,billing")


@pytest.mark.parametrize("out", ["out.csv", "out.tsv"])
def test_the_users_cells_come_back_unchanged_and_a_reply_is_no_formula(tmp_path, endpoint, out):
    endpoint.script = lambda body: "=SUM(A1:A9)"
    row = {"text": "- my invoice", "+phone": "+44 20 7946 0000", "handle": "@zoe", "total": "=B2*2"}
    evo_mas.ask_file(save_team(tmp_path / "t.json"), save_rows(tmp_path / "new.csv", [row]), tmp_path / out)
    with (tmp_path / out).open(newline="") as stream:
        [written] = csv.DictReader(stream, delimiter="," if out == "out.csv" else "\t")
    assert written.items() >= (row | {"reply": "'=SUM(A1:A9)"}).items()
