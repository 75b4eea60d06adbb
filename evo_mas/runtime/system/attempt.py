"""Runs a user's function on one row, and survives whatever it does."""

import asyncio
import json
import traceback
from copy import deepcopy
from pathlib import Path
from typing import Any

from evo_mas.errors import InputError
from evo_mas.runtime.outages import run_fault
from evo_mas.runtime.system.client import AsyncClient, Client
from evo_mas.runtime.system.row_calls import RowCalls, TooManyCalls
from evo_mas.runtime.system.system import System
from evo_mas.runtime.threads import Ending, in_thread
from evo_mas.tasks.rows import Question
from genomes.trace import Trace

SHORTEST_WAIT = 0.02


async def attempt(system: System, question: Question, calls: RowCalls) -> tuple[Trace, BaseException | None]:
    """The trace, and the error if the system failed. What was not the system's doing is raised."""
    work = asyncio.create_task(_answer(system, question, calls))
    try:
        while not (work.done() or calls.ended.done()) and (left := system.timeout - calls.own_seconds) > 0:
            waits: list[asyncio.Future[Any]] = [work, calls.ended]
            await asyncio.wait(waits, timeout=max(left, SHORTEST_WAIT), return_when=asyncio.FIRST_COMPLETED)
    finally:
        calls.end()
        work.cancel()  # and never awaited: a hung function may ignore this
    reply, failure = "", None
    error: BaseException | None
    if isinstance(fault := calls.ended.result(), TooManyCalls):
        failure = f"over {system.max_calls} calls"
        error = InputError(f"the system made more than max_calls = {system.max_calls} model calls on a row")
    elif fault:
        raise fault
    elif not work.done():
        failure, error = "timeout", InputError(f"the system gave no answer within {system.timeout:g} seconds")
    else:
        reply, error = work.result()
        if error and (fault := run_fault(error, "your system")):
            raise fault
        failure = _describe(error) if error else None if reply else "empty"
    seconds = calls.own_seconds + sum(paid.seconds for _, paid in calls.turns)
    return Trace(reply or "", tuple(step for step, _ in calls.turns), failure, seconds), error


async def _answer(system: System, question: Question, calls: RowCalls) -> Ending:
    # Copies, so that a function that edits its arguments spoils no other row.
    prompts, question = dict(calls.prompts), deepcopy(question)
    try:
        if system.is_async:
            returned = await system(prompts, question, AsyncClient(calls))
        else:
            client = Client(calls)
            returned, error = await in_thread(lambda: system(prompts, question, client))
            if error:
                return "", error
        if isinstance(returned, Trace):
            for step in returned.steps:
                await calls.report(step)
            returned = returned.reply
        return _as_text(returned), None
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # sys.exit() in a tool is one more way to fail a row
        return "", error


def _as_text(answer: object) -> str:
    if answer is None or isinstance(answer, str):
        return answer or ""
    if isinstance(answer, dict | list | int | float):
        return json.dumps(answer, ensure_ascii=False)
    raise TypeError(
        f"a system must return text, a JSON value or an evo_mas.Trace, not {type(answer).__name__}"
    )


def _describe(error: BaseException) -> str:
    """Type and place only: the message may hold a secret, and this goes into the store and the report."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}"
