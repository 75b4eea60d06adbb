"""`evo_mas.run`: search, audit and report, or go on where an earlier call stopped."""

import asyncio
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from evo_mas.budget.planner import Planner
from evo_mas.config.models import ModelSettings
from evo_mas.config.task_file import Config, load_config
from evo_mas.database import Database, open_database
from evo_mas.errors import InputError, Paused
from evo_mas.evaluation.evaluator import Evaluator
from evo_mas.models.call_store import CallStore
from evo_mas.models.gateway import Gateway
from evo_mas.models.replicas import Transport
from evo_mas.report.notebook import open_run
from evo_mas.runs.estimate import check_budget
from evo_mas.runs.following import following
from evo_mas.runs.setup import changes, new_record, prepare
from evo_mas.runs.stage import run_stage
from evo_mas.runs.stages import next_stage
from evo_mas.runtime.system.runner import find_system, prepare_system
from evo_mas.runtime.system.system import System
from evo_mas.search.context import SearchContext
from evo_mas.search.journal import Journal, Watcher
from evo_mas.store.records import GenerationRecord, RunRecord, StageRecord
from evo_mas.store.rows import RowBook
from evo_mas.store.run import Run
from evo_mas.store.run_store import RunStore
from evo_mas.sync import run_sync

TaskSource = str | Path | Mapping[str, Any] | Config
INTERRUPTED = "Interrupted. Nothing is lost: run the same command again to go on."


def default_folder(task: str | Path) -> Path:
    return Path(task).parent / "runs" / Path(task).stem


def run(task: TaskSource, out: str | Path | None = None, **options: Any) -> Run:
    """Takes the options of `arun`."""
    return run_sync(arun(task, out, **options))


async def arun(
    task: TaskSource,
    out: str | Path | None = None,
    *,
    system: System | None = None,
    progress: Watcher | bool | None = True,
    transport: Transport | None = None,
    report: bool = True,
) -> Run:
    """`task` is a task file or its tables; `system` a user's own system; `transport` stands in for HTTP."""
    config = load_config(task)
    folder = Path(out) if out else default_folder(task if isinstance(task, str | Path) else "task")
    system = find_system(system, config)
    context = prepare(config, system)
    check_budget(context)
    task_file = os.path.relpath(Path(task).expanduser(), folder) if isinstance(task, str | Path) else ""
    with (
        context.tools,
        open_database(folder, write=True) as database,
        following(config, folder, progress) as watcher,
    ):
        await advance(context, database, system, watcher, transport, task_file=task_file)
        if report:
            from evo_mas.report.page import write_report

            write_report(folder)
    return open_run(folder)


async def advance(
    context: SearchContext,
    database: Database,
    system: System | None,
    progress: Watcher | None,
    transport: Transport | None,
    models: Mapping[str, ModelSettings] | None = None,
    task_file: str = "",
) -> None:
    """A study's cell gives `models` with its share of their concurrency, which leaves the plan as it is."""
    config, store, calls = context.config, RunStore(database), CallStore(database)
    record = _record(store, new_record(context))
    record.task_file, book = task_file, RowBook(database)
    context.tools.store_in(database)
    book.keep_pool(context.task.pool.examples)
    while stage := next_stage(store, record, config, calls.spent()):
        record.status, record.reason, record.recommended = "running", "", ""
        store.write(record, stage)
        gateway = Gateway(models or config.models, store=calls, budget=config.budget, transport=transport)
        try:
            async with gateway:
                runner = prepare_system(system, config, database, gateway)
                evaluator = Evaluator(context.task, gateway.call, runner, store, context.tools)
                planner = Planner(gateway, config.model[0], config.budget.model_dump(), stage.spent_before)
                journal = Journal(store, gateway, planner, record, stage, progress)
                if not gateway.replay_only and not calls.spend_by_purpose().get("search"):
                    await gateway.check()
                await run_stage(replace(context, stage=stage.index), planner, evaluator, journal, store, book)
        except (Paused, InputError, asyncio.CancelledError) as stop:
            cancelled = isinstance(stop, asyncio.CancelledError)
            # Only the status: the record in memory may be ahead of the teams that were written.
            paused = {"status": "paused", "reason": INTERRUPTED if cancelled else str(stop)}
            store.write(store.read(RunRecord)[0].model_copy(update=paused))
            raise


def _record(store: RunStore, current: RunRecord) -> RunRecord:
    stored = next(iter(store.read(RunRecord)), current)
    if not (changed := changes(stored, current)):
        return stored.model_copy(update={"settings": current.settings})
    if store.read(GenerationRecord) or any(stage.phase != "search" for stage in store.read(StageRecord)):
        raise InputError(
            f"since this run began, these changed: {'; '.join(changed)}. Undo that to go on with it, "
            "or give a new --out folder; `start` can seed a new run from this one's export."
        )
    store.forget_plan()  # with no more than the baseline on record, any setting may be corrected
    return current
