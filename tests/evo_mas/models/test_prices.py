import pytest

from evo_mas.config.models import DEFAULT_MODEL
from evo_mas.config.task_file import load_config
from tests.support.calling import questions
from tests.support.endpoint import completion

PRICES = {"input": 2, "output": 10, "cached_input": 0.2}


def config(model, **options):
    return load_config({"task": {"data": "rows.csv"}, "model": model}, **options)


def billed(**usage):
    return completion("ok") | {"usage": {"prompt_tokens": 100, "completion_tokens": 1, **usage}}


@pytest.mark.parametrize(
    ("usage", "micro_usd", "cached"),
    [
        ({"prompt_tokens_details": {"cached_tokens": 90}}, 20 + 18 + 10, 90),
        ({"prompt_cache_hit_tokens": 90}, 20 + 18 + 10, 90),
        ({"prompt_tokens_details": {"cache_write_tokens": 80}}, 40 + 200 + 10, 0),
        ({"prompt_tokens_details": {"cached_tokens": 900}}, 200 + 180 + 10, 900),
        ({"cost": 7e-6}, 7, 0),
        ({"cost": 1e-6, "is_byok": True, "cost_details": {"upstream_inference_cost": 2e-5}}, 21, 0),
        ({"cost": "free"}, 210, 0),
    ],
)
def test_what_is_billed_is_booked_and_stored(exchange, usage, micro_usd, cached):
    for _ in range(2):
        reply, gateway, _ = exchange(lambda body: billed(**usage), prices=PRICES)
        assert reply.usd == gateway.spent.usd == pytest.approx(micro_usd / 1e6)
        assert reply.cached_tokens == cached


def test_a_stated_cost_above_our_prices_widens_later_reservations(exchange):
    _, gateway, _ = exchange(
        lambda body: billed(cost=0.03), questions(9), {"usd": 0.1}, prices=PRICES, max_tokens=1, concurrency=1
    )
    assert 0.06 <= gateway.spent.usd <= 0.1


def test_list_prices_fill_in_for_the_provider_at_that_address(monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    listed = config(DEFAULT_MODEL)
    prices = listed.model[0].prices
    assert 0 < prices.cached_input < prices.input < prices.output and listed.optimizer.prices == prices
    own = config({"name": DEFAULT_MODEL, "prices": {"input": 2 * prices.input, "output": 9}}).model[0].prices
    assert (own.output, own.cached_input) == (9, pytest.approx(2 * prices.cached_input))
    assert config({"name": DEFAULT_MODEL, "base_url": "https://models.example/v1"}).model[0].prices is None
    assert config(DEFAULT_MODEL, priced=False).model[0].prices is None
