"""The `eval` verb: score teams on every row, exactly as they would be deployed."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Unpack

from evo_mas.audit.measures import compare
from evo_mas.budget.ramp import RowProgress
from evo_mas.config.models import JUDGE
from evo_mas.config.task_file import load_config
from evo_mas.database import Database, open_database
from evo_mas.deploy.deployment import Bindings, Deployment, TaskSource
from evo_mas.deploy.entrants import DEPLOYED, Entrant, find_entrants
from evo_mas.deploy.gate import CiGate
from evo_mas.deploy.prompt_file import PromptFile
from evo_mas.deploy.scorecard import Evaluation, Scorecard
from evo_mas.deploy.stored_calls import OverRun, call_store, open_calls
from evo_mas.deploy.teams import BASELINE, TeamSource, find_run, team_id
from evo_mas.errors import InputError, Paused, RequestRejected
from evo_mas.evaluation.evaluator import Evaluator
from evo_mas.evaluation.paired import PairedRows, RowScorer
from evo_mas.models.call import REJECTED
from evo_mas.models.gateway import Gateway
from evo_mas.runtime.system.system import System
from evo_mas.store.row_results import RowResult, Rows
from evo_mas.store.rows import LOOKED, record_look
from evo_mas.store.run import Run
from evo_mas.sync import run_sync
from evo_mas.tasks.metrics.objective import Objective
from evo_mas.tasks.rows import Row
from evo_mas.tasks.task import Task, load_rows, objective_of
from genomes.trace import Outcome, Score, Trace

NOTHING_KEPT = "Without --resume FOLDER no reply is kept, so another try pays for every row again."


def eval(path: TeamSource, task: TaskSource, **options: Any) -> Evaluation:
    """Takes the arguments of `aeval`."""
    return run_sync(aeval(path, task, **options))


async def aeval(
    path: TeamSource,
    task: TaskSource,
    *,
    data: Any = None,
    split: str | None = None,
    min_accuracy: float | None = None,
    against: TeamSource | None = None,
    max_drop: float | None = None,
    resume: str | Path | None = None,
    system: System | None = None,
    progress: RowProgress | None = None,
    **bindings: Unpack[Bindings],
) -> Evaluation:
    """Score a team's file, a named team, a whole export or a run on `data`, or on the task's own rows.

    `resume` names a folder that keeps the paid replies. Without it, every call is made afresh, but for
    those that a run has stored. `split` keeps to the rows of that split which the run has scored.
    """
    gate, config = CiGate(min_accuracy, against is not None, max_drop), load_config(task)
    interface, metric, rows = load_rows(config.task, config.folder, data)
    metric.check()
    objective, run = objective_of(config.task, interface, metric), find_run(path)
    with closing(Deployment(task=config, **bindings)) as deployment:
        notes = deployment.notes
        entrants = find_entrants(deployment, config, interface, run or path, against, system)
        splits = {row: name for name, ids in run.record.splits.items() for row in ids} if run else {}
        rows = _rows_to_score(rows, run, split, splits, notes)
        if metric.judge_calls:
            deployment.models[JUDGE] = config.judge
        own_system = any(isinstance(entrant.file, PromptFile) for entrant in entrants)

        with _stores(resume, run, needed=own_system) as (database, of_run):
            store = call_store(database, of_run) if database else None
            deployment.store_tool_results(database if resume else of_run)
            async with deployment.budgeted_gateway(store, priced=True) as gateway:
                if run and record_look(run, [row.id for row in rows]):
                    notes.append(LOOKED)
                evaluator = Evaluator(Task(interface, metric, (), (), ()), gateway.call)
                for entrant in entrants:
                    entrant.start(deployment, config, database, gateway)
                audited = {row for row, name in splits.items() if name == "audit"}
                scored = PairedRows({e.names[0]: _scorer(e, evaluator, gateway, audited) for e in entrants})
                try:
                    # Ids are hashes, so if the budget runs out, the rows done are a fair sample of the file.
                    await scored.add(
                        sorted(rows, key=lambda row: row.id),
                        width=deployment.concurrency,
                        assured=0 if config.budget.limited else len(rows),
                        progress=progress,
                    )
                except Paused as pause:
                    raise (pause if resume else Paused(f"{pause} {NOTHING_KEPT}")) from None
    if isinstance(store, OverRun) and store.reused:
        notes.append(f"{len(store.reused):,} replies came from the run's store, at no cost.")
    notes += _coverage(scored, len(rows))

    baseline = next((name for name in (BASELINE, DEPLOYED) if any(name in e.names for e in entrants)), None)
    cards = _scorecards(entrants, baseline, scored, objective, deployment)
    asked = {name: _as_asked(scored, e) for e in entrants for name in e.names}
    objections = gate.objections(objective, asked[entrants[0].names[0]], asked.get(DEPLOYED), len(rows))
    if objections is not None and len(scored.rows) < len(scored.asked):
        notes.append("The gate counts a rejected row as wrong for the team that it was rejected for.")
    results = _row_results(entrants, scored, rows, splits)
    notes = list(dict.fromkeys([*notes, *gateway.notices]))
    return Evaluation(cards, baseline, objective.name, len(rows), objections, gateway.spent, notes, results)


def _rows_to_score(
    rows: Sequence[Row], run: Run | None, split: str | None, splits: dict[str, str], notes: list[str]
) -> tuple[Row, ...]:
    if split is not None:
        if run is None or split not in run.record.splits:
            raise InputError("--split is train, dev or audit, and needs a run in place of the team")
        wanted = _scored_rows(run, split)
        rows = [row for row in rows if row.id in wanted]
    if run and not run.audit and any(splits.get(row.id) == "audit" for row in rows):
        notes.append("The run has yet to read its audit rows, so they are left out.")
        rows = [row for row in rows if splits.get(row.id) != "audit"]
    if not rows:
        raise InputError(" ".join(["the run has scored none of these rows.", *notes[-1:]]))
    return tuple(rows)


def _scored_rows(run: Run, split: str) -> set[str]:
    """A small budget reaches only the first rows of a split."""
    if split == "audit":
        return set(run.audit.row_ids if run.audit else ())
    rows = [row for row in run.record.splits[split] if row not in run.record.set_aside]
    return set(rows[: min(team.rows for team in run.front)] if split == "dev" else rows)


@contextmanager
def _stores(
    resume: str | Path | None, run: Run | None, *, needed: bool
) -> Iterator[tuple[Database | None, Database | None]]:
    """Where new replies go, and the run's own store."""
    with ExitStack() as stack:
        if resume is None and (run or needed):
            resume = stack.enter_context(TemporaryDirectory())
        database = None if resume is None else stack.enter_context(open_calls(resume))
        yield database, stack.enter_context(open_database(run.folder, write=False)) if run else None


def _scorer(entrant: Entrant, evaluator: Evaluator, gateway: Gateway, audited: Collection[str]) -> RowScorer:
    async def score(row: Row) -> list[Outcome]:
        try:
            # An audit draws its own sample, and its replies are stored under that name.
            trace = await entrant.answer(row, gateway, "audit" if row.id in audited else "")
            return [await evaluator.scored(row, trace)]
        except RequestRejected:
            entrant.rejected.append(evaluator.outcome(row, Trace("", failure=REJECTED), Score(0.0)))
            return []

    return score


def _coverage(scored: PairedRows, rows: int) -> list[str]:
    if not scored.rows:
        raise InputError(
            "[budget] is too small for one row" if scored.cut_short else "the service rejects every row"
        )
    cause = "The budget is spent" if scored.cut_short else "The service rejects some rows"
    return [f"{cause}, so the figures cover {len(scored.rows)} of {rows} rows."] * (len(scored.rows) < rows)


def _as_asked(scored: PairedRows, entrant: Entrant) -> list[Outcome]:
    """With the rows that were rejected for it, which get no answer in production either."""
    name = entrant.names[0]
    return [*(outcomes[name] for outcomes in scored.asked if name in outcomes), *entrant.rejected]


def _scorecards(
    entrants: list[Entrant],
    baseline: str | None,
    scored: PairedRows,
    objective: Objective,
    deployment: Deployment,
) -> list[Scorecard]:
    reference = next((entrant for entrant in entrants if baseline in entrant.names), None)
    cards = []
    for entrant in entrants:
        outcomes = scored.outcomes[entrant.names[0]]
        models = list(dict.fromkeys(deployment.models[key].name for key in entrant.routes.values()))
        card = Scorecard.of(entrant.file, entrant.names, models, objective, outcomes, scored.groups)
        if missing := entrant.file.provenance.rows_file:
            deployment.notes.append(f"{missing} is missing, so the rows that shaped the team are not known.")
        if reference and entrant is not reference:
            theirs = scored.outcomes[reference.names[0]]
            versus = compare(objective, outcomes, theirs, scored.groups, comparisons=len(entrants) - 1)
            card = replace(card, versus_baseline=versus)
        cards.append(card)
    return cards


def _row_results(
    entrants: list[Entrant], scored: PairedRows, rows: Sequence[Row], splits: dict[str, str]
) -> Rows:
    """In the order of the data."""
    places = {row.id: place for place, row in enumerate(rows)}
    return Rows(
        RowResult.of(outcome, team_id(entrant.file), splits.get(outcome.row, ""), " ".join(entrant.names))
        for entrant in entrants
        for outcome in sorted(_as_asked(scored, entrant), key=lambda outcome: places[outcome.row])
    )
