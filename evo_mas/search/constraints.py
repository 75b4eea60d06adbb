"""The rules that a task's [constraints] set for every change to a team."""

from collections.abc import Sequence

from evo_mas.config.task_file import Config
from evo_mas.errors import InputError
from evo_mas.tasks.task import Task
from evo_mas.user_code import load_function
from genomes.genome import Candidate, Genome
from operators.admissibility import COORDINATOR, Carryover, Predicate, Rules, kept_spans
from operators.copying import RowIndex
from operators.prompts import executors


def make_rules(
    config: Config,
    task: Task,
    baseline: Candidate,
    starts: Sequence[Candidate] = (),
    keep: Sequence[str] = (),
) -> Rules:
    """The rules of a run. `keep` holds marked spans from outside the task's prompt file."""
    settings = config.constraints
    predicate: Predicate | None = None
    transport: Carryover | None = None
    if settings.admissible:
        predicate = load_function(settings.admissible, config.folder)
    if settings.transport:
        transport = load_function(settings.transport, config.folder)
    teams = [baseline, *starts]
    rules = Rules(
        starting=tuple(dict.fromkeys(prompt for team in teams for prompt in executors(team).values())),
        max_chars=settings.max_prompt_chars,
        required=tuple(dict.fromkeys([*settings.required, *kept_spans(task.prompt or ""), *keep])),
        forbidden=tuple(settings.forbidden),
        frozen=tuple(settings.frozen),
        rows=RowIndex(
            (text for row in task.train for text in row.question.texts.values()),
            ((row.question.text(), task.metric.gold_text(row)) for row in task.train),
        ),
        predicate=predicate,
        transport=transport,
    )
    _check_frozen(settings.frozen, teams)
    _check_baseline(rules, baseline)
    return rules


def _check_frozen(frozen: Sequence[str], teams: Sequence[Candidate]) -> None:
    names = {COORDINATOR, *(name for team in teams for name in executors(team))}
    names |= {agent.role for team in teams if isinstance(team, Genome) for agent in team.agents}
    if unknown := [name for name in frozen if name not in names]:
        raise InputError(
            f"constraints.frozen names {unknown[0]!r}, but the agents are: {', '.join(sorted(names))}"
        )


def _check_baseline(rules: Rules, baseline: Candidate) -> None:
    """The baseline can end up recommended, so it has to meet the constraints itself."""
    own = [baseline.coordinator, *executors(baseline).values()]
    held = (
        f"has forbidden text: {text[:60]!r}"
        for text in rules.forbidden
        for prompt in own
        if text.casefold() in prompt.casefold()
    )
    if reason := rules.violation(baseline, baseline) or next(held, None):
        raise InputError(
            f"the baseline breaks [constraints] ({reason.replace('drops', 'lacks', 1)}); "
            "edit your prompt or the constraint"
        )
