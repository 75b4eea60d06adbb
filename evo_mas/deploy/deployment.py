"""Teams bound to their models and tools, and the gateway that they share."""

from __future__ import annotations

import logging
from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, Unpack

from pydantic import BaseModel

from evo_mas.config.models import BudgetSettings, ModelSettings
from evo_mas.config.prices import with_prices
from evo_mas.config.reading import validated
from evo_mas.config.task import TaskSettings
from evo_mas.database import Database
from evo_mas.deploy.answer import BoundTeam
from evo_mas.deploy.model_choice import ModelChoice, Overrides
from evo_mas.deploy.teams import TeamSource, check_remap, find_teams
from evo_mas.errors import InputError
from evo_mas.models.call_store import CallStore
from evo_mas.models.gateway import Gateway
from evo_mas.runtime.tools.toolbox import Toolbox
from evo_mas.tasks.metrics.extract import EXTRACTORS
from evo_mas.user_code import load_function
from genomes.file import GenomeFile, check_fields
from genomes.interface import TaskInterface
from genomes.named import NAMED_TEAMS

if TYPE_CHECKING:
    from evo_mas.config.task_file import Config

LIVE_PATIENCE_SECONDS = 5.0  # someone is waiting for this answer, so an outage is reported, not sat out
_ROWS_AT_ONCE = 32  # where no model sets the number

_UNKNOWN_TASK = TaskInterface(extractor="text")


TaskSource: TypeAlias = "str | PathLike[str] | Mapping[str, Any] | Config"


class Bindings(Overrides, total=False):
    """What a genome file only names. Each goes before the task file's."""

    tools: Sequence[str | Callable[..., Any] | Mapping[str, Any]] | None  # as under [task]
    answer_schema: type[BaseModel] | None  # the class of `Answer.parsed`


class Endpoints(Bindings, total=False):
    """Where a team's models and tools are. Every deployment verb takes these."""

    task: TaskSource | None


class Deployment:
    """Gathers the models and tools of one or more teams, so that they share a gateway and its limits."""

    def __init__(self, *, task: TaskSource | None = None, **bindings: Unpack[Bindings]) -> None:
        if unknown := sorted(bindings.keys() - Bindings.__annotations__.keys()):
            raise TypeError(f"unexpected argument {unknown[0]!r}")
        self.config = _load_config(task)
        self.models: dict[str, ModelSettings] = {}
        self.notes: list[str] = []
        self._bindings = bindings
        self._transport = bindings.get("transport")
        self._choice = ModelChoice(self.config.model if self.config else [], bindings, self.notes)
        self.remap = self._choice.remap
        self._toolbox: Toolbox | None = None

    def teams(self, source: TeamSource) -> dict[str, BoundTeam]:
        """By name, the default first."""
        return {name: self.bind(file) for name, file in self._files(source).items()}

    def team(self, source: TeamSource, name: str | None = None) -> BoundTeam:
        """The team called `name` in an export or a run, or the default one."""
        files = self._files(source)
        if name is not None and name not in files:
            raise InputError(f"there is no team {name!r}; the teams are {', '.join(files)}")
        return self.bind(files[name or next(iter(files))])

    def bind(self, file: GenomeFile, *, remapped: bool = True) -> BoundTeam:
        check_fields(file.genome, file.interface)
        if (extractor := file.interface.extractor) not in EXTRACTORS:
            raise InputError(f"the extractor {extractor[:80]!r} is not one of {', '.join(EXTRACTORS)}")
        if file.genome.needs_pool and file.pool is None and file.provenance.pool_file:
            raise InputError(
                f"the team retrieves from {file.provenance.pool_file}; copy that beside its file"
            )
        choice = self._choice if remapped else self._choice.unmapped()
        tools = self._tools() if file.genome.tools else None
        return BoundTeam(file, self._routes(choice.settings(file)), tools, self._answer_class(file))

    def task_routes(self, *, remapped: bool) -> dict[str, str]:
        """For a user's own system, which may call any model of the task."""
        return self._routes((self._choice if remapped else self._choice.unmapped()).of_task())

    def store_tool_results(self, database: Database | None) -> None:
        if self._toolbox:
            self._toolbox.store_in(database)

    def live_gateway(self, *, patient: bool = False) -> Gateway:
        """For questions as they come: nothing is stored, and the search's budget does not apply."""
        patience, warn = None if patient else LIVE_PATIENCE_SECONDS, logging.getLogger(__name__).warning
        return Gateway(self.models, transport=self._transport, patience=patience, on_notice=warn)

    def budgeted_gateway(self, store: CallStore | None, *, priced: bool) -> Gateway:
        """`priced` looks up the list prices that the task does not give."""
        models = {key: with_prices(model) if priced else model for key, model in self.models.items()}
        return Gateway(models, store=store, budget=self.budget, transport=self._transport)

    def close(self) -> None:
        """Stops the MCP servers."""
        if self._toolbox is not None:
            self._toolbox.close()

    @property
    def budget(self) -> BudgetSettings:
        return self.config.budget if self.config else BudgetSettings()

    @property
    def concurrency(self) -> int:
        return max((settings.concurrency for settings in self.models.values()), default=_ROWS_AT_ONCE)

    def _files(self, source: TeamSource) -> dict[str, GenomeFile]:
        if isinstance(source, str) and source in NAMED_TEAMS and not self.config:
            raise InputError(f"the named team {source} needs a task file to tell it what to do; give --task")
        files = find_teams(source, Path(), _UNKNOWN_TASK)
        if self.config and any(file.interface is _UNKNOWN_TASK for file in files.values()):
            from evo_mas.tasks.task import load_rows  # only a team that does not know its task needs the data

            files = find_teams(source, Path(), load_rows(self.config.task, self.config.folder)[0])
        check_remap(self.remap, list(files.values()))
        return files

    def _tools(self) -> Toolbox:
        """Only a team that calls tools has the user's code loaded, or a server started."""
        if self._toolbox is None:
            given = self._bindings.get("tools") or ()
            named = validated(TaskSettings, {"data": "unused", "tools": given})  # checked as a task's are
            task, folder = (self.config.task, self.config.folder) if self.config else (named, Path())
            sources, folder = (named.tools, Path()) if given else (task.tools, folder)
            self._toolbox = Toolbox(sources, folder, task.tool_timeout)
        return self._toolbox

    def _answer_class(self, file: GenomeFile) -> type[BaseModel] | None:
        given: object = self._bindings.get("answer_schema")
        if given is None and self.config and file.interface.extractor == "json":
            given = self.config.task.answer_schema
            if isinstance(given, str) and ".py:" in given:
                given = load_function(given, self.config.folder)
            elif not callable(given):
                return None
        if given is None:
            return None
        if not (
            isinstance(given, type) and issubclass(given, BaseModel) and file.interface.extractor == "json"
        ):
            raise InputError("answer_schema takes a Pydantic class, for a team that answers in JSON")
        return given

    def _routes(self, models: Mapping[str, ModelSettings]) -> dict[str, str]:
        """Files from different runs may use one model with different settings."""
        routes = {}
        for name, settings in models.items():
            known = (key for key, other in self.models.items() if other == settings)
            routes[name] = key = next(known, f"{settings.name} ({len(self.models) + 1})")
            self.models[key] = settings
        return routes


def _load_config(task: TaskSource | None) -> Config | None:
    if task is None:
        return None
    from evo_mas.config.task_file import load_config  # `load` alone does without the search's settings

    return load_config(task, priced=False)
