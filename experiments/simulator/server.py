"""The simulated or replayed service over loopback HTTP, with latency, a concurrency cap and faults."""

import asyncio
import contextlib
import random
import threading
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, Self

import orjson
from aiohttp import web

from experiments.simulator.wire import Json


class Service(Protocol):
    models: Sequence[str]
    calls: int
    tokens: int

    def complete(self, body: Json) -> Json: ...


@dataclass(frozen=True)
class Faults:
    """The share of requests that meet each fault. None of them is billed."""

    rate_limit: float = 0.0  # 429 with Retry-After
    server_error: float = 0.0  # 500, 502 or 503
    reset: float = 0.0  # the connection is dropped
    stall: float = 0.0  # no reply until the client gives up
    broken_body: float = 0.0  # 200 with HTML, cut-off JSON or no choices
    out_of_credit: float = 0.0  # 429 insufficient_quota


class Server:
    """`with Server(simulator) as server:` serves at `server.url` from a thread. `faults` can be set live.

    Requests past `slots` wait their turn, or get a 429 if `queue` is off.
    """

    def __init__(
        self,
        simulator: Service,
        *,
        latency: float = 0.0,
        slots: int | None = None,
        queue: bool = True,
        faults: Faults | None = None,
        port: int = 0,
    ) -> None:
        self.simulator = simulator
        self.faults = faults or Faults()
        self.requests = 0
        self.peak = 0  # most requests served at once
        self.injected: Counter[str] = Counter()
        self.url = ""
        self._latency, self._slots, self._queue, self._port = latency, slots, queue, port
        self._free = asyncio.Semaphore(slots or 1_000_000)
        self._rng = random.Random(0)
        self._active = 0
        self._busy_seconds = self._first = self._last = 0.0

    @property
    def busy(self) -> float:
        """The share of slot time in use from the first request to the last reply."""
        capacity = (self._last - self._first) * (self._slots or self.peak)
        return self._busy_seconds / capacity if capacity > 0 else 0.0

    def __enter__(self) -> Self:
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()
        return self

    def __exit__(self, *_: object) -> None:
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def announce_and_wait(self) -> None:
        """Print the address, and serve until interrupted."""
        with contextlib.suppress(KeyboardInterrupt):
            print(self.url, flush=True)
            threading.Event().wait()

    async def _start(self) -> None:
        app = web.Application(client_max_size=2**26)
        app.router.add_post("/v1/chat/completions", self._chat)
        app.router.add_get("/v1/models", self._models)
        app.router.add_get("/stats", self._stats)
        self._runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self._port, backlog=2048).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}/v1"

    async def _models(self, _: web.Request) -> web.Response:
        return _json(
            {"object": "list", "data": [{"id": name, "object": "model"} for name in self.simulator.models]}
        )

    async def _stats(self, _: web.Request) -> web.Response:
        billed = {"calls": self.simulator.calls, "tokens": self.simulator.tokens}
        load = {"requests": self.requests, "busy": self.busy, "peak": self.peak}
        return _json({**billed, **load, "injected": self.injected})

    async def _chat(self, request: web.Request) -> web.Response:
        self.requests += 1
        payload = await request.read()
        if fault := self._pick_fault():
            self.injected[fault] += 1
            return await self._fail(fault, request)
        if self._free.locked() and not self._queue:
            self.injected["over_cap"] += 1
            return await self._fail("rate_limit", request)
        async with self._free:
            return await self._serve(payload)

    async def _serve(self, payload: bytes) -> web.Response:
        started = time.monotonic()
        self._first = self._first or started
        self._active += 1
        self.peak = max(self.peak, self._active)
        try:
            # Billed before the wait, as a real service bills a call whose client has gone.
            response = self.simulator.complete(orjson.loads(payload))
            if self._latency:
                await asyncio.sleep(self._latency * self._rng.uniform(0.5, 1.5))
            return _json(response)
        except (orjson.JSONDecodeError, LookupError, TypeError, AttributeError):
            return _error(400, "invalid_request_error", "This is not a chat-completion request.")
        finally:
            self._active -= 1
            self._last = time.monotonic()
            self._busy_seconds += self._last - started

    def _pick_fault(self) -> str | None:
        draw = self._rng.random()
        for fault, share in vars(self.faults).items():
            draw -= share
            if draw < 0:
                return fault
        return None

    async def _fail(self, fault: str, request: web.Request) -> web.Response:
        match fault:
            case "rate_limit":
                return _error(429, "rate_limit_exceeded", "Too many requests.", {"retry-after-ms": "20"})
            case "out_of_credit":
                return _error(429, "insufficient_quota", "The account has no credit left.")
            case "broken_body":
                bodies = (b"<html>Bad gateway</html>", b'{"choices": [{"mess', b'{"choices": null}')
                return web.Response(body=self._rng.choice(bodies), content_type="application/json")
            case "stall":
                await asyncio.Event().wait()
            case "reset" if request.transport:
                request.transport.abort()
        return _error(self._rng.choice((500, 502, 503)), "server_error", "The service had an error.")


def _json(content: object, status: int = 200, headers: dict[str, str] | None = None) -> web.Response:
    return web.Response(
        body=orjson.dumps(content), status=status, headers=headers, content_type="application/json"
    )


def _error(status: int, kind: str, message: str, headers: dict[str, str] | None = None) -> web.Response:
    return _json({"error": {"message": message, "type": kind, "code": kind, "param": None}}, status, headers)
