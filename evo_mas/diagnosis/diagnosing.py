"""`evo_mas.diagnose`: test for headroom and coupling before paying for a search."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from evo_mas.config.task_file import load_config
from evo_mas.database import open_database
from evo_mas.diagnosis import findings
from evo_mas.diagnosis.lineup import Shape, written_lineup
from evo_mas.diagnosis.measuring import measure
from evo_mas.diagnosis.purse import PURPOSE, Purse, hard_cap
from evo_mas.diagnosis.rewording import Rewriter
from evo_mas.diagnosis.sizing import Size, choose_size
from evo_mas.evaluation.evaluator import Evaluator
from evo_mas.evaluation.paired import score_together
from evo_mas.models.call_store import CallStore
from evo_mas.models.gateway import Gateway
from evo_mas.models.replicas import Transport
from evo_mas.runs.run import TaskSource, default_folder
from evo_mas.runs.setup import prepare
from evo_mas.runtime.system.runner import find_system, prepare_system
from evo_mas.runtime.system.system import System
from evo_mas.search.coevolve.operator_context import failed
from evo_mas.search.context import Setup
from evo_mas.store.diagnosis import DiagnosisRecord
from evo_mas.store.run_store import RunStore
from evo_mas.sync import run_sync

TRAIN_ROWS = 2  # for each candidate; the baseline's failures on them guide some of the rewordings
UNREADABLE = 0.2  # a share of the baseline's replies that deserves a warning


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
    folder = Path(out) if out else default_folder(task if isinstance(task, str | Path) else "task")
    system = find_system(system, config)
    setup = prepare(config, system)
    size = choose_size(setup)
    with open_database(folder, write=True) as database:
        store, calls = RunStore(database), CallStore(database)
        before = calls.spent()
        cap = hard_cap(size.budget, before, calls.ledger.seconds)
        async with Gateway(config.models, store=calls, budget=cap, transport=transport) as gateway:
            purse = Purse(gateway.call, size.total, size.budget.minutes)
            evaluator = Evaluator(
                setup.task, purse.call, prepare_system(system, config, database, gateway), store
            )
            diagnosis = await _examine(setup, size, evaluator, purse, progress or (lambda _: None))
        diagnosis.spent = calls.spent() - before
        diagnosis.warnings += gateway.notices
        store.write(diagnosis)
    return diagnosis


async def _examine(
    setup: Setup, size: Size, evaluator: Evaluator, purse: Purse, tell: Callable[[str], None]
) -> DiagnosisRecord:
    settings = setup.config.diagnose
    tell("writing candidates")
    train = setup.task.train[: TRAIN_ROWS * size.shape.candidates]
    tried = await score_together(evaluator, setup.starts[:1], train, sample="", purpose=PURPOSE)
    rewriter = Rewriter(setup, purse.call, failed(tried.outcomes[setup.starts[0].id]))
    lineup = await written_lineup(setup, size.shape, rewriter)
    scored = await measure(lineup, setup.task.dev[: settings.rows], evaluator, purse, tell)
    headroom = findings.headroom(lineup, scored, settings.threshold)
    coupling = findings.coupling(lineup, scored.grid)
    advice, agent = findings.advise(headroom, coupling)
    baseline = scored.finalists.outcomes[lineup.baseline.id]
    unreadable = sum(outcome.score.answer is None for outcome in baseline) / len(baseline)
    warnings = {
        f"To fit the budget, this tried {size.shape.candidates} candidates and {size.shape.grid} prompts for "
        "each agent of the grid.": size.shape != Shape(settings.candidates, settings.grid),
        "This diagnosis needed the whole of [budget]; raise it before a run in the same folder.": (
            size.budget.limited and size.budget == setup.config.budget and not settings.budget
        ),
        f"{rewriter.usable} of the optimizer model's {rewriter.asked} rewrites were usable, so stock "
        "rewordings stood in. A stronger [optimizer] may find more.": rewriter.usable < rewriter.asked / 2,
        f"{unreadable:.0%} of the baseline's replies held no readable answer.": unreadable > UNREADABLE,
    }
    return DiagnosisRecord(
        advice=advice,
        agent=agent,
        headroom=headroom,
        coupling=coupling,
        baseline=lineup.baseline.id,
        data_hash=setup.task.data_hash,
        cost=purse.work,
        spent=purse.work,
        warnings=[text for text, applies in warnings.items() if applies],
    )
