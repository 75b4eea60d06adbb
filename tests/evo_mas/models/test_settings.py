import pytest
from pydantic import ValidationError

from evo_mas.config.models import ModelSettings
from evo_mas.config.task_file import load_config


@pytest.mark.parametrize(
    "fields",
    [
        {"base_url": "127.0.0.1:8000"},
        {"base_url": "http://127.0.0.1:port/v1"},
        {"base_url": []},
        {"extra_body": {"n": 5}},
        {"extra_body": {"max_completion_tokens": 10**6}},
        {"max_tokens": 0},
        {"timeout": float("nan")},
        {"name": "local:a/b", "base_url": "http://127.0.0.1/v1"},
    ],
)
def test_a_setting_that_cannot_work_is_refused(fields):
    with pytest.raises(ValidationError):
        ModelSettings(**{"name": "m"} | fields)


@pytest.mark.parametrize(
    ("fields", "paid"),
    [
        ({}, True),
        ({"name": "local:a/b"}, False),
        ({"base_url": "http://localhost:8000/v1"}, False),
        ({"base_url": "http://[::1]:8000/v1", "api_key_env": "KEY"}, True),
        ({"base_url": "http://127.0.0.1/v1", "prices": {"input": 1, "output": 2}}, True),
        ({"base_url": "http://gpu.example/v1"}, True),
        ({"base_url": "http://gpu.example/v1", "prices": {"input": 0, "output": 0}}, False),
    ],
)
def test_an_endpoint_counts_as_paid_unless_it_is_clearly_free(fields, paid):
    assert ModelSettings(**{"name": "m"} | fields).paid is paid


def test_the_optimizer_and_the_judge_do_not_inherit_what_shapes_the_teams_answers():
    extra = {"stop": ["\n"], "response_format": {"type": "json_object"}, "top_p": 0.5}
    model, judge = {"name": "local:a/b", "extra_body": extra}, {"extra_body": {"stop": ["END"]}}
    config = load_config({"task": {"data": "rows.csv"}, "model": model, "judge": judge})
    assert (config.optimizer.extra_body, config.judge.extra_body) == ({"top_p": 0.5}, {"stop": ["END"]})
    assert config.optimizer.output_cap > 4 * config.model[0].output_cap
