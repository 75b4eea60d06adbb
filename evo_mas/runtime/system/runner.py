"""A user's system as the evaluator sees it: one stored trace for each prompt set, row and sample."""

import asyncio
from dataclasses import asdict, dataclass, replace
from weakref import WeakValueDictionary

from pydantic import TypeAdapter

from evo_mas.config.task_file import Config
from evo_mas.database import Database
from evo_mas.errors import BudgetSpent, InputError
from evo_mas.models.call import Caller, Reply, Request
from evo_mas.models.gateway import Gateway
from evo_mas.runtime.system.attempt import attempt
from evo_mas.runtime.system.row_calls import RowCalls
from evo_mas.runtime.system.system import System
from evo_mas.tasks.rows import Row
from evo_mas.usage import Usage
from evo_mas.user_code import load_function
from genomes.genome import Candidate, PromptSet, content_id
from genomes.trace import Trace

PROBE_ROWS = 6  # the first rows of a run, which size its plan


@dataclass(frozen=True)
class _Stored:
    trace: Trace
    keys: tuple[str, ...]  # of each step's call, in hex


_STORED = TypeAdapter(_Stored)
_ANY_TRACE = "SELECT 1 FROM records WHERE kind = 'trace' AND key GLOB ? LIMIT 1"


def find_system(system: System | None, config: Config) -> System | None:
    """The system given from Python, or else the one that the task file names."""
    found: object = system
    if system is None and config.cepo.system:
        found = load_function(config.cepo.system, config.folder)
    if found is None:
        return None
    if not isinstance(found, System):
        raise InputError("a system must be made with evo_mas.System(prompts, function)")
    if config.search.mode != "cepo":
        raise InputError('your own system has no graph to evolve: use search.mode = "cepo"')
    return found


def prepare_system(
    system: System | None, config: Config, database: Database, gateway: Gateway
) -> "SystemRunner | None":
    return SystemRunner(system, config, database, gateway) if system else None


class SystemRunner:
    def __init__(self, system: System, config: Config, database: Database, gateway: Gateway) -> None:
        self._system, self._model, self._database, self._gateway = system, config.model[0], database, gateway
        # Traces do not carry over to other models or to an edited system. The calls behind them may.
        models = [(model.name, asdict(model.decoding)) for model in config.model]
        self._prefix = content_id([models, system.version])
        self._slots = asyncio.Semaphore(self._model.concurrency)
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._running = self._finished = 0
        self._reported = Usage()
        self._row_ended = asyncio.Event()
        # Until one row has worked, failures stay out of the store, so that a mended system starts clean.
        self._has_worked = bool(database.read(_ANY_TRACE, (f"{self._prefix}/*",)))
        self._held: dict[str, _Stored] = {}
        self._errors: list[BaseException] = []
        self._under_way = self._asked = 0

    async def __call__(
        self, candidate: Candidate, row: Row, call: Caller, sample: str, purpose: str
    ) -> Trace:
        assert isinstance(candidate, PromptSet)
        key, template = f"{self._prefix}/{candidate.id}/{row.id}/{sample}", Request("", (), sample, purpose)
        self._under_way, self._asked = self._under_way + 1, self._asked + 1
        try:
            await asyncio.sleep(0)  # the rest of the batch gets under way too
            async with self._locks.setdefault(key, asyncio.Lock()):
                if stored := self._held.get(key) or self._read(key):
                    trace = await _replay(stored, call, template)
                else:
                    trace = await self._run(key, candidate, row, call, template)
        finally:
            self._under_way -= 1
        # The few rows of the probe could all fail by chance; the batch after it could not.
        if not (self._has_worked or self._under_way) and self._errors and self._asked > PROBE_ROWS:
            self._errors[0].add_note(f"The system failed on all {len(self._held)} rows that it was given.")
            raise self._errors[0]
        return trace

    async def _run(self, key: str, prompts: PromptSet, row: Row, call: Caller, template: Request) -> Trace:
        async with self._slots:
            await self._wait_for_room()
            calls = RowCalls(prompts.assembled(), call, template, self._model, self._system.max_calls)
            self._running += 1
            try:
                trace, error = await attempt(self._system, row.question, calls)
            finally:
                self._running -= 1
                self._row_ended.set()
        self._finished, self._reported = self._finished + 1, self._reported + calls.reported
        self._held[key] = _Stored(trace, tuple(reply.key.hex() for _, reply in calls.turns))
        self._has_worked |= error is None
        if self._has_worked:
            self._write_held()
        elif error:
            self._errors.append(error)
        return trace

    async def _wait_for_room(self) -> None:
        """A system's own calls cannot be refused, so a row starts only if it fits beside those under way."""
        while True:
            try:
                usage = self._reported * ((self._running + 1) / max(1, self._finished))
                return self._gateway.require_room(usage)
            except BudgetSpent:
                if not self._running:
                    raise
            self._row_ended.clear()
            await self._row_ended.wait()

    def _read(self, key: str) -> _Stored | None:
        found = self._database.read("SELECT body FROM records WHERE kind = 'trace' AND key = ?", (key,))
        return _STORED.validate_json(found[0][0]) if found else None

    def _write_held(self) -> None:
        with self._database.transaction() as connection:
            rows = [(key, _STORED.dump_json(stored)) for key, stored in self._held.items()]
            connection.executemany("INSERT OR IGNORE INTO records VALUES ('trace', ?, ?)", rows)
        self._held.clear()


async def _replay(stored: _Stored, call: Caller, template: Request) -> Trace:
    """The calls behind a stored trace are paid for, but they still count as the search's work."""
    for step, key in zip(stored.trace.steps, stored.keys, strict=True):
        usage = step.prompt_tokens, step.completion_tokens
        reply = Reply(step.output, *usage, step.failure, step.usd, key=bytes.fromhex(key))
        await call(replace(template, reported=reply))
    return stored.trace
