"""`evo_mas.diagnose`: test for headroom and coupling before paying for a search."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from evo_mas.budget.billing import DIAGNOSIS
from evo_mas.budget.limits import left_of, on_top_of, tighter
from evo_mas.budget.planner import Planner
from evo_mas.config.task_file import load_config
from evo_mas.database import open_database
from evo_mas.diagnosis.examining import examine
from evo_mas.diagnosis.sizing import choose_size
from evo_mas.evaluation.evaluator import Evaluator
from evo_mas.models.call_store import CallStore
from evo_mas.models.gateway import Gateway
from evo_mas.models.replicas import Transport
from evo_mas.runs.run import TaskSource, default_folder
from evo_mas.runs.setup import continued, prepare
from evo_mas.runtime.system.runner import find_system, prepare_system
from evo_mas.runtime.system.system import System
from evo_mas.store.diagnosis import DiagnosisRecord
from evo_mas.store.run_store import RunStore
from evo_mas.sync import run_sync
from evo_mas.usage import Usage


def diagnose(task: TaskSource, out: str | Path | None = None, **options: Any) -> DiagnosisRecord:
    """Takes the options of `adiagnose`."""
    return run_sync(adiagnose(task, out, **options))


async def adiagnose(
    task: TaskSource,
    out: str | Path | None = None,
    *,
    system: System | None = None,
    progress: Callable[[str], None] | None = None,
    transport: Transport | None = None,
) -> DiagnosisRecord:
    """The calls and the result are kept in `out`, which defaults to the folder that `run` would use."""
    config = load_config(task)
    folder = Path(out) if out else default_folder(task)
    system = find_system(system, config)
    context = prepare(config, system)
    choose_size(context, context.config.budget)  # a refusal leaves no folder behind
    with context.tools, open_database(folder, write=True) as database:
        context.tools.store_in(database)
        store, calls = RunStore(database), CallStore(database)
        context, before, seconds = continued(context, system, store), calls.spent(), calls.ledger.seconds
        # A repeated diagnosis plans as the first did, so that it finds its calls stored.
        repeated = DIAGNOSIS in calls.spend_by_purpose()
        size = choose_size(context, config.budget if repeated else left_of(config.budget, before, seconds))
        cap = on_top_of(size.budget, before, seconds)
        cap = cap if config.diagnose.budget else tighter(cap, config.budget)
        async with Gateway(config.models, store=calls, budget=cap, transport=transport) as gateway:
            planner = Planner(gateway, config.model[0], size.budget.model_dump(), Usage(), DIAGNOSIS)
            planner.unit, planner.began = size.unit, gateway.seconds
            evaluator = Evaluator(
                context.task,
                planner.meter,
                prepare_system(system, config, database, gateway),
                store,
                context.tools,
            )
            diagnosis = await examine(context, size, evaluator, planner, progress or (lambda _: None))
        diagnosis.spent = calls.spent() - before
        diagnosis.warnings += gateway.notices
        store.write(diagnosis)
    return diagnosis
