"""`evo_mas.run`: search, audit and report, or go on where an earlier call stopped."""

import asyncio
import logging
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from evo_mas.budget.billing import Billing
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
from evo_mas.runs.changes import REPLAY, Changes, find_changes, new_record
from evo_mas.runs.estimate import check_budget
from evo_mas.runs.following import following
from evo_mas.runs.setup import continued, prepare
from evo_mas.runs.stage import run_stage
from evo_mas.runs.stages import next_stage
from evo_mas.runtime.system.runner import find_system, prepare_system
from evo_mas.runtime.system.system import System
from evo_mas.search.context import SearchContext
from evo_mas.search.journal import Journal, Watcher
from evo_mas.store.records import RunRecord, StageRecord
from evo_mas.store.run import Run
from evo_mas.store.run_store import RunStore
from evo_mas.sync import run_sync

TaskSource = str | Path | Mapping[str, Any] | Config
INTERRUPTED = "Interrupted. Nothing is lost: run the same command again to go on."

_log = logging.getLogger(__name__)


def default_folder(task: TaskSource) -> Path:
    path = Path(task if isinstance(task, str | Path) else "task")
    return path.parent / "runs" / path.stem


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
    folder = Path(out) if out else default_folder(task)
    system = find_system(system, config)
    context = prepare(config, system)
    check_budget(context)
    if context.tools:
        _log.warning("A search calls your tools many times. Give it ones that are safe to call.")
    task_file = os.path.relpath(Path(task).expanduser(), folder) if isinstance(task, str | Path) else ""
    with (
        context.tools,
        open_database(folder, write=True) as database,
        following(config, folder, progress) as watcher,
    ):
        try:
            await advance(context, database, system, watcher, transport, task_file=task_file)
        except Paused:
            with suppress(InputError, Paused, OSError):  # the cause of the pause matters more
                _report(folder, wanted=report)
            raise
        _report(folder, wanted=report)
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
    context, billing = continued(context, system, store), Billing(database, calls)
    context.tools.store_in(database)
    current = new_record(context)
    changes = _changes(store, current, config)
    while stage := next_stage(store, context, billing, changes):
        record = _record(store, current, stage, changes).model_copy(update={"task_file": task_file})
        # A further stage replaces the results on record only once its starting teams are paid for.
        if not stage.index or stage.opening:
            store.write(record, stage)
        gateway = Gateway(models or config.models, store=calls, budget=config.budget, transport=transport)
        try:
            async with gateway:
                runner = prepare_system(system, config, database, gateway)
                evaluator = Evaluator(context.task, gateway.call, runner, store, context.tools)
                planner = Planner(gateway, config.model[0], config.budget.model_dump(), stage.spent_before)
                journal = Journal(store, gateway, planner, billing, record, stage, progress)
                if not gateway.replay_only and not calls.spend_by_purpose().get("search"):
                    await gateway.check()
                await run_stage(
                    replace(context, stage=stage.index),
                    changes,
                    planner,
                    billing,
                    evaluator,
                    journal,
                    database,
                )
            changes = Changes()
        except (Paused, InputError, asyncio.CancelledError) as stop:
            if gateway.replay_only and isinstance(stop, InputError):
                changes = Changes({REPLAY: REPLAY})
                continue
            _pause(store, INTERRUPTED if isinstance(stop, asyncio.CancelledError) else str(stop))
            raise


def _report(folder: Path, *, wanted: bool) -> None:
    if wanted:
        from evo_mas.report.page import write_report

        write_report(folder)


def _changes(store: RunStore, current: RunRecord, config: Config) -> Changes:
    changes = find_changes(next(iter(store.read(RunRecord)), current), current, config)
    if changes.alter_scoring and changes.by_user:
        store.forget_scores()
    if changes and not store.has_results():
        store.forget_plan()
        store.write(current)
        return Changes()
    return changes


def _record(store: RunStore, current: RunRecord, stage: StageRecord, changes: Changes) -> RunRecord:
    """The run's record as that stage begins or goes on."""
    if changes:
        note = f"These changed, so the run went on from its best teams: {changes}."
        _log.warning("These have changed, so the run goes on from its best teams: %s.", changes)
        return current.model_copy(update={"warnings": [note]}, deep=True)
    record = next(iter(store.read(RunRecord)), current).model_copy(deep=True)
    record.status, record.reason, record.recommended, record.settings = "running", "", "", current.settings
    if stage.opening is None:
        record.warnings.clear()  # they spoke of a smaller search
    return record


def _pause(store: RunStore, reason: str) -> None:
    """Only the status is written: the record in memory may be ahead of the teams on disk."""
    record = store.read(RunRecord)[0]
    if record.status != "finished":
        store.write(record.model_copy(update={"status": "paused", "reason": reason}))
