"""The `eval` verb: score teams on every row, exactly as they would be deployed."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Unpack

from evo_mas.config.models import JUDGE
from evo_mas.config.task_file import load_config
from evo_mas.deploy.answer import BoundTeam
from evo_mas.deploy.deployment import Deployment, TaskSource
from evo_mas.deploy.model_choice import Overrides
from evo_mas.deploy.scorecard import Evaluation, Gate, Scorecard
from evo_mas.deploy.teams import BASELINE
from evo_mas.deploy.workers import Progress, kept_calls, work_through
from evo_mas.errors import InputError, Paused
from evo_mas.evaluation.evaluator import Evaluator
from evo_mas.models.call import Caller
from evo_mas.sync import gather, run_sync
from evo_mas.tasks.rows import Question, Row
from evo_mas.tasks.task import Task, load_rows
from genomes.interface import TaskInterface
from genomes.trace import Outcome
from landscape.audit_statistics import paired

DEPLOYED = "(deployed)"
NOTHING_KEPT = "Without --resume FOLDER no reply is kept, so another try pays for every row again."


@dataclass
class _Entrant:
    team: BoundTeam
    names: list[str]
    outcomes: list[Outcome] = field(default_factory=list)  # on the rows that every team completed
    gate_accuracy: float = 0.0  # on all rows asked: a rejected one gets no answer in production either


def eval(path: str | Path, task: TaskSource, **options: Any) -> Evaluation:
    """Takes the arguments of `aeval`."""
    return run_sync(aeval(path, task, **options))


async def aeval(
    path: str | Path,
    task: TaskSource,
    *,
    data: Any = None,
    min_accuracy: float | None = None,
    against: str | Path | None = None,
    max_drop: float | None = None,
    resume: str | Path | None = None,
    progress: Progress | None = None,
    **endpoints: Unpack[Overrides],
) -> Evaluation:
    """Score a genome file, a named team or a whole export folder on `data`, or on the task's own rows.

    `resume` names a folder that keeps the paid replies. Without it, every call is made afresh.
    """
    gate, config = Gate(min_accuracy, against is not None, max_drop), load_config(task)
    deployment = Deployment(task=config, **endpoints)
    interface, metric, rows = load_rows(config.task, config.folder, data)
    metric.check()
    entrants = _entrants(deployment, path, against, interface)
    notes = [note for entrant in entrants for note in _mismatches(entrant.team.file.interface, interface)]
    if metric.extractor == "text":  # a judge, or a function of the user's
        deployment.models[JUDGE] = config.judge

    with kept_calls(resume) as store:
        async with deployment.budgeted_gateway(store) as gateway:
            unsplit = Task(interface, metric, (), (), ())
            try:
                scored, asked = await _score(entrants, unsplit, rows, gateway.call, deployment, progress)
            except Paused as pause:
                raise (pause if store else Paused(f"{pause} {NOTHING_KEPT}")) from None
    whole = asked == len(rows)
    if not scored:
        raise InputError("the service rejects every row" if whole else "[budget] is too small for one row")
    if len(scored) < len(rows):
        cause = "The service rejects some rows" if whole else "The budget is spent"
        notes.append(f"{cause}, so the figures cover {len(scored)} of {len(rows)} rows.")

    baseline = next((name for name in (BASELINE, DEPLOYED) if any(name in e.names for e in entrants)), None)
    cards = _scorecards(entrants, baseline, scored, deployment)
    deployed = next((entrant.gate_accuracy for entrant in entrants if DEPLOYED in entrant.names), None)
    objections = gate.objections(entrants[0].gate_accuracy, deployed, asked, len(rows))
    if objections is not None and len(scored) < asked:
        notes.append("The gate counts a rejected row as wrong for the team that it was rejected for.")
    notes = list(dict.fromkeys([*deployment.notes, *notes, *gateway.notices]))
    return Evaluation(cards, baseline, len(rows), objections, gateway.spent, notes)


def _entrants(
    deployment: Deployment, path: str | Path, against: str | Path | None, interface: TaskInterface
) -> list[_Entrant]:
    """A team that goes by several names is paid for once."""
    teams = deployment.teams(path, interface)
    if against is not None:
        teams[DEPLOYED] = deployment.incumbent(against, interface)
    entrants: dict[tuple[str, str], _Entrant] = {}
    for name, team in teams.items():
        behaviour = (team.file.genome.id, repr((team.file.interface, team.routes)))
        entrants.setdefault(behaviour, _Entrant(team, [])).names.append(name)
    return list(entrants.values())


def _mismatches(own: TaskInterface, task: TaskInterface) -> list[str]:
    if len(own.fields) != len(task.fields) or len(own.image_fields) != len(task.image_fields):
        takes, has = (", ".join((*side.fields, *side.image_fields)) for side in (own, task))
        raise InputError(f"the team's inputs are {takes}, but the task's are {has}")
    notes = []
    if own.extractor != task.extractor:
        notes.append(f"The team answers in the {own.extractor} format, but is scored as {task.extractor}.")
    if new := sorted(set(task.labels) - set(own.labels)) if own.labels else []:
        notes.append(f"The team was never told of these labels: {', '.join(new)}.")
    return notes


def _renamed(row: Row, own: TaskInterface) -> Row:
    """The row under the team's own field names, which its prompts and `sees` were written for."""

    def rename(values: Any, names: Sequence[str]) -> dict[str, Any]:
        ordered = [values[name] for name in names] if set(values) == set(names) else values.values()
        return dict(zip(names, ordered, strict=True))

    question = Question(rename(row.question.texts, own.fields), rename(row.question.images, own.image_fields))
    return replace(row, question=question)


async def _score(
    entrants: list[_Entrant],
    task: Task,
    rows: Sequence[Row],
    call: Caller,
    deployment: Deployment,
    progress: Progress | None,
) -> tuple[list[Row], int]:
    """The rows that every team completed, and how many the budget let them all be asked."""
    evaluators = [
        Evaluator(replace(task, interface=e.team.file.interface), e.team.routed(call)) for e in entrants
    ]
    results: dict[int, list[list[Outcome]]] = {}

    async def score_row(place: int) -> None:
        results[place] = await gather(
            *(
                each.evaluate(
                    e.team.file.genome, [_renamed(rows[place], e.team.file.interface)], purpose="eval"
                )
                for e, each in zip(entrants, evaluators, strict=True)
            )
        )

    # Ids are hashes, so if the budget runs out, the rows done are a fair sample even of a sorted file.
    order = sorted(range(len(rows)), key=lambda place: rows[place].id)
    width, budgeted = deployment.concurrency, deployment.budget.limited
    await work_through(order, score_row, width=width, budgeted=budgeted, progress=progress)
    complete = [place for place in sorted(results) if all(results[place])]
    for column, entrant in enumerate(entrants):
        entrant.outcomes = [results[place][column][0] for place in complete]
        points = sum(outcome.score.value for row in results.values() for outcome in row[column])
        entrant.gate_accuracy = points / max(1, len(results))
    return [rows[place] for place in complete], len(results)


def _scorecards(
    entrants: list[_Entrant], baseline: str | None, rows: list[Row], deployment: Deployment
) -> list[Scorecard]:
    reference = next((entrant for entrant in entrants if baseline in entrant.names), None)
    cards = []
    for entrant in entrants:
        models = list(dict.fromkeys(deployment.models[key].name for key in entrant.team.routes.values()))
        card = Scorecard.of(entrant.team.file, entrant.names, models, rows, entrant.outcomes)
        if reference and entrant is not reference:
            ours, theirs = ([outcome.score.value for outcome in e.outcomes] for e in (entrant, reference))
            comparison = paired(ours, theirs, [row.group for row in rows], comparisons=len(entrants) - 1)
            card = replace(card, versus_baseline=comparison)
        cards.append(card)
    return cards
