import gzip
import json
import tomllib

import pytest
from typer.testing import CliRunner

import evo_mas
from evo_mas.cli.app import app
from evo_mas.config.task_file import load_config
from evo_mas.tasks.task import load_task

TESTS = "def check(candidate):\n    assert candidate() == 1"
# Invented rows in the shapes of published benchmarks: the row, the metric, the fields shown.
SHAPES = {
    "gsm8k": (lambda n: {"question": f"q{n}", "answer": f"Add.\n#### 1,{n:03}"}, "number", ["question"]),
    "math": (
        lambda n: {"problem": f"q{n}", "solution": "So.", "answer": rf"\frac{{1}}{{{n + 2}}}"},
        "math",
        ["problem"],
    ),
    "aqua": (
        lambda n: {"question": f"q{n}", "options": ["A)1", "B)2"], "rationale": "So.", "correct": "B"},
        "choice",
        ["question", "options"],
    ),
    "bbh": (lambda n: {"input": f"q{n}\nOptions:\n(A) x\n(B) y", "target": "(B)"}, "choice", ["input"]),
    "booleans": (lambda n: {"input": f"q{n}", "target": str(n % 2 == 0)}, "label", ["input"]),
    "hotpot": (
        lambda n: {"answer": f"the town {n}", "question": f"q{n}", "context": [["Title", ["One.", " Two."]]]},
        "f1",
        ["context", "question"],
    ),
    "humaneval": (
        lambda n: {"prompt": f"def f{n}():", "entry_point": f"f{n}", "test": TESTS},
        "code",
        ["prompt"],
    ),
    "mbpp": (
        lambda n: {"text": f"q{n}", "code": "def f(): ...", "test_list": ["assert f()", "assert f() > 0"]},
        "code",
        ["text", "test_list.0"],
    ),
    "dates and notes last": (
        lambda n: {"body": f"a long text {n}", "queue": "ab"[n % 2], "at": f"{n + 1}.03.2024", "note": ""},
        "label",
        ["body"],
    ),
    "class numbers": (lambda n: {"text": f"q{n}", "label": n % 8}, "label", ["text"]),
    "scores": (lambda n: {"text": f"q{n}", "label": n % 8 / 5}, "number", ["text"]),
    "amounts": (lambda n: {"text": f"q{n}", "answer": f"{n}.5 kg"}, "number", ["text"]),
    "japanese": (
        lambda n: {"text": f"q{n}", "answer": "配送状況を確認いたします。" * 4 + str(n)},
        "judge",
        ["text"],
    ),
    "own names": (
        lambda n: {"id": n, 'the "body"': f"a long text {n}", "queue": "ab"[n % 2]},
        "label",
        ['the "body"'],
    ),
}


def initialized(data, **options):
    config = load_config(evo_mas.init(data, data.parent / "tasks" / "task.toml", **options))
    return config, load_task(config.task, config.folder)


@pytest.mark.parametrize("shape", SHAPES)
def test_the_written_file_loads_with_the_right_columns_and_metric(tmp_path, shape):
    row, metric, fields = SHAPES[shape]
    lines = "\n".join(json.dumps(row(n)) for n in range(20))
    (data := tmp_path / "rows.jsonl.gz").write_bytes(gzip.compress(lines.encode()))
    config, task = initialized(data)
    assert (config.task.metric, list(task.interface.fields)) == (metric, fields)
    assert config.task.data == "../rows.jsonl.gz" and config.budget.tokens


@pytest.mark.parametrize(
    ("line", "metric"),
    [
        ("What is {n}?,0,4,2,None,B", "choice"),
        ("a long text {n},{label}", "label"),
        ("Where is {n}?,shelf {n}", "exact"),
    ],
)
def test_a_file_without_a_header_keeps_its_first_row(tmp_path, line, metric):
    (data := tmp_path / "rows.csv").write_text(
        "\n".join(line.format(n=n, label="ab"[n % 2]) for n in range(20))
    )
    config, task = initialized(data)
    assert (config.task.metric, len(task.train + task.dev + task.audit)) == (metric, 20)


def test_the_column_numbers_that_pandas_writes_are_not_a_row(tmp_path):
    (data := tmp_path / "rows.csv").write_text(
        "0,1\n" + "".join(f"text {n},{'ab'[n % 2]}\n" for n in range(20))
    )
    assert initialized(data)[1].interface.labels == ("a", "b")


def test_settings_given_in_python_are_written(tmp_path):
    (data := tmp_path / "rows.csv").write_text("text,label\n" + "".join(f"t{n},{n}\n" for n in range(20)))
    config, task = initialized(data, metric="exact", description='Say "it"\n\x7f', split={"dev": 2})
    assert (config.task.metric, config.task.description, len(task.dev)) == ("exact", 'Say "it"\n\x7f', 2)


def test_the_command_shows_a_row_and_never_overwrites_unasked(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "rows.csv").write_text("text,label\n\x1b[2Jwhere is it,a\nhello,b\n")
    result = CliRunner().invoke(app, ["init", "rows.csv", "--metric", "label"])
    assert result.exit_code == 0
    assert "where is it" in result.stdout and "\x1b" not in result.stdout and "too few rows" in result.stderr
    for arguments in ([], ["--out", "rows.csv", "--force"]):
        assert "exists already" in str(CliRunner().invoke(app, ["init", "rows.csv", *arguments]).exception)
    assert tomllib.loads((tmp_path / "task.toml").read_text())["task"]["metric"] == "label"


def test_bad_rows_are_reported_after_the_file_is_written(tmp_path):
    (tmp_path / "rows.csv").write_text("text,label\na,x\nb,\n")
    with pytest.raises(evo_mas.InputError, match="line 3: the answer is empty"):
        evo_mas.init(tmp_path / "rows.csv", tmp_path / "task.toml")
    assert load_config(tmp_path / "task.toml").task.answer == ("label",)


@pytest.mark.parametrize("count", [14, 300])
def test_it_names_the_columns_that_agents_miss_and_an_audit_too_small(tmp_path, count):
    data = tmp_path / "rows.csv"
    lines = [f"{n},late,a rather long text {n},gold,{'ab'[n % 2]}" for n in range(count)]
    data.write_text("\n".join(["id,subject,body,tier,queue", *lines]))
    result = CliRunner().invoke(app, ["init", str(data), "--out", str(tmp_path / "task.toml")])
    assert "hidden   subject, tier (" in result.stdout
    assert ("aim for 300 rows" in result.stderr) == (count < 300)
