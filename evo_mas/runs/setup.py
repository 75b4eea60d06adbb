"""Loads and checks a run's inputs, before any money is spent."""

from dataclasses import replace

from evo_mas.config.task_file import Config
from evo_mas.deploy.teams import resolve_prompts, resolve_teams
from evo_mas.errors import InputError
from evo_mas.runtime.system.system import System
from evo_mas.runtime.tools.toolbox import Toolbox
from evo_mas.search.cepo.inputs import check_inputs, load_guidance
from evo_mas.search.coevolve.own_operators import own_operators
from evo_mas.search.constraints import make_rules
from evo_mas.search.context import SearchContext
from evo_mas.store.records import RunRecord
from evo_mas.store.run_store import RunStore
from evo_mas.tasks.task import Task, load_task
from genomes.file import check_fields
from genomes.genome import Candidate, Genome, GenomeError, PromptSet
from genomes.interface import TaskInterface
from genomes.named import named_team
from genomes.template import baseline_agent
from operators.admissibility import strip_keep
from operators.prompts import executors


def prepare(
    config: Config,
    system: System | None = None,
    shaped: frozenset[str] = frozenset(),
    tools: Toolbox | None = None,
) -> SearchContext:
    """`shaped` rows stay out of the audit, like those behind the `start` teams."""
    search = config.search
    if search.cost == "usd" and not all(model.prices for model in config.model):
        raise InputError('search.cost = "usd" needs prices for every model')
    own = resolve_prompts(search.start, config.folder, system.baseline) if system else []
    specs = [] if system else search.start
    earlier = resolve_teams(specs, config.folder, TaskInterface(), search.remap)
    inherited = frozenset(row for files in (own, earlier) for file in files for row in file.provenance.rows)
    task = load_task(config.task, config.folder, seen=inherited | shaped)
    task.metric.check()
    tools = tools or Toolbox(config.task.tools, config.folder, config.task.tool_timeout)
    task = replace(task, interface=replace(task.interface, tools=tools.specs))
    own_operators(config)
    load_guidance(config)
    # Named teams depend on the task, which depends on the rows that the other teams have seen.
    files = resolve_teams(specs, config.folder, task.interface, search.remap)
    starts: list[Candidate] = [_checked(file.genome, config, task) for file in files]
    if system:
        starts = [file.prompts for file in own] or [system.baseline]
    elif not starts or task.prompt is not None:
        starts.insert(0, _one_agent(config, task))
    rules = make_rules(config, task, starts[0], starts[1:], system.keep if system else ())
    if search.mode == "cepo" or search.polish:
        check_inputs(config, starts[-1] if search.mode == "cepo" else None, rules)
    return SearchContext(
        config,
        task,
        tuple({team.id: team for team in starts}.values()),
        rules,
        inherited,
        tools,
        system_version=system.version if system else "",
    )


def continued(context: SearchContext, system: System | None, store: RunStore) -> SearchContext:
    """For a folder with results: rows that have shaped its teams stay out of the audit, whatever the data."""
    if not store.has_results():
        return context
    stored, task = store.read(RunRecord)[0], context.task
    present = {row.id for row in (*task.train, *task.dev, *task.audit)}
    if all(present.isdisjoint(rows) for rows in stored.splits.values()):
        raise InputError(
            "this folder holds a run of another task: no row of the data is in it. Give a new --out folder; "
            "`start` can seed a new run from this one."
        )
    shaped = stored.shaping_rows
    if any(row.id in shaped for row in task.audit):
        context = prepare(context.config, system, shaped, context.tools)
    elsewhere = shaped - {row.id for row in (*context.task.train, *context.task.dev)}
    return replace(context, inherited_rows=context.inherited_rows | elsewhere)


def fits(team: Candidate, context: SearchContext, *, strict: bool) -> bool:
    """Whether a team found earlier can run under these inputs and, if `strict`, obeys their rules."""
    baseline = context.starts[0]
    if strict and context.rules.violation(baseline, team):
        return False
    if isinstance(team, PromptSet) or isinstance(baseline, PromptSet):
        return type(team) is type(baseline) and executors(team).keys() == executors(baseline).keys()
    try:
        _checked(team, context.config, context.task)
    except (InputError, GenomeError):
        return False
    return not strict or len(team.callers) <= max(context.settings.max_agents, len(baseline.callers))


def _one_agent(config: Config, task: Task) -> Genome:
    """The user's prompt as it is run today, or else the plainest team that the task allows."""
    interface = task.interface
    (agent,) = named_team("zero-shot", interface.description, interface).agents
    tools = tuple(spec.name for spec in interface.tools)
    if task.prompt is None and not interface.row_instructions:
        constrained = interface.constrainable and not tools and config.search.uses("constrained_answers")
        return Genome.build([replace(agent, constrained=constrained, tools=tools)])
    messages = [message | {"content": strip_keep(message["content"])} for message in task.prompt_messages]
    verbatim = task.prompt is None or bool(tools) or any(row.question.history for row in task.train)
    own = baseline_agent(
        agent.role, strip_keep(task.prompt or ""), messages, interface.fields, verbatim=verbatim
    )
    return Genome.build([replace(own, tools=tools)])


def _checked(genome: Genome, config: Config, task: Task) -> Genome:
    check_fields(genome, task.interface)
    names = [model.name for model in config.model]
    for agent in genome.agents:
        if agent.model and agent.model not in names:
            raise InputError(
                f"a start team's {agent.role} runs on {agent.model!r}, which [model] does not list; "
                f'add it, or set search.remap = {{ "{agent.model}" = "{names[0]}" }}'
            )
    if missing := set(genome.tools) - {spec.name for spec in task.interface.tools}:
        raise InputError(f"a start team calls the tool {min(missing)!r}, which [task] tools does not name")
    if config.search.max_depth and genome.depth > config.search.max_depth:
        raise InputError(f"a start team has depth {genome.depth}, which is over search.max_depth")
    return genome
