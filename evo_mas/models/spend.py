"""What a run has been billed, and may yet be billed for calls in flight, by purpose."""

import time
from collections import defaultdict
from dataclasses import dataclass

from evo_mas.usage import Usage


@dataclass(slots=True)
class Account:
    """Mutable, unlike Usage, because every call moves it twice."""

    calls: int = 0
    tokens: int = 0
    usd: float = 0.0
    reserved_calls: int = 0
    reserved_tokens: int = 0
    reserved_usd: float = 0.0

    def reserve(self, calls: int, tokens: int, usd: float) -> None:
        self.reserved_calls += calls
        self.reserved_tokens += tokens
        self.reserved_usd = self.reserved_usd + usd if self.reserved_calls else 0.0

    def charge(self, calls: int, tokens: int, usd: float) -> None:
        self.calls += calls
        self.tokens += tokens
        self.usd += usd

    @property
    def spent(self) -> Usage:
        return Usage(self.calls, self.tokens, self.usd)


class Spend:
    def __init__(self, seconds: float = 0.0) -> None:
        self.total = Account()
        self.accounts: defaultdict[str, Account] = defaultdict(Account)
        self._started = time.monotonic() - seconds

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    def reserve(self, purpose: str, calls: int, tokens: int, usd: float) -> None:
        self.total.reserve(calls, tokens, usd)
        self.accounts[purpose].reserve(calls, tokens, usd)

    def charge(self, purpose: str, calls: int, tokens: int, usd: float) -> None:
        self.total.charge(calls, tokens, usd)
        self.accounts[purpose].charge(calls, tokens, usd)
