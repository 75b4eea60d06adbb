"""One cell's work, wherever it runs: search if need be, then score the team on the audit split."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from statistics import fmean

from evo_mas.config.models import BudgetSettings, ModelSettings
from evo_mas.config.task_file import Config
from evo_mas.database import Database
from evo_mas.errors import InputError, Paused
from evo_mas.evaluation.evaluator import Evaluator
from evo_mas.evaluation.paired import PairedRows
from evo_mas.models.call_store import CallStore
from evo_mas.models.gateway import Gateway
from evo_mas.runs.run import INTERRUPTED, advance
from evo_mas.runs.setup import prepare
from evo_mas.runtime.system.runner import find_system, prepare_system
from evo_mas.runtime.system.system import System
from evo_mas.search.context import SearchContext
from evo_mas.store.records import GenerationRecord, RunRecord, TeamRecord
from evo_mas.store.run_store import RunStore
from evo_mas.studies.cells import Entry, fitted
from evo_mas.studies.results import CellResult
from genomes.genome import GenomeError

_WATCH_SECONDS = 0.2


@dataclass(frozen=True)
class CellJob:
    """All that a worker is told. Models name the variables that hold their keys, never the keys."""

    name: str
    config: Config
    budget: BudgetSettings  # for the search and the scoring together
    entry: Entry | None  # None: search for one
    sharers: int = 1  # cells that run at once, and split each model's concurrency

    @property
    def models(self) -> Mapping[str, ModelSettings]:
        return {
            name: model.model_copy(update={"concurrency": max(1, model.concurrency // self.sharers)})
            for name, model in self.config.models.items()
        }


def do_job(job: CellJob, database: Database, stopped: Callable[[], bool]) -> CellResult:
    """Winds down, keeping the calls in flight, once `stopped` says so."""

    async def watched() -> CellResult:
        work = asyncio.create_task(_work(job, database))
        while not (await asyncio.wait([work], timeout=_WATCH_SECONDS))[0]:
            if not work.cancelling() and stopped():
                work.cancel()
        return stopped_result() if work.cancelled() else work.result()

    return asyncio.run(watched())


def stopped_result() -> CellResult:
    return CellResult(status="paused", reason=INTERRUPTED)


def failed_result(error: BaseException) -> CellResult:
    if isinstance(error, Paused):
        return CellResult(status="paused", reason=str(error))
    explained = isinstance(error, InputError | GenomeError)
    return CellResult(status="failed", reason=str(error) if explained else f"{type(error).__name__}: {error}")


async def _work(job: CellJob, database: Database) -> CellResult:
    system = find_system(None, job.config)
    setup = prepare(job.config, system)
    setup.tools.store_in(database)
    if job.entry:
        return await _score(
            job, Entry(fitted(job.entry.team, setup), job.entry.seen), setup, system, database
        )
    await advance(setup, database, system, None, None, job.models)
    store = RunStore(database)
    run = store.read(RunRecord)[0]
    team = next(record.team for record in store.read(TeamRecord) if record.id == run.selected)
    result = await _score(job, Entry(team, run.shaping_rows), setup, system, database)
    result.hypervolumes = [generation.hypervolume for generation in store.read(GenerationRecord)]
    result.warnings = list(dict.fromkeys([*run.warnings, *result.warnings]))
    return result


async def _score(
    job: CellJob, entry: Entry, setup: SearchContext, system: System | None, database: Database
) -> CellResult:
    rows = [row for row in setup.task.audit if row.id not in entry.seen]
    if not rows:
        raise InputError("every audit row has shaped this team, so none can judge it")
    async with Gateway(job.models, store=CallStore(database), budget=job.budget) as gateway:
        evaluator = Evaluator(
            setup.task, gateway.call, prepare_system(system, job.config, database, gateway), tools=setup.tools
        )
        # The sample of a run's own audit, so that the rows which that has paid for are free.
        paired = PairedRows.of(evaluator, [entry.team], sample="audit", purpose="audit")
        width = max(model.concurrency for model in job.models.values())
        await paired.add(rows, width=width, assured=0 if job.budget.limited else len(rows))
    scored, whole = paired.outcomes[entry.team.id], not paired.cut_short
    if not scored:
        raise InputError("the service rejects every row" if whole else "its budget is too small for one row")
    cause = "The service rejects some rows" if whole else "Its share of the budget is spent"
    return CellResult(
        status="finished" if whole else "partial",
        reason=f"{cause}: {len(scored)} of {len(rows)} are scored." if len(scored) < len(rows) else "",
        team=entry.team,
        seen=sorted(entry.seen),
        rows=[row.id for row in paired.rows],
        groups=paired.groups,
        scores=paired.scores(entry.team),
        tokens=fmean(outcome.trace.tokens for outcome in scored),
        usd=fmean(outcome.trace.usd for outcome in scored),
        unreadable=fmean(outcome.score.answer is None for outcome in scored),
        warnings=gateway.notices,
    )
