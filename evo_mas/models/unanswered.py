"""Attempts that have no reply, kept with the ledger so that a resumed run can correct their charge.

An attempt is charged for the most that its prompt can come to, which is several times the usual size. The
same prompt has the same size each time, so a later reply to it shows what the service can have billed.
"""

from typing import NamedTuple

import orjson


class Charge(NamedTuple):
    """For the prompt of one attempt."""

    purpose: str
    size: int  # in bytes
    tokens: int
    usd: float


class Unanswered:
    def __init__(self, packed: bytes = b"{}") -> None:
        stored = orjson.loads(packed)
        self.ever_lost = bool(stored.pop("ever_lost", False) or stored)  # to a fault or a kill
        self._charges = {key: [Charge(*charge) for charge in charges] for key, charges in stored.items()}

    def packed(self) -> bytes:
        return orjson.dumps({"ever_lost": self.ever_lost, **self._charges}, default=tuple)

    def add(self, key: bytes, charge: Charge) -> None:
        self._charges.setdefault(key.hex(), []).append(charge)

    def remove(self, key: bytes, charge: Charge) -> None:
        """The attempt's bill is known."""
        charges = self._charges.get(key.hex(), [])
        if charge in charges:
            charges.remove(charge)
            if not charges:
                del self._charges[key.hex()]

    def take(self, key: bytes) -> list[Charge]:
        return self._charges.pop(key.hex(), [])
