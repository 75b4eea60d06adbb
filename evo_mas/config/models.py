"""The [model], [optimizer], [judge] and [budget] tables of a task file."""

import ipaddress
import os
import re
from typing import Any
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, JsonValue, field_validator, model_validator

from genomes.interface import Decoding

# Beside the team's models, which go by name, a gateway knows these two.
OPTIMIZER = "@optimizer"
JUDGE = "@judge"

DEFAULT_MODEL = "gpt-6-luna"  # what a new task file names
LOCAL_PREFIX = "local:"
DEFAULT_MAX_TOKENS = 2048
LOCAL_MAX_TOKENS = 64
OPENAI_URL = "https://api.openai.com/v1"

# Set through extra_body, these would break the output cap or the shape of the reply.
_OWN_FIELDS = {"model", "messages", "stream", "n", "best_of", "temperature"}
CAP_FIELDS = ("max_tokens", "max_completion_tokens", "n_predict")
_CACHE_WRITE_FACTOR = 1.25  # what OpenAI and Anthropic charge
_SECRET_NAME = re.compile(r"(.*[-_])?(api[-_]?key|key|token|secret|password)", re.IGNORECASE)


class _Table(BaseModel):
    # A key pasted into the wrong setting must not come back in the error.
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, hide_input_in_errors=True)


class Prices(_Table):
    """USD per million tokens."""

    input: float = Field(ge=0, description="USD per million prompt tokens.")
    output: float = Field(ge=0, description="USD per million reply tokens, reasoning included.")
    cached_input: float | None = Field(
        default=None, ge=0, description="For prompt tokens read from the service's cache; else as `input`."
    )
    cache_write: float | None = Field(
        default=None, ge=0, description="For prompt tokens written to its cache; else 1.25 times `input`."
    )

    @property
    def write_rate(self) -> float:
        return self.input * _CACHE_WRITE_FACTOR if self.cache_write is None else self.cache_write


class ModelSettings(_Table):
    name: str = Field(min_length=1, description="The service's name for the model, or `local:...`.")
    base_url: str | list[str] | None = Field(
        default=None,
        description="The address up to /chat/completions, or a list of replicas; "
        "else OPENAI_BASE_URL, else OpenAI.",
    )
    api_key_env: str | None = Field(default=None, description="The environment variable that holds the key.")
    temperature: float | None = Field(
        default=None, ge=0, description="Else the service's own, or 0 for a `local:` model."
    )
    max_tokens: int | None = Field(
        default=None, gt=0, le=10_000_000, description="The longest reply, reasoning included."
    )
    timeout: float = Field(default=300, gt=0, description="Seconds for one attempt.")
    concurrency: int = Field(default=32, gt=0, le=4096, description="Most calls in flight, on all replicas.")
    prices: Prices | None = Field(default=None, description="Else the provider's list prices, where known.")
    extra_body: dict[str, JsonValue] = Field(
        default={},
        description="Further fields for every request, but not model, messages, stream, n, temperature "
        "or an output cap.",
    )
    query: dict[str, str] = Field(default={}, description="Query parameters for every request.")
    headers_env: dict[str, str] = Field(
        default={}, description="Header names, each with the environment variable that holds its value."
    )

    @field_validator("base_url")
    @classmethod
    def _web_addresses(cls, value: str | list[str] | None) -> str | list[str] | None:
        if value == []:
            raise ValueError("must list at least one address")
        for url in [value] if isinstance(value, str) else value or []:
            check_url(url)
        return value

    @field_validator("api_key_env", "headers_env")
    @classmethod
    def _variable_names(cls, value: str | dict[str, str] | None) -> str | dict[str, str] | None:
        names = [value] if isinstance(value, str) else (value or {}).values()
        if not all(re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) for name in names):
            raise ValueError("takes the name of an environment variable, such as MY_KEY, not its value")
        return value

    @field_validator("headers_env")
    @classmethod
    def _header_names(cls, value: dict[str, str]) -> dict[str, str]:
        if not all(re.fullmatch(r"[A-Za-z0-9_-]+", name) for name in value):
            raise ValueError("a header's name may hold only letters, digits, - and _")
        return value

    @field_validator("extra_body", "query")
    @classmethod
    def _no_secrets(cls, value: dict[str, Any]) -> dict[str, Any]:
        for name in value:
            if _SECRET_NAME.fullmatch(name) and name not in {"prompt_cache_key", "eos_token"}:
                raise ValueError(f"is saved with the run, so give {name} through api_key_env or headers_env")
        return value

    @field_validator("extra_body")
    @classmethod
    def _no_own_fields(cls, value: dict[str, JsonValue]) -> dict[str, JsonValue]:
        if taken := sorted(value.keys() & {*_OWN_FIELDS, *CAP_FIELDS}):
            raise ValueError(f"cannot set {', '.join(taken)}; name, temperature and max_tokens are settings")
        return value

    @model_validator(mode="after")
    def _local_has_no_endpoint(self) -> "ModelSettings":
        if self.local and (self.base_url or self.api_key_env):
            raise ValueError("a local: model runs in this process and takes no base_url or api_key_env")
        return self

    @property
    def local(self) -> bool:
        return self.name.startswith(LOCAL_PREFIX)

    @property
    def slots(self) -> int:
        """The calls that it can work on at once."""
        return 1 if self.local else self.concurrency

    @property
    def urls(self) -> list[str]:
        if self.base_url is None:
            return [] if self.local else [os.environ.get("OPENAI_BASE_URL") or OPENAI_URL]
        return [self.base_url] if isinstance(self.base_url, str) else self.base_url

    @property
    def output_cap(self) -> int:
        """The longest reply to plan for. Without `max_tokens`, a reply that reasons gets more room."""
        return self.max_tokens or (LOCAL_MAX_TOKENS if self.local else DEFAULT_MAX_TOKENS)

    @property
    def decoding(self) -> Decoding:
        if self.local:
            return Decoding(self.temperature or 0.0, self.output_cap, self.extra_body)
        return Decoding(self.temperature, self.max_tokens, self.extra_body)

    @property
    def paid(self) -> bool:
        """Whether calls may cost money. Without prices, only a keyless server on this machine is free."""
        if self.prices is not None:
            return self.prices.input + self.prices.output > 0
        return bool(self.api_key_env or self.headers_env) or not all(map(is_loopback, self.urls))

    def usd(self, prompt_tokens: float, completion_tokens: float, cached: int = 0, written: int = 0) -> float:
        """`cached` and `written` are the prompt tokens read from and written to the service's cache."""
        if (prices := self.prices) is None:
            return 0.0
        read_rate = prices.input if prices.cached_input is None else prices.cached_input
        prompt = (prompt_tokens - cached - written) * prices.input + cached * read_rate
        if written:
            prompt += written * prices.write_rate
        return (prompt + completion_tokens * prices.output) / 1e6

    def most_usd(self, prompt_tokens: float, completion_tokens: float) -> float:
        """Whatever the service's cache does."""
        if (prices := self.prices) is None:
            return 0.0
        return (
            prompt_tokens * max(prices.input, prices.write_rate) + completion_tokens * prices.output
        ) / 1e6


class BudgetSettings(_Table):
    tokens: int | None = Field(default=None, gt=0, description="Most tokens billed, over all models.")
    calls: int | None = Field(default=None, gt=0, description="Most model calls.")
    usd: float | None = Field(default=None, gt=0, description="Most money; needs every paid model's prices.")
    minutes: float | None = Field(default=None, gt=0, description="Most running time, over all resumes.")

    @property
    def limited(self) -> bool:
        return any((self.tokens, self.calls, self.usd, self.minutes))


def check_url(url: str) -> None:
    parts = urlsplit(url)
    if (
        parts.scheme not in ("http", "https")
        or not parts.hostname
        or parts.port == 0
        or re.search(r"\s", url)
    ):
        raise ValueError("must be a web address such as http://127.0.0.1:8000/v1")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise ValueError("cannot hold a password or a query; use api_key_env, headers_env or query")


def is_loopback(url: str) -> bool:
    try:
        host = urlsplit(url).hostname or ""
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
