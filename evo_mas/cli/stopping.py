"""Signals that ask a command to stop."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

from evo_mas.errors import Paused


def interrupt_on_sigterm() -> None:
    """Schedulers and containers stop a job with SIGTERM; it should end as it does on Ctrl-C."""
    if signal.getsignal(signal.SIGINT) is signal.SIG_IGN:  # as in a script's background job
        signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))


@contextmanager
def pausing(message: str) -> Iterator[None]:
    """For work that can be resumed, Ctrl-C is a pause."""
    try:
        yield
    except KeyboardInterrupt:
        raise Paused(message) from None
