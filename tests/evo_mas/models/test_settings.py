import pytest
from pydantic import ValidationError

from evo_mas.config.models import ModelSettings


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
