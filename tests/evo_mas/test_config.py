import json

import pytest

from evo_mas.config.models import JUDGE, OPTIMIZER
from evo_mas.config.task_file import load_config
from evo_mas.errors import InputError
from evo_mas.user_code import load_function

TASK = '[task]\ndata = "rows.csv"\n'
MODEL = '[model]\nname = "m"\n'
KEYED = {
    "name": "m",
    "base_url": "http://127.0.0.1:1/v1",
    "api_key_env": "KEY",
    "headers_env": {"X-Team": "TEAM"},
    "query": {"api-version": "1"},
    "prices": {"input": 1, "output": 2},
    "timeout": 7,
}


def load(tmp_path, text, encoding="utf-8"):
    (tmp_path / "task.toml").write_bytes(text.encode(encoding))
    return load_config(tmp_path / "task.toml")


def with_models(model, **tables):
    return load_config({"task": {"data": "rows.csv"}, "model": model, **tables})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_task_file_reads_the_same_however_it_was_saved(tmp_path, encoding):
    config = load(tmp_path, (TASK + 'description = "Café"\n' + MODEL).replace("\n", "\r\n"), encoding)
    assert (config.task.description, config.folder) == ("Café", tmp_path)
    assert list(config.models) == ["m", OPTIMIZER, JUDGE]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TASK + 'metrik = "label"\n' + MODEL, "[task] has no setting 'metrik'. Did you mean 'metric'?"),
        (TASK + 'metric = "lable"\n' + MODEL, "Did you mean 'label'?"),
        ('[task]\ndat = "rows.csv"\n' + MODEL, "Did you mean 'data'?"),
        (TASK + '[modle]\nname = "m"\n', "Did you mean 'model'?"),
        (
            TASK + MODEL + "temprature = 1\n",
            "[model] has no setting 'temprature'. Did you mean 'temperature'?",
        ),
        (TASK + MODEL + "seed = 1\n", "It belongs in [search]."),
        (TASK + MODEL + "prices = { input = 1, ouput = 2 }\n", "[model.prices] has no setting 'ouput'"),
        (TASK + MODEL + '[search]\nmode = "coevolv"\n', "Did you mean 'coevolve'?"),
        (TASK + MODEL + "[budget]\ntokens = -1\n", "[budget] tokens: should be greater than 0"),
        (TASK + MODEL + "[budget]\ntokens = 2,000\n", "2_000_000"),
        (TASK + "split = { dev = 1.5 }\n" + MODEL, "[task] split.dev: should be a number of rows"),
        ('[task]\ndata = { train = "a.csv", test = "b.csv" }\n' + MODEL, "named train, dev and audit"),
        ('[task]\ndata = "C:\\Users\\rows.csv"\n' + MODEL, "single quotes"),
        ("[task]\ndata = \u201crows.csv\u201d\n" + MODEL, "straight quotes"),
        (TASK + MODEL + "[search]\npolish = True\n", "lower case"),
        (TASK + 'description = "One.\nTwo."\n' + MODEL, 'between """'),
        (TASK + 'description = "Say "yes"."\n' + MODEL, 'between """'),
        (TASK + 'rubric = "rubric.txt"\n' + MODEL, "[task] rubric: should be the text itself"),
        (TASK, "[model] is missing"),
        (TASK + '[[model]]\nname = "m"\n[[model]]\nname = "m"\n', "names 'm' twice"),
        ('folder = "/"\n' + TASK + MODEL, "no setting 'folder'"),
    ],
)
def test_a_mistake_gets_one_line_that_names_it(tmp_path, text, message):
    with pytest.raises(InputError) as caught:
        load(tmp_path, text)
    assert message in str(caught.value)
    assert "task.toml" in str(caught.value) and "\n" not in str(caught.value)


@pytest.mark.parametrize(
    "line", ['api_key = "sk-secret"', 'api_key_env = "sk-secret"', "api_key = sk-secret"]
)
def test_a_pasted_key_is_not_repeated(tmp_path, line):
    with pytest.raises(InputError) as caught:
        load(tmp_path, TASK + MODEL + line)
    assert "secret" not in str(caught.value).replace(str(tmp_path), "")


def test_helpers_on_the_same_endpoint_inherit_its_key_but_not_another_models_price():
    config = with_models(KEYED, optimizer={"name": "big"}, judge={"base_url": KEYED["base_url"] + "/"})
    assert (config.optimizer.api_key_env, config.optimizer.timeout) == ("KEY", 7)
    assert config.optimizer.prices is None
    assert (config.judge.api_key_env, config.judge.prices.output) == ("KEY", 2)


@pytest.mark.parametrize(
    "own",
    [
        {"base_url": "http://127.0.0.1:2/v1"},
        {"base_url": [KEYED["base_url"], "http://127.0.0.1:2/v1"]},
        {"name": "local:some/model"},
    ],
)
def test_another_endpoint_inherits_no_key_header_or_query(own):
    config = with_models(KEYED, optimizer=own, judge=own)
    for helper in (config.optimizer, config.judge):
        assert (helper.api_key_env, helper.headers_env, helper.query, helper.timeout) == (None, {}, {}, 7)


def test_a_cap_for_one_word_answers_does_not_cut_off_the_optimizer():
    config = with_models({"name": "m", "max_tokens": 8}, judge={"max_tokens": 16})
    assert [model.max_tokens for model in config.models.values()] == [8, 1024, 16]


def test_rows_and_functions_from_python_stay_out_of_the_saved_settings():
    task = {"data": ({"text": "private", "label": "a"} for _ in range(2)), "metric": max}
    config = load_config({"task": task, "model": {"name": "m"}})
    saved = json.loads(config.model_dump_json())["task"]
    assert len(config.task.data) == 2
    assert "private" not in str(saved) and saved["metric"] == "max"


def test_a_users_file_is_run_once_until_it_changes(tmp_path):
    (tmp_path / "own.py").write_text("def score(): return 1")
    first = load_function("own.py:score", tmp_path)
    assert load_function("own.py:score", tmp_path) is first
    (tmp_path / "own.py").write_text("def score(): return 2")
    assert load_function("own.py:score", tmp_path)() == 2


@pytest.mark.parametrize(
    ("source", "reference", "message"),
    [
        ("def score(): ...", "own.py:scor", "Did you mean 'score'"),
        ("1 / 0", "own.py:score", "ZeroDivisionError"),
        ("def score(:", "own.py:score", "SyntaxError"),
        ("", "other.py:score", "no file"),
        ("", "own.score", "file.py:function"),
    ],
)
def test_a_broken_reference_is_bad_input(tmp_path, source, reference, message):
    (tmp_path / "own.py").write_text(source)
    with pytest.raises(InputError, match=message):
        load_function(reference, tmp_path)
