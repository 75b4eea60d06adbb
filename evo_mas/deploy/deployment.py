"""Teams bound to their models, and the gateway that they share."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, Unpack

from evo_mas.config.models import BudgetSettings, ModelSettings
from evo_mas.deploy.answer import BoundTeam
from evo_mas.deploy.model_choice import ModelChoice, Overrides
from evo_mas.deploy.teams import check_remap, find_teams
from evo_mas.errors import InputError
from evo_mas.models.call_store import CallStore
from evo_mas.models.gateway import Gateway
from evo_mas.tasks.metrics.extract import EXTRACTORS
from genomes.file import GenomeFile, check_fields
from genomes.interface import TaskInterface
from genomes.named import NAMED_TEAMS

if TYPE_CHECKING:
    from evo_mas.config.task_file import Config

LIVE_PATIENCE_SECONDS = 5.0  # someone is waiting for this answer, so an outage is reported, not sat out

_UNKNOWN_TASK = TaskInterface(extractor="text")


TaskSource: TypeAlias = "str | PathLike[str] | Mapping[str, Any] | Config"


class Endpoints(Overrides, total=False):
    """Where a team's models are. Every deployment verb takes these."""

    task: TaskSource | None


class Deployment:
    """Gathers the models of one or more teams, so that they share a gateway and its limits."""

    def __init__(self, *, task: TaskSource | None = None, **overrides: Unpack[Overrides]) -> None:
        if unknown := sorted(overrides.keys() - Overrides.__annotations__.keys()):
            raise TypeError(f"unexpected argument {unknown[0]!r}")
        self.config = _load_config(task)
        self.models: dict[str, ModelSettings] = {}
        self.notes: list[str] = []
        self._transport = overrides.get("transport")
        self._choice = ModelChoice(self.config.model if self.config else [], overrides, self.notes)

    def teams(self, spec: str | Path, interface: TaskInterface | None = None) -> dict[str, BoundTeam]:
        """By name, the default first."""
        files = self._files(spec, interface)
        check_remap(self._choice.remap, list(files.values()))
        return {name: self._bind(file, self._choice) for name, file in files.items()}

    def team(self, spec: str | Path, name: str | None = None) -> BoundTeam:
        """The team called `name` in an export folder, or the default one."""
        files = self._files(spec)
        check_remap(self._choice.remap, list(files.values()))
        if name is not None and name not in files:
            raise InputError(f"{spec} has no team {name!r}; it has {', '.join(files)}")
        return self._bind(files[name or next(iter(files))], self._choice)

    def incumbent(self, spec: str | Path, interface: TaskInterface) -> BoundTeam:
        """A team that is not remapped, so that a file on a new model can be compared with itself."""
        return self._bind(next(iter(self._files(spec, interface).values())), self._choice.unmapped())

    def live_gateway(self, *, patient: bool = False) -> Gateway:
        """For questions as they come: nothing is stored, and the search's budget does not apply."""
        patience, warn = None if patient else LIVE_PATIENCE_SECONDS, logging.getLogger(__name__).warning
        return Gateway(self.models, transport=self._transport, patience=patience, on_notice=warn)

    def budgeted_gateway(self, store: CallStore | None) -> Gateway:
        return Gateway(self.models, store=store, budget=self.budget, transport=self._transport)

    @property
    def budget(self) -> BudgetSettings:
        return self.config.budget if self.config else BudgetSettings()

    @property
    def concurrency(self) -> int:
        return max(settings.concurrency for settings in self.models.values())

    def _files(self, spec: str | Path, interface: TaskInterface | None = None) -> dict[str, GenomeFile]:
        if spec in NAMED_TEAMS and not self.config:
            raise InputError(f"the named team {spec} needs a task file to tell it what to do; give --task")
        files = find_teams(spec, Path(), interface or _UNKNOWN_TASK)
        if self.config and any(file.interface is _UNKNOWN_TASK for file in files.values()):
            from evo_mas.tasks.task import load_rows  # only a team that does not know its task needs the data

            return find_teams(spec, Path(), load_rows(self.config.task, self.config.folder)[0])
        return files

    def _bind(self, file: GenomeFile, choice: ModelChoice) -> BoundTeam:
        check_fields(file.genome, file.interface)
        if (extractor := file.interface.extractor) not in EXTRACTORS:
            raise InputError(f"the extractor {extractor[:80]!r} is not one of {', '.join(EXTRACTORS)}")
        return BoundTeam(file, {name: self._register(model) for name, model in choice.settings(file).items()})

    def _register(self, settings: ModelSettings) -> str:
        """Files from different runs may use one model with different settings."""
        known = (key for key, other in self.models.items() if other == settings)
        key = next(known, f"{settings.name} ({len(self.models) + 1})")
        self.models[key] = settings
        return key


def _load_config(task: TaskSource | None) -> Config | None:
    if task is None:
        return None
    from evo_mas.config.task_file import (
        load_config,  # brings the search's settings, which `load` alone does without
    )

    return load_config(task)
