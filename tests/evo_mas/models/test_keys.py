import pytest
from aiohttp import web
from pydantic import ValidationError

from evo_mas.config.models import OPENAI_URL, ModelSettings
from evo_mas.errors import InputError
from evo_mas.models.credentials import api_key
from tests.support.calling import call_all, model_at, question
from tests.support.endpoint import Endpoint, error

KEY = "sk-test-0123456789abcdefXYZ"


def test_nothing_meant_for_openai_goes_to_another_endpoint(tmp_path, monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Proxy-Key: {KEY}\nauthorization: Bearer {KEY}")
    with Endpoint() as endpoint:
        call_all(tmp_path, model_at(endpoint), [question()])
    assert KEY not in str(list(endpoint.requests[0].headers.items()))


def test_the_openai_key_goes_to_openai_base_url(tmp_path, monkeypatch):
    with Endpoint() as endpoint:
        monkeypatch.setenv("OPENAI_API_KEY", KEY + "\n")
        monkeypatch.setenv("OPENAI_BASE_URL", endpoint.url + "/")
        call_all(tmp_path, {"m": ModelSettings(name="m")}, [question()])
    assert endpoint.requests[0].headers["Authorization"] == f"Bearer {KEY}"


def test_only_openais_own_address_gets_its_key(monkeypatch):
    model = ModelSettings(name="m")
    with pytest.raises(InputError, match="OPENAI_API_KEY"):
        api_key(model, OPENAI_URL)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    assert api_key(model, OPENAI_URL) == KEY
    assert (
        api_key(model, "https://api.openai.com.example/v1")
        == api_key(model, "http://api.openai.com/v1")
        == ""
    )


@pytest.mark.parametrize("status", [200, 400, 401])
def test_a_key_that_the_service_echoes_is_neither_shown_nor_stored(tmp_path, monkeypatch, status):
    def script(body):
        echo = "You sent " + endpoint.requests[-1].headers["Authorization"]
        return echo if status == 200 or len(body["messages"]) == 1 else error(status, echo)

    monkeypatch.setenv("MY_KEY", KEY)
    with Endpoint(script) as endpoint:
        (result,), _ = call_all(tmp_path, model_at(endpoint, api_key_env="MY_KEY"), [question()])
    assert "Bearer [key]" in str(result)
    assert not any(KEY.encode() in path.read_bytes() for path in tmp_path.iterdir())


@pytest.mark.parametrize("echo", [r"c2VjcmV0\/a2V5+dGVzdA==", r"c2VjcmV0/a2V5\u002BdGVzdA\u003d\u003d"])
def test_an_echoed_key_is_found_however_json_escapes_it(tmp_path, monkeypatch, echo):
    monkeypatch.setenv("MY_KEY", "c2VjcmV0/a2V5+dGVzdA==")
    with Endpoint(lambda body: web.Response(status=401, text=f'{{"error": "Bad key {echo}"}}')) as endpoint:
        (result,), _ = call_all(tmp_path, model_at(endpoint, api_key_env="MY_KEY"), [question()])
    assert "Bad key [key])" in str(result)


@pytest.mark.parametrize("value", ["", "two\nlines", "clé"])
def test_a_missing_or_unusable_key_is_refused_before_any_call(tmp_path, monkeypatch, value):
    monkeypatch.setenv("MY_KEY", value)
    with Endpoint() as endpoint, pytest.raises(InputError, match="MY_KEY"):
        call_all(tmp_path, model_at(endpoint, api_key_env="MY_KEY"), [question()])
    assert not endpoint.requests


@pytest.mark.parametrize(
    "fields",
    [
        {"api_key_env": KEY},
        {"headers_env": {"api-key": KEY}},
        {"query": {"key": KEY}},
        {"extra_body": {"api_key": KEY}},
        {"base_url": f"http://me:{KEY}@127.0.0.1/v1"},
        {"base_url": f"http://127.0.0.1/v1?key={KEY}"},
    ],
)
def test_a_key_written_into_the_settings_is_refused_without_being_shown(fields):
    with pytest.raises(ValidationError) as refusal:
        ModelSettings(name="m", **fields)
    assert KEY not in str(refusal.value)
