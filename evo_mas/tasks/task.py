"""A task, loaded and checked before any model is called."""

import os
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from evo_mas.config.task import SPLITS, TaskSettings
from evo_mas.errors import InputError
from evo_mas.files import located, read_text
from evo_mas.tasks.columns import layout_of
from evo_mas.tasks.dataset import Dataset, build_dataset
from evo_mas.tasks.identity import data_hash
from evo_mas.tasks.labels import joined_labels
from evo_mas.tasks.metrics.objective import Objective
from evo_mas.tasks.metrics.registry import Metric
from evo_mas.tasks.readers import Table, read_source
from evo_mas.tasks.rows import Row
from evo_mas.tasks.splits import split_rows
from genomes.genome import WorkedExample
from genomes.interface import TaskInterface
from genomes.retrieval import Pool

LONGEST_EXAMPLE = 6000  # characters


@dataclass(frozen=True)
class Task:
    """Any prefix of a split is a fair sample of it. Copies of a question share an id and a group."""

    interface: TaskInterface
    metric: Metric
    train: tuple[Row, ...]
    dev: tuple[Row, ...]
    audit: tuple[Row, ...]
    prompt: str | None = None  # the prompt in use today
    data_hash: str = ""
    objective: Objective = field(default_factory=Objective)
    prompt_messages: tuple[dict[str, Any], ...] = ()  # that prompt, if it is a list of chat messages

    @cached_property
    def pool(self) -> Pool:
        """The train rows that can be shown as worked examples."""
        examples = (
            WorkedExample(row.question.text(), self.metric.demonstration(row) or "", row.id)
            for row in {row.id: row for row in self.train}.values()
            if not (row.question.pictures() or row.question.history)  # its text alone would mislead
        )
        return Pool(one for one in examples if one.output and len(one.input + one.output) <= LONGEST_EXAMPLE)


def load_task(settings: TaskSettings, folder: Path, *, seen: Collection[str] = ()) -> Task:
    """Rows whose id is in `seen`, and the rest of their groups, stay out of the audit."""
    prompt = read_prompt(settings, folder)
    tables = _read_tables(settings, settings.data, folder)
    dataset = _checked(settings, folder, tables)
    if dataset.metric_name == "label" and len(dataset.interface.labels) < 2:
        raise InputError(
            f"every row has the label {dataset.interface.labels[0]!r}, so there is nothing to learn"
        )
    rows = iter(dataset.rows)
    pools = {
        name: list(islice(rows, sum(len(table.records) for table in own))) for name, own in tables.items()
    }
    splits = split_rows(pools, settings.split, stratify=dataset.metric_name == "label", seen=seen)
    train, dev, audit = (splits[name] for name in SPLITS)
    objective = objective_of(settings, dataset.interface, dataset.metric)
    hashed = data_hash([train, dev, audit])
    return Task(dataset.interface, dataset.metric, train, dev, audit, prompt, hashed, objective)


def objective_of(settings: TaskSettings, interface: TaskInterface, metric: Metric) -> Objective:
    objective = Objective(
        settings.objective, settings.floors, interface.labels, interface.extractor == "tags"
    )
    objective.check(metric.names)
    return objective


def load_rows(
    settings: TaskSettings, folder: Path, data: Any = None
) -> tuple[TaskInterface, Metric, tuple[Row, ...]]:
    """Every row, unsplit. `data` replaces the task's own; a path in it is relative to the working folder."""
    if data is None:
        tables = _read_tables(settings, settings.data, folder)
    else:
        tables = _read_tables(settings, data, Path())
        if settings.metric in (None, "label") and not settings.labels:
            settings = _settled(settings, folder, tables)
    dataset = _checked(settings, folder, tables)
    return dataset.interface, dataset.metric, tuple(dataset.rows)


def read_prompt(settings: TaskSettings, folder: Path) -> str | None:
    if settings.prompt is None:
        return None
    is_sentence = " " in settings.prompt and not re.search(r"\.\w+\Z", settings.prompt)
    if ("\n" in settings.prompt or is_sentence) and not os.path.exists(folder / settings.prompt):
        raise InputError('[task] prompt names a file, such as "current.txt". Put the text in that file.')
    with located(path := folder / settings.prompt):
        prompt = read_text(path).rstrip("\n")
        if not prompt.strip():
            raise InputError("the prompt file is empty")
    return prompt


def _read_tables(settings: TaskSettings, data: Any, folder: Path) -> dict[str, list[Table]]:
    sources = data if isinstance(data, Mapping) else {"train": data}
    return {
        name: read_source(sources[name], folder, layout_of(settings)) for name in SPLITS if name in sources
    }


def _checked(settings: TaskSettings, folder: Path, tables: Mapping[str, list[Table]]) -> Dataset:
    dataset = build_dataset(settings, folder, [table for own in tables.values() for table in own])
    dataset.check()
    return dataset


def _settled(settings: TaskSettings, folder: Path, others: Mapping[str, list[Table]]) -> TaskSettings:
    """Takes the metric and labels from the task's own data too: a small file may not show them all."""
    own = [table for tables in _read_tables(settings, settings.data, folder).values() for table in tables]
    known = build_dataset(settings, folder, own)
    settings = settings.model_copy(update={"metric": known.metric_name})
    if known.metric_name != "label":
        return settings
    found = build_dataset(settings, folder, [table for tables in others.values() for table in tables])
    return settings.model_copy(
        update={"labels": joined_labels(known.interface.labels, found.interface.labels)}
    )
