"""Which key goes to which address."""

import os
from urllib.parse import urlsplit

from evo_mas.config.models import OPENAI_URL, ModelSettings
from evo_mas.errors import InputError


def is_openai(url: str) -> bool:
    """Whether the address is one that the OPENAI_* variables are meant for."""
    return _is_official(url) or url.rstrip("/") == os.environ.get("OPENAI_BASE_URL", "").rstrip("/")


def api_key(settings: ModelSettings, url: str) -> str:
    """Empty for an endpoint that gets no key."""
    if settings.api_key_env:
        return _secret(settings.api_key_env, f"api_key_env of {settings.name}")
    if is_openai(url) and os.environ.get("OPENAI_API_KEY", "").strip():
        return _secret("OPENAI_API_KEY", settings.name)
    if _is_official(url) and not settings.headers_env:
        raise InputError(
            f"{settings.name} has no key. Set OPENAI_API_KEY, or give base_url for another service, "
            "or use a local: model."
        )
    return ""


def secret_headers(settings: ModelSettings) -> dict[str, str]:
    return {
        header: _secret(variable, f"headers_env of {settings.name}")
        for header, variable in settings.headers_env.items()
    }


def _is_official(url: str) -> bool:
    return urlsplit(url)[:2] == urlsplit(OPENAI_URL)[:2]


def _secret(variable: str, user: str) -> str:
    value = os.environ.get(variable, "").strip()
    # Many keys would pass for a variable's name, but they mix cases and are long.
    shown = variable if variable.isupper() or len(variable) < 20 else "named there"
    if not value:
        raise InputError(f"{user}: the environment variable {shown} is not set.")
    if not (value.isascii() and value.isprintable()):
        raise InputError(f"{user}: the environment variable {shown} holds characters that a header cannot.")
    return value
