"""Propose a task file for a data file."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evo_mas.config.models import DEFAULT_MODEL
from evo_mas.config.reading import validated
from evo_mas.config.task import METRICS, TaskSettings
from evo_mas.errors import InputError
from evo_mas.tasks.columns import layout_of
from evo_mas.tasks.dataset import Dataset, build_dataset
from evo_mas.tasks.formats.grid import numbered_columns
from evo_mas.tasks.profile import column_names
from evo_mas.tasks.prompt_file import read_prompt
from evo_mas.tasks.readers import Table, read_table
from evo_mas.tasks.sample import Sample
from evo_mas.tasks.values import is_within

_DESCRIPTIONS = {
    "label": "Give the input its label.",
    "tags": "Give the input all of its labels.",
    "choice": "Choose the right option.",
    "number": "Solve the problem.",
    "math": "Solve the problem.",
    "json": "Extract the fields from the input.",
    "code": "Write the Python function.",
}


@dataclass(frozen=True)
class ProposedTask:
    path: Path
    settings: TaskSettings
    dataset: Dataset
    unused: list[str]  # columns that no setting names


def init(
    data: str | os.PathLike[str],
    out: str | os.PathLike[str] = "task.toml",
    *,
    model: str = DEFAULT_MODEL,
    base_url: str | None = None,
    force: bool = False,
    **task: Any,
) -> Path:
    """Write a task file for `data`. Keywords are [task] settings, and replace what would be proposed.

    Rows that cannot be used raise InputError after the file is written.
    """
    proposal = write_proposal(Path(data), Path(out), task, model=model, base_url=base_url, force=force)
    proposal.dataset.check()
    return proposal.path


def write_proposal(
    data: Path, out: Path, given: dict[str, Any], *, model: str, base_url: str | None, force: bool
) -> ProposedTask:
    if out.exists() and (not force or (data.exists() and out.samefile(data))):
        raise InputError(f"{out} exists already. Choose another file with --out, or replace it with --force.")
    if "prompt" in given:  # a path through a folder that is not there cannot be opened
        out.parent.mkdir(parents=True, exist_ok=True)
    task, dataset, table = _propose(data, out.parent, given)
    task["data"] = relative_path(data, out.parent)
    text = _task_file(task, model, base_url)
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_text(text, encoding="utf-8")
    return ProposedTask(out, validated(TaskSettings, task), dataset, _unused(table, dataset))


def _unused(table: Table, dataset: Dataset) -> list[str]:
    sample = Sample(table.records)
    return [
        name
        for name in column_names(table.records)
        if not any(is_within(used, name) for used in dataset.columns.names)
        and sample.column(name).kind != "id"
    ]


def _propose(data: Path, folder: Path, given: dict[str, Any]) -> tuple[dict[str, Any], Dataset, Table]:
    task = {"description": "", "data": str(data), **given}
    settings = validated(TaskSettings, task)
    prompt = read_prompt(settings, folder)
    table = read_table(data, layout_of(settings, prompt.placeholders if prompt else ()))
    dataset = build_dataset(settings, folder, [table], prompt)
    dataset.warn_of_clashes()
    columns, metric = dataset.columns, dataset.metric_name
    task["description"] = settings.description or _DESCRIPTIONS.get(str(metric), "Answer the question.")
    found = {name: list(getattr(columns, name)) for name in ("input", "options", "images", "answer")}
    task |= {name: names[0] if len(names) == 1 else names for name, names in found.items() if names}
    task |= {name: column for name in ("history", "group") if (column := getattr(columns, name))}
    if table.has_header and (names := column_names(table.records)) == numbered_columns(len(names)):
        task["columns"] = names
    return {"metric": metric, **task}, dataset, table


def relative_path(data: Path, folder: Path) -> str:
    """A file near the task file moves with it; one elsewhere is named in full."""
    data, folder = data.parent.resolve() / data.name, folder.resolve()
    near = data.is_relative_to(folder.parent) and folder.parent != Path(folder.anchor)
    return Path(os.path.relpath(data, folder) if near else data).as_posix()


def _task_file(task: dict[str, Any], model: str, base_url: str | None) -> str:
    comments = {
        "description": "agents and the optimizer read this: say what the task is",
        "data": "relative to this file",
        "metric": " | ".join((*METRICS, "file.py:function")),
    }
    ordered = [name for name in TaskSettings.model_fields if name in task]
    lines = ["[task]", *(_line(name, task[name], comments.get(name, "")) for name in ordered)]
    if "prompt" not in task:
        lines.append("# " + _line("prompt", "current.txt", "the prompt in use today, as the baseline"))
    if "group" not in task:
        lines.append("# " + _line("group", "document_id", "rows that share this column stay in one split"))
    lines += ["", "[model]", _line("name", model, 'or "local:HuggingFaceTB/SmolLM2-135M-Instruct"')]
    if base_url:
        lines.append(_line("base_url", base_url))
    else:
        lines.append("# " + _line("base_url", "http://127.0.0.1:8000/v1", "any OpenAI-compatible service"))
    lines.append("# " + _line("api_key_env", "MY_KEY", "the variable that holds that service's key"))
    return "\n".join([*lines, "", "[budget]", "tokens = 2_000_000  # or calls, usd, minutes", ""])


def _line(name: str, value: Any, comment: str = "") -> str:
    return f"{name} = {_toml(value)}" + (f"  # {comment}" if comment else "")


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_toml(key)} = {_toml(member)}" for key, member in value.items()) + " }"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_toml, value)) + "]"
    if isinstance(value, type):
        raise InputError('a task file names a class as "file.py:Class"')
    if callable(value):
        raise InputError('a task file names a function as "file.py:function"')
    # JSON's escapes are TOML's, except that TOML also forbids a bare DEL.
    return json.dumps(value, ensure_ascii=False, default=os.fspath).replace("\x7f", "\\u007f")
