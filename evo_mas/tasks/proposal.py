"""Propose a task file for a data file."""

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evo_mas.config.reading import validated
from evo_mas.config.task import METRICS, TaskSettings
from evo_mas.errors import InputError
from evo_mas.tasks.columns import (
    Columns,
    UnknownColumns,
    column_names,
    holds_images,
    layout_of,
    lettered_columns,
    usual_answer,
    usual_inputs,
)
from evo_mas.tasks.dataset import Dataset, build_dataset
from evo_mas.tasks.metric_guess import share
from evo_mas.tasks.readers import Table, read_table
from evo_mas.tasks.values import as_text, fold, is_blank

DEFAULT_MODEL = "gpt-5-mini"
_DATE = re.compile(r"\d{1,4}([-./])\d\d?\1\d{2,4}(?!\d)")
_DESCRIPTIONS = {
    "label": "Give the input its label.",
    "choice": "Choose the right option.",
    "number": "Solve the problem.",
    "math": "Solve the problem.",
    "json": "Extract the fields from the input.",
    "code": "Write the Python function.",
}


@dataclass(frozen=True)
class Proposal:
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
) -> Proposal:
    if out.exists() and (not force or (data.exists() and out.samefile(data))):
        raise InputError(f"{out} exists already. Choose another file with --out, or replace it with --force.")
    task, dataset, names = _propose(data, out.parent, given)
    task["data"] = _relative(data, out.parent)
    text = _task_file(task, model, base_url)
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_text(text, encoding="utf-8")
    return Proposal(out, validated(TaskSettings, task), dataset, _unused(names, dataset.columns))


def _unused(names: list[str], columns: Columns) -> list[str]:
    named = (*columns.input, *columns.options, *columns.images, *columns.answer, columns.group or "")
    used = {fold(part) for name in named for part in (name, name.partition(".")[0])}
    return [name for name in names if fold(name) not in used and not _is_id(name)]


def _propose(data: Path, folder: Path, given: dict[str, Any]) -> tuple[dict[str, Any], Dataset, list[str]]:
    task = {"description": "", "data": str(data), **given}
    settings = validated(TaskSettings, task)
    table = read_table(data, layout_of(settings))
    try:
        dataset = build_dataset(settings, folder, [table])
    except UnknownColumns:
        if not settings.columns and _lacks_header(table):
            task["columns"] = [f"column_{n}" for n in range(1, len(column_names(table.records)) + 1)]
            table = read_table(data, layout_of(validated(TaskSettings, task)))
        task = {**task, **_by_shape(settings, table), **given}
        dataset = build_dataset(validated(TaskSettings, task), folder, [table])
    columns, metric = dataset.columns, dataset.metric_name
    task["description"] = settings.description or _DESCRIPTIONS.get(str(metric), "Answer the question.")
    found = {name: list(getattr(columns, name)) for name in ("input", "options", "images", "answer")}
    task |= {name: names[0] if len(names) == 1 else names for name, names in found.items() if names}
    return {**task, "metric": metric}, dataset, column_names(table.records)


def _lacks_header(table: Table) -> bool:
    names = column_names(table.records)
    from_pandas = names == [str(number) for number in range(len(names))]
    return table.has_header and not from_pandas and any(_is_value(name, table) for name in names)


def _is_value(name: str, table: Table) -> bool:
    """Whether a name reads like its column: one of its values, a number, a long text or a like question."""
    values = [as_text(record.get(name)) for record in table.records[:1000]]
    return (
        name in values
        or len(name) > 80
        or name.replace(".", "").isdecimal()
        or (name.endswith("?") and share(lambda value: value.endswith("?"), values) > 0.5)
    )


def _by_shape(settings: TaskSettings, table: Table) -> dict[str, Any]:
    """Where the names say nothing: the longest column is the input, and the last other one the answer."""
    sample = table.records[:200]
    images = [name for name in column_names(sample) if holds_images(name, sample)]
    answer = settings.answer or usual_answer(settings, sample)
    taken = {fold(name) for name in (*images, *answer, *lettered_columns(sample, expected=False))}
    free = [name for name in column_names(sample) if fold(name) not in taken and not _is_id(name)]
    longest = sorted(free, key=lambda name: -sum(len(str(record.get(name))) for record in sample))
    inputs = settings.input or usual_inputs(sample, taken, answer)
    if not inputs and len(longest) > (not answer):
        inputs = (longest[0],)
    others = [name for name in free if fold(name) not in map(fold, inputs)]
    likely = [name for name in others if _may_be_answer([record.get(name) for record in sample])] or others
    return {"input": list(inputs), "answer": list(answer or likely[-1:])} | (
        {"images": images} if images else {}
    )


def _may_be_answer(values: list[Any]) -> bool:
    """Exports end in columns of dates, and of notes that are mostly empty."""
    return share(lambda value: not is_blank(value) and not _DATE.match(str(value)), values) > 0.5


def _is_id(name: str) -> bool:
    return fold(name) in ("id", "index") or fold(name).endswith("_id")


def _relative(data: Path, folder: Path) -> str:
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
    if callable(value):
        raise InputError('a task file names a function as "file.py:function"')
    # JSON's escapes are TOML's, except that TOML also forbids a bare DEL.
    return json.dumps(value, ensure_ascii=False, default=os.fspath).replace("\x7f", "\\u007f")
