"""What differs between a stored run and the inputs that it is given now."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from importlib.metadata import version
from platform import python_version
from typing import Any

import orjson

from evo_mas.config.task_file import Config
from evo_mas.database import FORMAT_VERSION
from evo_mas.search.context import SearchContext
from evo_mas.store.records import RunRecord
from operators.optimizers.pe2 import PE2
from operators.registry import SUMMARIES, built_in

# How a model is reached says nothing of its replies, may hold a secret, and may change between resumes.
CONNECTION = {"base_url", "api_key_env", "headers_env", "query", "timeout", "concurrency"}
DATA, STARTS, METRIC, RELEASE = "the data", "starting teams (prompt, start)", "the metric's code", "evo-mas"
SYSTEM, TOOLS = "the system's code", "the tools' code"
REPLAY = "the search's course, so that it could not be replayed"
# Files count by what they hold, under the names above.
_NO_CHANGE = (
    *(
        "budget",
        "diagnose",
        "tracking",
        "search.generations",
        "task.data",
        "task.prompt",
        "task.tool_timeout",
        "search.start",
    ),
    *(f"{table}.prices" for table in ("model", "optimizer", "judge")),
)
_OF_THE_SEARCH = ("search", "cepo", "constraints", "optimizer", RELEASE, REPLAY)
_OF_SCORING = ("task", "judge", METRIC)


@dataclass(frozen=True)
class Changes:
    found: dict[str, str] = field(default_factory=dict)  # in words, by the setting's path or a name above
    by_user: bool = False  # not all of them come with a new release

    def __bool__(self) -> bool:
        return bool(self.found)

    def __str__(self) -> str:
        return "; ".join(self.found.values())

    def touch(self, *places: str) -> bool:
        return any(_is_under(path, places) for path in self.found)

    @property
    def alter_figures(self) -> bool:
        """Whether earlier scores and verdicts may no longer hold."""
        return not all(_is_under(path, _OF_THE_SEARCH) for path in self.found)

    @property
    def alter_scoring(self) -> bool:
        """Whether the same reply may now get another score."""
        return self.touch(*_OF_SCORING)


def new_record(context: SearchContext) -> RunRecord:
    config, task = context.config, context.task
    splits = {"train": task.train, "dev": task.dev, "audit": task.audit}
    libraries = {name: version(name) for name in (RELEASE, "numpy", "pymoo")}
    return RunRecord(
        format=FORMAT_VERSION,
        mode=config.search.mode,
        settings=_settings(context),
        interface=task.interface,
        models={model.name: model.decoding for model in config.model},
        data_hash=task.data_hash,
        splits={name: [row.id for row in rows] for name, rows in splits.items()},
        inherited_rows=sorted(context.inherited_rows),
        versions={"python": python_version()} | libraries,
        baseline=context.starts[0].id,
        operators=SUMMARIES | {one.name: one.summary for one in built_in(PE2())},
    )


def find_changes(stored: RunRecord, current: RunRecord, config: Config) -> Changes:
    found = {
        path: path if path in (STARTS, METRIC, SYSTEM, TOOLS) else f"{path} (was {old!r}, is {new!r})"
        for path, old, new in _differences(stored.settings, current.settings, config)
        if not _is_under(path, _NO_CHANGE)
    }
    if stored.data_hash != current.data_hash or (not found and stored.splits != current.splits):
        found = {DATA: DATA} | found
    if (stored.format, stored.versions[RELEASE]) == (current.format, current.versions[RELEASE]):
        return Changes(found, bool(found))
    own = {DATA, METRIC, SYSTEM, TOOLS, *([STARTS] if config.task.prompt or config.search.start else [])}
    by_user = any(path in own or _is_given(config, path) for path in found)
    return Changes(found | {RELEASE: "the version of evo-mas"}, by_user)


def _settings(context: SearchContext) -> dict[str, Any]:
    hidden: Any = {
        "folder": True,
        "task": {"data"},
        "model": {"__all__": CONNECTION},
        "optimizer": CONNECTION,
        "judge": CONNECTION,
    }
    settings = context.config.model_dump(exclude=hidden)
    settings[STARTS] = [team.id for team in context.starts]
    settings[METRIC] = context.task.metric.version
    if context.system_version:
        settings[SYSTEM] = context.system_version
    if context.tools:
        settings[TOOLS] = context.tools.version
    as_json: dict[str, Any] = orjson.loads(orjson.dumps(settings, default=_name))
    return as_json


def _name(value: object) -> str:
    """Functions and objects from Python go by name: their addresses differ on every run."""
    return str(value) if hasattr(value, "__fspath__") else getattr(value, "__name__", type(value).__name__)


def _differences(old: Any, new: Any, config: Config, path: str = "") -> Iterator[tuple[str, Any, Any]]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in {**old, **new}:
            inner = f"{path}.{key}".lstrip(".")
            # A setting that a later release added is no change until it is used.
            if key in old or _is_given(config, inner):
                yield from _differences(old.get(key), new.get(key), config, inner)
    elif path == "model" and len(old) == len(new):
        for old_model, new_model in zip(old, new, strict=True):
            yield from _differences(old_model, new_model, config, path)
    elif old != new:
        yield path, old, new


def _is_given(config: Config, path: str) -> bool:
    """Whether the user wrote that setting, as against leaving it at its default."""
    name, _, rest = path.partition(".")
    if name not in config.model_fields_set:
        return False
    tables = config.model if name == "model" else [getattr(config, name)]
    return not rest or any(rest.partition(".")[0] in table.model_fields_set for table in tables)


def _is_under(path: str, places: tuple[str, ...]) -> bool:
    return any(f"{path}.".startswith(f"{place}.") for place in places)
