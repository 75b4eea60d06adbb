import pytest

from evo_mas.config.models import BudgetSettings
from evo_mas.models import health
from tests.support.calling import call_all, model_at, question
from tests.support.endpoint import Endpoint


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(health, "FIRST_BACKOFF", 0.0001)


@pytest.fixture(autouse=True)
def no_ambient_service(monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)


@pytest.fixture
def exchange(tmp_path):
    def exchange(script, requests=None, budget=None, **settings):
        with Endpoint(script) as endpoint:
            models, budget = model_at(endpoint, **settings), BudgetSettings(**budget or {})
            results, gateway = call_all(tmp_path, models, requests or [question()], budget=budget)
        return results[0] if requests is None else results, gateway, endpoint

    return exchange
