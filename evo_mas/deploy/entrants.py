"""The teams that one `eval` scores: genomes, or the prompts of a user's own system."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from evo_mas.config.task_file import Config
from evo_mas.database import Database
from evo_mas.deploy.answer import routed
from evo_mas.deploy.deployment import Deployment
from evo_mas.deploy.prompt_file import PromptFile
from evo_mas.deploy.teams import TeamFile, TeamSource, check_remap, find_files, team_id
from evo_mas.errors import InputError
from evo_mas.models.gateway import Gateway
from evo_mas.runtime.system.runner import SystemRunner, find_system
from evo_mas.runtime.system.system import System
from evo_mas.runtime.team import Team
from evo_mas.tasks.rows import Row
from genomes.file import GenomeFile
from genomes.interface import TaskInterface
from genomes.trace import Outcome, Trace

DEPLOYED = "(deployed)"
PURPOSE = "eval"


@dataclass
class Entrant:
    file: TeamFile
    routes: Mapping[str, str]
    runner: Team | System | SystemRunner  # a system gets its runner once the gateway is open
    names: list[str] = field(default_factory=list)
    rejected: list[Outcome] = field(default_factory=list)  # the rows that the service would not answer

    def start(
        self, deployment: Deployment, config: Config, database: Database | None, gateway: Gateway
    ) -> None:
        if isinstance(self.runner, System):
            assert database
            models = [deployment.models[key] for key in dict.fromkeys(self.routes.values())]
            self.runner = SystemRunner(
                self.runner, config.model_copy(update={"model": models}), database, gateway
            )

    async def answer(self, row: Row, gateway: Gateway, sample: str) -> Trace:
        call = routed(gateway.call, self.routes)
        if isinstance(self.runner, Team):
            question = _renamed(row, self.runner.interface).question
            return await self.runner.run(question, call, sample=sample, purpose=PURPOSE)
        assert isinstance(self.runner, SystemRunner) and isinstance(self.file, PromptFile)
        return await self.runner(self.file.prompts, row, call, sample, PURPOSE)


def find_entrants(
    deployment: Deployment,
    config: Config,
    interface: TaskInterface,
    source: TeamSource,
    against: TeamSource | None,
    system: System | None,
) -> list[Entrant]:
    """A team that goes by several names is paid for once."""
    files = find_files(source, Path(), interface)
    if genomes := [file for file in files.values() if isinstance(file, GenomeFile)]:
        check_remap(deployment.remap, genomes)
    if against is not None:
        files[DEPLOYED] = next(iter(find_files(against, Path(), interface).values()))
    entrants: dict[str, Entrant] = {}
    for name, file in files.items():
        remapped = name != DEPLOYED  # so that a team on a new model can be compared with itself
        if isinstance(file, GenomeFile):
            team = deployment.bind(file, remapped=remapped)
            deployment.notes += _mismatches(file.interface, interface)
            entrant = Entrant(file, team.routes, team.runtime)
            behaviour = (file.genome.id, file.interface, file.pool and file.pool.id, team.routes)
            key = repr(behaviour)
        else:
            system = _own_system(system, config)
            entrant = Entrant(file.fitted(system.baseline), deployment.task_routes(remapped=remapped), system)
            key = repr((team_id(entrant.file), entrant.routes))
        entrants.setdefault(key, entrant).names.append(name)
    return list(entrants.values())


def _own_system(system: System | None, config: Config) -> System:
    if found := find_system(system, config):
        return found
    raise InputError(
        "these are the prompts of your own system. Name it in the task file, as system under [cepo], "
        "or pass system= in Python."
    )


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

    texts, images = rename(row.question.texts, own.fields), rename(row.question.images, own.image_fields)
    return replace(row, question=replace(row.question, texts=texts, images=images))
