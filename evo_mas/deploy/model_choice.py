"""Which model, at which endpoint and with which settings, answers for each agent of a genome file."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any, TypedDict

from evo_mas.config.models import LOCAL_PREFIX, ModelSettings
from evo_mas.config.reading import validated
from evo_mas.errors import InputError
from evo_mas.models.replicas import Transport
from genomes.file import GenomeFile
from genomes.interface import Decoding
from genomes.portable import private_entries

DEFAULT = ""  # as an agent's model, and so as an old name in a remapping
_OF_THE_ADDRESS = {"base_url", "api_key_env", "headers_env", "query", "prices"}


class Overrides(TypedDict, total=False):
    """What flags lay over a task file's models."""

    model: str | Mapping[str, str] | None  # replaces the default model, or old names by new ones
    base_url: str | None
    api_key_env: str | None
    concurrency: int | None
    transport: Transport | None


class ModelChoice:
    def __init__(self, tables: Sequence[ModelSettings], overrides: Overrides, notes: list[str]) -> None:
        model = overrides.get("model")
        self.remap = {DEFAULT: model} if isinstance(model, str) else dict(model or {})
        self._tables = {table.name: table for table in tables}
        self._overrides = overrides
        self._notes = notes

    def unmapped(self) -> "ModelChoice":
        """Without the remapping, and without the address that came with it."""
        return ModelChoice(list(self._tables.values()), {}, self._notes) if self.remap else self

    def settings(self, file: GenomeFile) -> dict[str, ModelSettings]:
        """By the name that the agents use."""
        used = dict.fromkeys(file.genome.agents[node].model for node in file.genome.callers)
        chosen = {name: self._settings(file.models, name) for name in used}
        if self._overrides.get("base_url") and chosen and all(settings.local for settings in chosen.values()):
            raise InputError("the team's model runs in this process; with --base-url, give --model too")
        return chosen

    def of_task(self) -> dict[str, ModelSettings]:
        """Every model of the task, by each name that it can be asked for."""
        models = {name: table.decoding for name, table in self._tables.items()}
        if unknown := sorted(self.remap.keys() - {DEFAULT, *models}):
            raise InputError(f"cannot remap {unknown[0]!r}: the task's models are {', '.join(models)}")
        return {name: self._settings(models, name) for name in (DEFAULT, *models)}

    def _settings(self, models: Mapping[str, Decoding], name: str) -> ModelSettings:
        default = next(iter(models), DEFAULT)
        old = name or default
        new = self.remap.get(old) or self._replacement(old, old == default)
        values = self._table(new)
        # The file's settings are how the team was measured, but they were meant for the file's model.
        if old in models and (new == old or not self._tables):
            withheld = private_entries(values.get("extra_body", {}))  # what the export left out
            values |= asdict(models[old]) | {"extra_body": withheld | models[old].extra_body}
        return validated(ModelSettings, values)

    def _replacement(self, old: str, is_default: bool) -> str:
        if is_default and DEFAULT in self.remap:
            return self.remap[DEFAULT]
        if old in self._tables or (old and not self._tables):
            return old
        if not self._tables:
            raise InputError("the team names no model; give one with --model or --task")
        if not is_default:
            raise InputError(f"the task file has no model {old!r}; add it, or remap it: --model {old}=NEW")
        new = next(iter(self._tables))
        if old and (note := f"The task's model {new} stands in for {old}.") not in self._notes:
            self._notes.append(note)
        return new

    def _table(self, name: str) -> dict[str, Any]:
        """The task's table for this model, or else its first one, under the flags."""
        table = self._tables.get(name) or next(iter(self._tables.values()), None)
        values = table.model_dump(exclude_unset=True) if table else {}
        local, url = name.startswith(LOCAL_PREFIX), self._overrides.get("base_url")
        if table and (local or (url and [url] != table.urls)):  # a key stays with its address
            values = {key: value for key, value in values.items() if key not in _OF_THE_ADDRESS}
        if table and table.name != name:
            values.pop("prices", None)
        flags = ["concurrency"] if local else ["concurrency", "base_url", "api_key_env"]
        given = {flag: value for flag in flags if (value := self._overrides.get(flag)) is not None}
        return values | given | {"name": name}
