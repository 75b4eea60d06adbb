"""One attempt at one address, through the OpenAI SDK. Nothing that leaves here holds a key."""

import asyncio
import json
import re
from collections.abc import Awaitable, Mapping
from typing import Any

import aiohttp
import httpx2
import openai
import orjson

from evo_mas.config.models import ModelSettings, is_loopback
from evo_mas.models.credentials import is_openai
from evo_mas.models.faults import Fault, Kind, classify, classify_success
from evo_mas.models.streaming import Chunks, OnContent

_CONNECT_SECONDS = 10
# Local servers are often given a word as their key, and a reply may use that word.
_SHORTEST_KEY_IN_REPLY = 16
_SHORTEST_KEY_IN_ERROR = 6


class _Client(openai.AsyncOpenAI):
    """Adds no header of its own accord: the SDK's come from OPENAI_* variables, meant for OpenAI alone."""

    @property
    def default_headers(self) -> dict[str, str | openai.Omit]:
        return {}

    def openai_headers(self) -> dict[str, str | openai.Omit]:
        return super().default_headers


class Endpoint:
    def __init__(self, settings: ModelSettings, url: str, key: str, headers: Mapping[str, str]) -> None:
        self._address = f"{url.rstrip('/')}/chat/completions"  # whole, so the SDK need not join it each time
        self._timeout = settings.timeout
        secrets = [value.split()[-1] for value in (key, *headers.values()) if value]
        self._secrets = [(len(secret), _as_json_spells(secret)) for secret in secrets]
        self._long_secrets = [secret for secret in secrets if len(secret) >= _SHORTEST_KEY_IN_REPLY]
        http = openai.DefaultAioHttpClient(
            limits=httpx2.Limits(max_connections=settings.concurrency + 1),
            follow_redirects=False,  # a redirect would carry headers_env to another host
            trust_env=not is_loopback(url),
        )
        # Each header is copied several times a call. We set Accept, and HTTP/1.1 keeps alive anyway.
        for needless in ("Accept", "Connection"):
            http.headers.pop(needless, None)
        self._client = _Client(
            base_url=url,
            api_key=key or "unused",
            admin_api_key="",
            max_retries=0,
            timeout=openai.Timeout(None, connect=min(_CONNECT_SECONDS, settings.timeout / 2)),
            default_query=settings.query,
            http_client=http,
        )
        # The SDK deep-copies the default of each option that is left out, on every call.
        self._options: openai.RequestOptions = {
            "headers": self._headers(url, key, headers),
            "params": {},
            "max_retries": 0,
            "timeout": self._client.timeout,
            "security": {},
            "idempotency_key": "",
        }

    async def __call__(self, body: dict[str, Any]) -> Any:
        """The reply as parsed JSON, or as text if it is not JSON."""
        # `post` skips the SDK's typed request and response, which halve the calls a second.
        return await self._exchange(
            self._client.post(self._address, cast_to=bytes, content=orjson.dumps(body), options=self._options)
        )

    async def stream(self, body: dict[str, Any], on_content: OnContent) -> Any:
        return await self._exchange(self._read_stream(body, on_content))

    async def _read_stream(self, body: dict[str, Any], on_content: OnContent) -> bytes:
        events = await self._client.post(
            self._address,
            cast_to=object,
            content=orjson.dumps(body),
            options=self._options,
            stream=True,
            stream_cls=openai.AsyncStream[object],
        )
        async with events:
            if "text/event-stream" not in events.response.headers.get("content-type", ""):
                return await events.response.aread()
            chunks = Chunks()
            try:
                async for chunk in events:
                    if chunks.add(chunk):
                        on_content(self._safe_to_show(chunks.content))
            except (json.JSONDecodeError, UnicodeDecodeError):
                raise classify_success("its stream is not JSON") from None
        return json.dumps(chunks.completion()).encode()

    def _safe_to_show(self, content: str) -> str:
        """Holds back an ending that may be the start of a key."""
        content = self._redact(content, _SHORTEST_KEY_IN_REPLY)
        starts = (secret[:length] for secret in self._long_secrets for length in range(len(secret), 0, -1))
        return content.removesuffix(max(filter(content.endswith, starts), key=len, default=""))

    async def _exchange(self, request: Awaitable[bytes]) -> Any:
        try:
            async with asyncio.timeout(self._timeout):
                content = await request
        except openai.APIStatusError as error:
            response = error.response
            explanation = self._read(response.content, _SHORTEST_KEY_IN_ERROR)
            raise classify(response.status_code, explanation, response.headers) from None
        except TimeoutError:
            detail = f"no reply within the timeout of {self._timeout:g} s"
            raise Fault(Kind.TRANSIENT, detail, maybe_billed=True) from None
        except (openai.APIConnectionError, aiohttp.ClientError, httpx2.HTTPError) as error:
            raise self._connection_fault(error) from None
        except openai.APIError as error:  # an event of a stream, whose text so far may be billed
            fault = classify_success(self._read(json.dumps(error.body).encode(), _SHORTEST_KEY_IN_ERROR))
            fault.maybe_billed = True
            raise fault from None
        return self._read(content, _SHORTEST_KEY_IN_REPLY)

    async def close(self) -> None:
        await self._client.close()

    def _headers(self, url: str, key: str, own: Mapping[str, str]) -> dict[str, str | openai.Omit]:
        headers = self._client.openai_headers() if is_openai(url) else {}
        headers |= {"Accept": "application/json", "Content-Type": "application/json"}
        headers["x-stainless-retry-count"] = openai.omit  # the SDK's own retries are off
        headers["Authorization"] = f"Bearer {key}" if key else openai.omit
        spelling = {name.lower(): name for name in headers}
        return headers | {spelling.get(name.lower(), name): value for name, value in own.items()}

    def _read(self, content: bytes, shortest_secret: int) -> Any:
        text = self._redact(content.decode(errors="replace"), shortest_secret)
        try:
            return orjson.loads(text)
        except orjson.JSONDecodeError:
            pass  # it refuses the lone surrogates that cut-off replies can hold
        try:
            return json.loads(text)
        except (ValueError, RecursionError):
            return text

    def _redact(self, text: str, shortest_secret: int) -> str:
        for length, secret in self._secrets:
            if length >= shortest_secret:
                text = secret.sub("[key]", text)
        return text

    def _connection_fault(self, error: BaseException) -> Fault:
        never_connected = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError)
        while error.__cause__ and not isinstance(error, aiohttp.ClientError):
            error = error.__cause__
        detail = self._redact(str(error), _SHORTEST_KEY_IN_ERROR) or type(error).__name__
        if isinstance(error, never_connected):
            return Fault(Kind.UNREACHABLE, detail)
        return Fault(Kind.TRANSIENT, f"the connection broke: {detail}", maybe_billed=True)


def _as_json_spells(secret: str) -> re.Pattern[str]:
    """Encoders differ in which signs they escape; a base64 key has three that some do."""
    spellings = (
        sign if sign.isalnum() else rf"(?:\\?{re.escape(sign)}|(?i:\\u{ord(sign):04x}))" for sign in secret
    )
    return re.compile("".join(spellings))
