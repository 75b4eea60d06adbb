"""A task, loaded and checked before any model is called."""

import gc
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from evo_mas.config.task import SPLITS, TaskSettings
from evo_mas.tasks.columns import has_column, layout_of
from evo_mas.tasks.dataset import Dataset, build_dataset
from evo_mas.tasks.identity import data_hash
from evo_mas.tasks.labels import joined_labels
from evo_mas.tasks.metrics.objective import Objective
from evo_mas.tasks.metrics.registry import Metric
from evo_mas.tasks.prompt_file import Prompt, read_prompt
from evo_mas.tasks.readers import Table, read_source
from evo_mas.tasks.rows import Row
from evo_mas.tasks.splits import split_rows
from genomes.genome import WorkedExample
from genomes.interface import TaskInterface
from genomes.retrieval import Pool

TablesBySplit = Mapping[str, list[Table]]  # by split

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


@contextmanager
def _without_collection() -> Iterator[None]:
    """Rows hold no cycles, and searching them for some takes a quarter of a large load."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@_without_collection()
def load_task(settings: TaskSettings, folder: Path, *, seen: Collection[str] = ()) -> Task:
    """Rows whose id is in `seen`, and the rest of their groups, stay out of the audit."""
    prompt = read_prompt(settings, folder)
    tables = _read_tables(settings, folder, prompt)
    dataset = _built(settings, folder, tables, prompt)
    dataset.check()
    dataset.check_classes()
    dataset.warn_of_clashes()
    rows = iter(dataset.rows)
    pools = {
        name: list(islice(rows, sum(len(table.records) for table in own))) for name, own in tables.items()
    }
    splits = split_rows(pools, settings.split, stratify=dataset.metric_name == "label", seen=seen)
    train, dev, audit = (splits[name] for name in SPLITS)
    objective = objective_of(settings, dataset.interface, dataset.metric)
    hashed = data_hash([train, dev, audit])
    text, messages = (dataset.prompt.text, dataset.prompt.messages) if dataset.prompt else (None, ())
    return Task(dataset.interface, dataset.metric, train, dev, audit, text, hashed, objective, messages)


def objective_of(settings: TaskSettings, interface: TaskInterface, metric: Metric) -> Objective:
    objective = Objective(
        settings.objective, settings.floors, interface.labels, interface.extractor == "tags"
    )
    objective.check(metric.names)
    return objective


@_without_collection()
def load_rows(
    settings: TaskSettings, folder: Path, data: Any = None
) -> tuple[TaskInterface, Metric, tuple[Row, ...]]:
    """Every row, unsplit. `data` replaces the task's own; a path in it is relative to the working folder."""
    prompt = read_prompt(settings, folder)
    tables = _read_tables(settings, folder, prompt, data)
    has_classes = {"label", "tags"} & set(settings.metrics or ["label"])
    if data is not None and (
        None in (settings.input, settings.answer) or (has_classes and not settings.labels)
    ):
        settings = _settled(settings, folder, tables, prompt)
    dataset = _built(settings, folder, tables, prompt)
    dataset.check()
    dataset.warn_of_clashes()
    return dataset.interface, dataset.metric, tuple(dataset.rows)


def _read_tables(
    settings: TaskSettings, folder: Path, prompt: Prompt | None, other: Any = None
) -> TablesBySplit:
    """The task's own data, or `other` in its place."""
    layout = replace(layout_of(settings, prompt.placeholders if prompt else ()), own=other is None)
    data, folder = (settings.data, folder) if other is None else (other, Path())
    sources = data if isinstance(data, Mapping) else {"train": data}
    return {name: read_source(sources[name], folder, layout) for name in SPLITS if name in sources}


def _built(settings: TaskSettings, folder: Path, tables: TablesBySplit, prompt: Prompt | None) -> Dataset:
    return build_dataset(settings, folder, [table for own in tables.values() for table in own], prompt)


def _settled(
    settings: TaskSettings, folder: Path, others: TablesBySplit, prompt: Prompt | None
) -> TaskSettings:
    """Takes the columns, metric and labels from the task's own data: a small file may not show them all."""
    known = _built(settings, folder, _read_tables(settings, folder, prompt), prompt)
    settled: dict[str, object] = {"metric": settings.metric or known.metric_name}
    records = next(iter(others.values()))[0].records
    if all(has_column(name, records) for name in known.columns.names):
        settled |= {
            name: getattr(known.columns, name) for name in ("input", "options", "images", "answer", "history")
        }
    settings = settings.model_copy(update=settled)
    if settings.labels or not known.interface.labels:
        return settings
    found = _built(settings, folder, others, prompt)
    return settings.model_copy(
        update={"labels": joined_labels(known.interface.labels, found.interface.labels)}
    )
