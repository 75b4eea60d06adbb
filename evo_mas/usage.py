"""Calls, tokens and money, as one quantity."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Usage:
    calls: float = 0
    tokens: float = 0
    usd: float = 0.0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(self.calls + other.calls, self.tokens + other.tokens, self.usd + other.usd)

    def __sub__(self, other: "Usage") -> "Usage":
        return self + other * -1

    def __mul__(self, factor: float) -> "Usage":
        return Usage(self.calls * factor, self.tokens * factor, self.usd * factor)
