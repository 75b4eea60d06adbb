"""From a study file to its cells, each loaded and checked before any money is spent."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from evo_mas.config.models import BudgetSettings
from evo_mas.config.reading import read_toml
from evo_mas.config.task_file import Config, load_config
from evo_mas.deploy.teams import BASELINE, find_teams, resolve_teams
from evo_mas.errors import InputError
from evo_mas.files import located
from evo_mas.models.hard_cap import check_prices
from evo_mas.runs.setup import prepare
from evo_mas.runtime.system.runner import find_system
from evo_mas.search.context import SearchContext
from evo_mas.studies.references import rebased
from evo_mas.studies.settings import Overlay, StudySettings, Tables, Transfer, as_name, check_names, team_name
from genomes.file import check_fields
from genomes.genome import Candidate, Genome
from genomes.interface import TaskInterface
from genomes.named import NAMED_TEAMS

_MODELS = {"model", "optimizer", "judge"}


@dataclass(frozen=True)
class Entry:
    """A team to score, and the rows that shaped it, which may not count."""

    team: Candidate
    seen: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Cell:
    """One variant with one seed, in one column: a task, or a transfer."""

    column: str
    variant: str
    seed: int
    setup: SearchContext
    entry: Entry | None = None  # a fixed team; without one, the team comes from a search
    source: str = ""  # the cell whose search that is, if not this one
    native: str = ""  # for a transfer, the column of its target task
    budget: BudgetSettings = BudgetSettings()  # noqa: RUF009 - frozen

    @property
    def name(self) -> str:
        return cell_name(self.column, self.variant, self.seed)

    @property
    def searches(self) -> bool:
        return not (self.entry or self.source)


def cell_name(column: str, variant: str, seed: int) -> str:
    return f"{column}/{variant}/seed-{seed}"


def list_cells(study: StudySettings) -> list[Cell]:
    """In the order of the tables, and as yet without budgets."""
    cells = [cell for task in study.tasks for cell in _column(study, task, task, study.variants)]
    columns = list(study.tasks)
    for transfer in study.transfers:
        columns.append(_transfer_name(transfer))
        cells += _transfer(study, transfer, columns[-1])
    check_names("task or transfer", columns)
    return cells


def fitted(team: Candidate, setup: SearchContext) -> Candidate:
    """The team for this task. Agents whose model it does not list get its first one."""
    if not isinstance(team, Genome):
        return team
    check_fields(team, setup.task.interface)
    known = {model.name for model in setup.config.model}
    agents = [agent if agent.model in known else replace(agent, model="") for agent in team.agents]
    return Genome.build(agents, team.edges, team.coordinator)


def _transfer(study: StudySettings, transfer: Transfer, column: str) -> Iterator[Cell]:
    # A fixed team on another task is already in that task's column.
    variants = transfer.variants or (list(study.searches) if transfer.model is None else study.variants)
    if not variants:
        raise InputError(f"the transfer {column} has no search to take teams from")
    for cell in _column(study, column, transfer.task, list(dict.fromkeys(variants)), transfer.model):
        source = "" if cell.entry else cell_name(transfer.source, cell.variant, cell.seed)
        yield replace(cell, source=source, native=transfer.task)


def _transfer_name(transfer: Transfer) -> str:
    if transfer.name:
        return transfer.name
    name = transfer.source + (f"-to-{transfer.task}" if transfer.task != transfer.source else "")
    model = transfer.model[0] if isinstance(transfer.model, list) and transfer.model else transfer.model
    model = model.get("name") if isinstance(model, Mapping) else getattr(model, "name", model)
    return as_name(f"{name}-on-{model}" if model else name)


def _column(
    study: StudySettings, column: str, task: str, variants: list[str], model: Any = None
) -> list[Cell]:
    teams = {team_name(spec): spec for spec in study.teams}
    cells, common = [], None
    for variant in variants:
        with located(f"{column}, {variant}"):
            if variant in teams:
                setup = common = common or _setup(study, task, Overlay(), model)
                entry = _fixed_team(teams[variant], study.folder, setup)
            else:
                setup, entry = _setup(study, task, study.searches[variant], model), None
        cells += [Cell(column, variant, seed, setup, entry) for seed in study.seeds]
    return cells


def _fixed_team(spec: str, folder: Path, setup: SearchContext) -> Entry:
    if spec == BASELINE:
        return Entry(setup.starts[0], setup.inherited_rows)
    file = next(iter(find_teams(spec, folder, setup.task.interface).values()))
    team = file.genome if spec in NAMED_TEAMS else fitted(file.genome, setup)
    return Entry(team, file.shaped_by)


def _setup(study: StudySettings, task: str, variant: Overlay, model: Any) -> SearchContext:
    config = layered_config(study, task, variant, model)
    check_prices(study.budget, list(config.models.values()))
    return prepare(config, find_system(None, config))


def layered_config(study: StudySettings, task: str, variant: Overlay, model: Any = None) -> Config:
    tables, folder = _task_tables(study.tasks[task], study.folder)
    tables = rebased(tables, folder, folder)
    for layer in (study, variant):
        tables = _laid_over(tables, rebased(_given(layer), study.folder, folder))
    config = load_config({**tables, "budget": {}, "folder": folder})
    if model is None:
        return config
    # The judge stays, or the columns would differ in more than the team's model.
    moved = load_config({**tables, "model": model, "search": {}, "budget": {}, "folder": folder})
    names = [model.name for model in moved.model]
    starts = resolve_teams(config.search.start, folder, TaskInterface())
    remap = {old: names[0] for file in starts for old in file.model_names if old not in names}
    search = config.search.model_copy(update={"cost": "tokens", "remap": remap})
    return config.model_copy(update={"model": moved.model, "optimizer": moved.model[0], "search": search})


def _task_tables(source: Any, folder: Path) -> tuple[Tables, Path]:
    if isinstance(source, Mapping):
        return dict(source), folder
    if not isinstance(source, str):
        raise InputError("a task is the name of a task file, or its tables")
    path = folder / Path(source).expanduser()
    with located(path):
        return read_toml(path), path.parent.resolve()


def _given(layer: Overlay) -> Tables:
    return {name: getattr(layer, name) for name in Overlay.model_fields if getattr(layer, name)}


def _laid_over(tables: Tables, layer: Tables) -> Tables:
    """Setting by setting, but a model as a whole: a key must not follow it to another address."""
    merged = {
        name: {**tables[name], **table}
        for name, table in layer.items()
        if name not in _MODELS and isinstance(tables.get(name), Mapping)
    }
    return {**tables, **layer, **merged}
