"""Ask math-verify whether two expressions are equal, in a process that may be killed.

Its own time limit cannot stop a huge multiplication, and counts wall time, so load would change scores.
"""

import logging
import signal
import threading
from concurrent.futures import BrokenExecutor
from functools import lru_cache
from typing import Any

from joblib.externals.loky import ProcessPoolExecutor

from evo_mas.errors import Paused

_IDLE_SECONDS = 120  # so that no worker outlives a killed run for long
_SMALL = 0.01
_thread = threading.local()


@lru_cache(maxsize=65536)
def equivalent(answer: str, gold: str, seconds: float) -> bool | None:
    """None if it takes over `seconds` of CPU. Blocks, so call it in a worker thread."""
    if not hasattr(_thread, "process"):  # one each, so that a death takes no other comparison along
        _thread.process = ProcessPoolExecutor(max_workers=1, timeout=_IDLE_SECONDS)
    try:
        return bool(_thread.process.submit(_verify, answer, gold, seconds).result())
    except BrokenExecutor as error:
        del _thread.process
        # These are the answer's doing: too much time, memory or stack.
        if not any(cause in str(error) for cause in ("SIGPROF", "SIGKILL", "SIGSEGV")):
            raise Paused(f"A math worker died. Run again to go on. {error}") from error
        return None


def _verify(answer: str, gold: str, seconds: float) -> bool:
    from math_verify import LatexExtractionConfig, parse, verify

    logging.getLogger("math_verify").setLevel(logging.CRITICAL)  # it warns that its time limit is off
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the main process to report
    signal.setitimer(signal.ITIMER_PROF, seconds)  # unhandled, this signal ends the process
    theirs, ours = (
        parse(f"$\\boxed{{{text}}}$", [LatexExtractionConfig()], "first_match", "first_match", 0)
        for text in (gold, answer)
    )
    equal = bool(verify(theirs, ours, timeout_seconds=None))
    if equal and theirs and ours and "%" not in answer + gold:
        equal = _same_small_values(theirs[0], ours[0])
    signal.setitimer(signal.ITIMER_PROF, 0)
    return equal


def _same_small_values(one: Any, other: Any) -> bool:
    """math-verify rounds to a fixed number of places, which makes all small values equal."""
    first, second = _values(one), _values(other)
    return not (first and second) or all(
        any(abs(value - match) <= 1e-5 * abs(value) for match in matches)
        for values, matches in ((first, second), (second, first))
        for value in values
        if abs(value) < _SMALL
    )


def _values(parsed: Any) -> list[Any]:
    """The number, or those in an equation, tuple, set or matrix. As sympy's floats, which never underflow."""
    from sympy import Expr, MatrixBase, S  # type: ignore[import-untyped]

    if isinstance(parsed, MatrixBase):
        return [value for cell in parsed for value in _values(cell)]
    if not isinstance(parsed, Expr):
        return [value for part in getattr(parsed, "args", ()) for value in _values(part)]
    value = parsed.evalf() if parsed.is_number else None
    if value is None or not value.is_Number or not value.is_finite:
        return []
    return [value if value.is_comparable else S.Zero]  # a zero in disguise has no significant digit
