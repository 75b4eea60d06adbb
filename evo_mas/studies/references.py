"""The settings that name files. A study moves them between folders, and to workers."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from evo_mas.config.task import WeightedMetric, is_own_code
from evo_mas.studies.settings import Tables
from genomes.named import NAMED_TEAMS

_FILES = {
    "task": ("data", "prompt", "answer_schema"),
    "search": ("start",),
    "cepo": ("coordinator_from", "coordinator_guidance", "executor_guidance"),
}
_CODE = {  # "file.py:name"
    "task": ("metric", "tools", "answer_schema"),
    "search": ("prompt_optimizer", "mutations", "crossovers"),
    "cepo": ("system",),
    "constraints": ("admissible", "transport"),
}


def rebased(tables: Tables, old: Path, new: Path) -> Tables:
    """With the file names that were relative to `old`, or absolute, made relative to `new`."""

    def rebase(name: str) -> str:
        if "\n" in name:  # a prompt in place of its file's name, which the task explains
            return name
        return Path(os.path.relpath(locate(old, name), new)).as_posix()

    return _renamed(tables, rebase)


def named_files(tables: Tables, folder: Path) -> list[Path]:
    found: list[Path] = []

    def note(name: str) -> str:
        found.append(locate(folder, name))
        return name

    _renamed(tables, note)
    return found


def locate(folder: Path, name: str) -> Path:
    """A link keeps its own name, whose ending tells the format."""
    path = folder / Path(name.replace("\\", "/")).expanduser()
    return path.resolve() if path.is_dir() else path.parent.resolve() / path.name


def _renamed(tables: Tables, rename: Callable[[str], str]) -> Tables:
    def file(key: str, value: Any) -> Any:
        if isinstance(value, list):
            return [item if isinstance(item, Mapping) else file(key, item) for item in value]
        if isinstance(value, Mapping) and key == "data":
            return {split: file(key, source) for split, source in value.items()}
        if not isinstance(value, str | Path) or (key == "start" and value in NAMED_TEAMS):
            return value
        return value if is_own_code(value) else rename(str(value))

    def code(key: str, value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [code(key, item) for item in value]
        if key == "metric" and isinstance(value, Mapping | WeightedMetric):
            return {name: part if name == "rubric" else code(key, part) for name, part in dict(value).items()}
        if not (isinstance(value, str) and is_own_code(value)):
            return value
        path, _, name = value.rpartition(":")
        return f"{rename(path)}:{name}"

    result = dict(tables)
    for places, change in ((_FILES, file), (_CODE, code)):
        for name, keys in places.items():
            if isinstance(table := result.get(name), Mapping):
                result[name] = {**table, **{key: change(key, table[key]) for key in keys if key in table}}
    return result
