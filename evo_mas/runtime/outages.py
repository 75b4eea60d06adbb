"""Tells a service's failure from a user's own, in errors from clients that the user chose."""

from collections.abc import Iterator

from evo_mas.errors import BudgetSpent, InputError, Paused, RequestRejected

# What says nothing about the prompts, and so is never scored.
RUN_FAULTS = (BudgetSpent, InputError, Paused, RequestRejected)
# By name, so that none of these has to be installed: Python's and requests', httpx's, aiohttp's,
# and those of the OpenAI and Anthropic SDKs.
UNREACHABLE = {"ConnectionError", "Timeout", "TransportError", "ClientConnectionError", "APIConnectionError"}
UNSERVED = {401, 402, 408, 429, *range(500, 600)}


def run_fault(error: BaseException, caller: str) -> Exception | None:
    """The reason to stop the run, if `error` or what caused it is not the doing of `caller`."""
    for cause in _causes(error):
        if isinstance(cause, RUN_FAULTS):
            return cause
        status = _status(cause)
        if status in UNSERVED or UNREACHABLE & {kind.__name__ for kind in type(cause).__mro__}:
            # Only the type and status: the message may quote a key.
            what = f"{type(cause).__name__}, HTTP {status}" if status else type(cause).__name__
            return Paused(
                f"A service that {caller} calls is failing ({what}). Nothing was scored on it. Run the "
                "same command again once it is back, or catch the error to have the row count as wrong."
            )
    return None


def _causes(error: BaseException | None, depth: int = 16) -> Iterator[BaseException]:
    if error is None or not depth:
        return
    yield error
    members = error.exceptions if isinstance(error, BaseExceptionGroup) else ()
    reason = getattr(error, "reason", None)  # urllib wraps what went wrong
    for cause in (error.__cause__ or error.__context__, reason, *members):
        if isinstance(cause, BaseException):
            yield from _causes(cause, depth - 1)


def _status(error: BaseException) -> int | None:
    holders = (error, getattr(error, "response", None))
    codes = (getattr(holder, name, None) for holder in holders for name in ("status_code", "status"))
    return next((code for code in codes if isinstance(code, int)), None)
