"""List prices from the table that genai-prices ships. Nothing is fetched."""

from datetime import UTC, datetime
from functools import cache
from typing import Any

from evo_mas.config.models import ModelSettings, Prices, is_loopback

_RATES = {
    "input": "input_mtok",
    "output": "output_mtok",
    "cached_input": "cache_read_mtok",
    "cache_write": "cache_write_mtok",
}


def with_prices(settings: ModelSettings) -> ModelSettings:
    """The user's own rates stay. Cache rates that they lack keep the list's ratio to `input`."""
    if settings.local or not settings.urls[0].startswith("https:") or is_loopback(settings.urls[0]):
        return settings
    if (listed := _list_prices(settings.name, settings.urls[0])) is None:
        return settings
    if (own := settings.prices) is None:
        return settings.model_copy(update={"prices": listed})
    scale = own.input / listed.input if listed.input else 1.0
    missing = {
        name: rate * scale
        for name in ("cached_input", "cache_write")
        if getattr(own, name) is None and (rate := getattr(listed, name)) is not None
    }
    return settings.model_copy(update={"prices": own.model_copy(update=missing)})


@cache
def _list_prices(name: str, url: str) -> Prices | None:
    """By address as well as by name: the same model costs something else at each provider."""
    from genai_prices import Usage, calc_price  # takes half a second

    try:
        model = calc_price(Usage(), name, provider_api_url=url).model
    except LookupError:
        return None
    # The dearest hour, so that off-peak rates neither break the budget nor change between resumes.
    today = datetime.now(UTC).replace(minute=0)
    hours = [model.get_prices(today.replace(hour=hour)) for hour in range(24)]
    rates = {
        ours: max(found)
        for ours, theirs in _RATES.items()
        if (found := [_base(rate) for prices in hours if (rate := getattr(prices, theirs, None)) is not None])
    }
    return Prices(**rates) if {"input", "output"} <= rates.keys() else None


def _base(rate: Any) -> float:
    return float(getattr(rate, "base", rate))
