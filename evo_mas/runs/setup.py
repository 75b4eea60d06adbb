"""Loads and checks a run's inputs, before any money is spent."""

from collections.abc import Iterator
from dataclasses import replace
from importlib.metadata import version
from platform import python_version
from typing import Any

import orjson

from evo_mas.config.task_file import Config
from evo_mas.deploy.teams import resolve_teams
from evo_mas.errors import InputError
from evo_mas.runtime.system.system import System
from evo_mas.runtime.tools.toolbox import Toolbox
from evo_mas.search.cepo.inputs import check_inputs, load_guidance
from evo_mas.search.coevolve.own_operators import own_operators
from evo_mas.search.constraints import make_rules
from evo_mas.search.context import SearchContext
from evo_mas.store.records import RunRecord
from evo_mas.tasks.task import Task, load_task
from genomes.file import GenomeFile, check_fields
from genomes.genome import Candidate, Genome
from genomes.interface import TaskInterface
from genomes.named import named_team
from genomes.template import baseline_agent
from operators.admissibility import strip_keep

# How a model is reached says nothing of its replies, may hold a secret, and may change between resumes.
CONNECTION = {"base_url", "api_key_env", "headers_env", "query", "timeout", "concurrency"}
MAY_CHANGE = (
    "budget",
    "diagnose",
    "tracking",
    "search.generations",
    "task.data",
    "task.prompt",
    "search.start",
)


def prepare(config: Config, system: System | None = None) -> SearchContext:
    search = config.search
    if search.cost == "usd" and not all(model.prices for model in config.model):
        raise InputError('search.cost = "usd" needs prices for every model')
    earlier = resolve_teams(search.start, config.folder, TaskInterface(), search.remap)
    inherited = frozenset(row for file in earlier for row in file.provenance.rows)
    task = load_task(config.task, config.folder, seen=inherited)
    task.metric.check()
    tools = Toolbox(config.task.tools, config.folder)
    task = replace(task, interface=replace(task.interface, tools=tools.specs))
    own_operators(config)
    load_guidance(config)
    # Named teams depend on the task, which depends on the rows that the other teams have seen.
    files = resolve_teams(search.start, config.folder, task.interface, search.remap)
    starts: list[Candidate] = [_start(file, config, task) for file in files]
    if system:
        starts = [system.baseline]
    elif not starts or task.prompt is not None:
        starts.insert(0, _one_agent(config, task))
    rules = make_rules(config, task, starts[0], starts[1:], system.keep if system else ())
    if search.mode == "cepo" or search.polish:
        check_inputs(config, starts[-1] if search.mode == "cepo" else None, rules)
    return SearchContext(
        config, task, tuple({team.id: team for team in starts}.values()), rules, inherited, tools
    )


def new_record(context: SearchContext) -> RunRecord:
    config, task = context.config, context.task
    splits = {"train": task.train, "dev": task.dev, "audit": task.audit}
    return RunRecord(
        mode=config.search.mode,
        settings=_settings(context),
        interface=task.interface,
        models={model.name: model.decoding for model in config.model},
        data_hash=task.data_hash,
        splits={name: [row.id for row in rows] for name, rows in splits.items()},
        inherited_rows=sorted(context.inherited_rows),
        versions={"python": python_version()}
        | {name: version(name) for name in ("evo-mas", "numpy", "pymoo")},
        baseline=context.starts[0].id,
    )


def changes(stored: RunRecord, current: RunRecord) -> list[str]:
    """What differs from when the run began, and would make its results mean something else."""
    settings = [
        f"{path} (was {old!r}, is {new!r})"
        for path, old, new in _differences(stored.settings, current.settings)
        if not any(f"{path}.".startswith(f"{free}.") for free in MAY_CHANGE)
    ]
    same_data = stored.data_hash == current.data_hash and (settings or stored.splits == current.splits)
    return settings if same_data else ["the data", *settings]


def _one_agent(config: Config, task: Task) -> Genome:
    """The user's prompt as it is run today, or else the plainest team that the task allows."""
    interface = task.interface
    (agent,) = named_team("zero-shot", interface.description, interface).agents
    tools = tuple(spec.name for spec in interface.tools)
    if task.prompt is None:
        constrained = interface.constrainable and not tools and config.search.uses("constrained_answers")
        return Genome.build([replace(agent, constrained=constrained, tools=tools)])
    messages = [message | {"content": strip_keep(message["content"])} for message in task.prompt_messages]
    verbatim = bool(tools) or any(row.question.history for row in task.train)
    own = baseline_agent(agent.role, strip_keep(task.prompt), messages, interface.fields, verbatim=verbatim)
    return Genome.build([replace(own, tools=tools)])


def _start(file: GenomeFile, config: Config, task: Task) -> Genome:
    check_fields(file.genome, task.interface)
    names = [model.name for model in config.model]
    for agent in file.genome.agents:
        if agent.model and agent.model not in names:
            raise InputError(
                f"a start team's {agent.role} runs on {agent.model!r}, which [model] does not list; "
                f'add it, or set search.remap = {{ "{agent.model}" = "{names[0]}" }}'
            )
    if missing := set(file.genome.tools) - {spec.name for spec in task.interface.tools}:
        raise InputError(f"a start team calls the tool {min(missing)!r}, which [task] tools does not name")
    if config.search.max_depth and file.genome.depth > config.search.max_depth:
        raise InputError(f"a start team has depth {file.genome.depth}, which is over search.max_depth")
    return file.genome


def _settings(context: SearchContext) -> dict[str, Any]:
    config = context.config
    hidden: Any = {
        "folder": True,
        "task": {"data"},
        "model": {"__all__": CONNECTION},
        "optimizer": CONNECTION,
        "judge": CONNECTION,
    }
    settings = config.model_dump(exclude=hidden)
    settings["starting teams (prompt, start)"] = [team.id for team in context.starts]
    settings["the metric's code"] = context.task.metric.version
    as_json: dict[str, Any] = orjson.loads(orjson.dumps(settings, default=_name))
    return as_json


def _name(value: object) -> str:
    """Functions and objects from Python go by name: their addresses differ on every run."""
    return str(value) if hasattr(value, "__fspath__") else getattr(value, "__name__", type(value).__name__)


def _differences(old: Any, new: Any, path: str = "") -> Iterator[tuple[str, Any, Any]]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in {**old, **new}:
            # A setting that a later release added is not a change.
            if key in old or path.count(".") > 0:
                yield from _differences(old.get(key), new.get(key), f"{path}.{key}".lstrip("."))
    elif path == "model" and len(old) == len(new):
        for old_model, new_model in zip(old, new, strict=True):
            yield from _differences(old_model, new_model, path)
    elif old != new:
        yield path, old, new
