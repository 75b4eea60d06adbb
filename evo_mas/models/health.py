"""Tells a service that is down from a request that is bad, by sending a request known to be good."""

import asyncio
import time
from collections.abc import Callable
from random import Random

from evo_mas.config.models import ModelSettings
from evo_mas.errors import InputError, Paused
from evo_mas.models.attempt import Call
from evo_mas.models.faults import Fault, Kind
from evo_mas.models.output_cap import OutputCap
from evo_mas.models.sender import Sender

FIRST_BACKOFF = 0.05
LONGEST_BACKOFF = 8.0
GO_ON = "run the same command again to go on."

_LONGEST_WAIT = 4  # times our patience; a service that asks for more has paused us
_SUSPECT_STREAK = 6
_OUTAGE_PROBES = 4
_CHANCE = 1e-9
PROBE_TOKENS = 16
_PROBE = [{"role": "user", "content": "Reply with OK."}]
_jitter = Random()  # affects timing only


def backoff(failures: int, longest: float = LONGEST_BACKOFF) -> float:
    return min(longest, FIRST_BACKOFF * 2.0 ** min(failures, 20)) * _jitter.uniform(0.5, 1)


class Health:
    def __init__(self, settings: ModelSettings, sender: Sender, patience: float, resumed: bool) -> None:
        self.outages = 0
        self._where = settings.name if settings.local else f"{settings.name} at {', '.join(settings.urls)}"
        self._sender = sender
        self._patience = patience
        self._resumed = resumed
        self._successes = 0
        self._served_at = 0.0  # when a real request last succeeded
        self._proven_at = 0.0  # the latest time of sending among all that succeeded
        self._streak = 0  # failures since the last success
        self._first_tries = 2.0  # both decay, and start from an even chance
        self._first_failures = 1.0
        self._probing = asyncio.Lock()
        self._verdicts = 0
        self._verdict: Exception | None = None

    @property
    def suspect(self) -> bool:
        return self._streak >= _SUSPECT_STREAK

    def record(self, fault: Fault | None, sent_at: float, *, first_try: bool) -> None:
        if fault is None:
            self._served_at = time.monotonic()
            self._proven_at = max(self._proven_at, sent_at)
        self._count(failed=fault is not None, first_try=first_try)

    def beyond_chance(self, failures: int) -> bool:
        """Whether a request has failed more often than the service's own failure rate can explain."""
        return max(0.1, min(0.8, self._first_failures / self._first_tries)) ** failures < _CHANCE

    def refuse_if_final(self, fault: Fault) -> None:
        if fault.kind is Kind.NO_CREDIT:
            raise Paused(f"{self._where} is out of credit ({fault}). Add credit, then {GO_ON}")
        if fault.wait > _LONGEST_WAIT * self._patience:
            raise Paused(f"{self._where} asks to wait {fault.wait:.0f} s ({fault}). After that, {GO_ON}")
        if fault.kind is Kind.BAD_KEY:
            raise InputError(
                f"{self._where} did not accept the key ({fault}). Check the variable named by api_key_env; "
                "OPENAI_API_KEY is sent only to OpenAI and to OPENAI_BASE_URL."
            )

    def pause_if_always_limited(self, fault: Fault, since: float) -> None:
        """For a rate limit that lets our small probes through, but no real request."""
        if time.monotonic() - max(since, self._served_at) > self._patience and not self._sender.in_flight:
            raise Paused(f"{self._where} stays over its rate limit ({fault}). When that lifts, {GO_ON}")

    async def confirm(self, like: Call) -> None:
        """Returns once the service answers anything."""
        successes = self._successes
        await self._probe_until(lambda: self._successes != successes, like, PROBE_TOKENS)

    async def prove_working(self, like: Call, max_tokens: int) -> None:
        """Returns once it answers a request sent from now on: earlier ones keep arriving in an outage."""
        now = time.monotonic()
        await self._probe_until(lambda: self._proven_at >= now, like, max_tokens)

    async def _probe_until(self, answered: Callable[[], bool], like: Call, max_tokens: int) -> None:
        """Callers that ask together share the probes."""
        verdicts = self._verdicts
        async with self._probing:
            if self._verdict is not None and self._verdicts != verdicts:
                raise self._verdict.with_traceback(None)
            body = {**like.settings.extra_body, "model": like.settings.name, "messages": _PROBE}
            if "temperature" in like.body:
                body["temperature"] = like.body["temperature"]
            try:
                await self._probe(Call(like.settings, body, "probe", OutputCap(max_tokens)), answered)
            except (InputError, Paused) as verdict:
                self._verdict, self._verdicts = verdict, self._verdicts + 1
                raise

    async def _probe(self, probe: Call, answered: Callable[[], bool]) -> None:
        deadline, failures = time.monotonic() + self._patience, 0
        while not answered():
            sent_at = time.monotonic()
            try:
                await self._sender.send(probe)
            except Fault as fault:
                failures += 1
                self.outages += failures == _OUTAGE_PROBES
                self.refuse_if_final(fault)
                self._give_up_if_due(fault, failures, deadline)
                await asyncio.sleep(fault.wait)
                await self._rest(backoff(failures), answered)
            else:
                self._proven_at = max(self._proven_at, sent_at)
                self._count(failed=False, first_try=True)

    def _count(self, *, failed: bool, first_try: bool) -> None:
        self._streak = self._streak + 1 if failed else 0
        self._successes += not failed
        if first_try:
            self._first_tries = self._first_tries * 0.99 + 1
            self._first_failures = self._first_failures * 0.99 + failed

    async def _rest(self, seconds: float, answered: Callable[[], bool]) -> None:
        until = time.monotonic() + seconds
        while not answered() and (left := until - time.monotonic()) > 0:
            await asyncio.sleep(min(left, 0.1))

    def _give_up_if_due(self, fault: Fault, failures: int, deadline: float) -> None:
        if failures < 2 or self._sender.in_flight:  # a slow call may yet succeed
            return
        if fault.kind is Kind.INVALID:
            raise InputError(f"{self._where} refuses every request ({fault}). Check the model's settings.")
        never_worked = not (self._successes or self._resumed) and failures >= _OUTAGE_PROBES
        if never_worked and fault.kind is Kind.UNREACHABLE:
            raise InputError(f"Cannot reach {self._where} ({fault}). Check base_url, and that it is running.")
        if never_worked and fault.status == 200 and failures >= 6:
            raise InputError(f"{self._where} is not a chat service ({fault}). base_url usually ends in /v1.")
        if time.monotonic() > deadline:
            raise Paused(f"{self._where} keeps failing ({fault}). When it is back, {GO_ON}")
