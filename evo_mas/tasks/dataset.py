"""From a task's settings and tables to checked rows, with the interface and metric that go with them."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from pydantic import BaseModel

from evo_mas.config.task import TaskSettings, is_own_code
from evo_mas.errors import InputError
from evo_mas.files import located, read_text
from evo_mas.tasks import assertions
from evo_mas.tasks.column_guess import choose_columns
from evo_mas.tasks.columns import Columns, check_columns
from evo_mas.tasks.conversations import Conversations
from evo_mas.tasks.formats.json_text import parse_json
from evo_mas.tasks.golds import GoldReader, accepted_answers, gold_reader, readable
from evo_mas.tasks.identity import RowIds, clashing_copies, with_joined_groups
from evo_mas.tasks.images import ImageCache, TooManyImages
from evo_mas.tasks.labels import find_labels
from evo_mas.tasks.metric_guess import guess_metric
from evo_mas.tasks.metrics.registry import Metric, make_metric
from evo_mas.tasks.present import present
from evo_mas.tasks.profile import Column, sample_of
from evo_mas.tasks.prompt_file import Prompt
from evo_mas.tasks.readers import Table
from evo_mas.tasks.rows import Row
from evo_mas.tasks.tags import tag_reader
from evo_mas.tasks.values import Record, as_text, look_up
from evo_mas.user_code import load_function
from genomes.interface import TaskInterface

log = logging.getLogger(__name__)

_OWN_READERS = ("label", "tags", "choice", "json", "code")  # metrics that read answers their own way
_CLASHES_SHOWN = 3
_PROBLEMS_SHOWN = 10
_TOTALS = ("Total", "TOTAL", "Totals", "Total:", "Grand Total", "Sum")


@dataclass(frozen=True)
class Dataset:
    columns: Columns
    metric_name: str | Callable[..., Any]  # of a table of metrics, the one that says how answers are read
    interface: TaskInterface
    metric: Metric
    rows: list[Row]  # in the order of the tables
    problems: list[str]  # one for each record that gave no row
    prompt: Prompt | None  # the task's, or else the system message that its conversations share

    def check(self) -> None:
        if self.problems:
            raise InputError(self.problem_report())

    def problem_report(self) -> str:
        count, more = len(self.problems), len(self.problems) - _PROBLEMS_SHOWN
        lines = [f"{count:,} of {count + len(self.rows):,} rows cannot be used. Fix or remove them:"]
        return "\n  ".join(lines + self.problems[:_PROBLEMS_SHOWN] + [f"and {more:,} more"] * (more > 0))

    def check_classes(self) -> None:
        if self.metric_name == "label" and len(self.interface.labels) == 1:
            raise InputError(
                f"every row has the label {self.interface.labels[0]!r}, so there is nothing to learn"
            )

    def warn_of_clashes(self) -> None:
        """No team can be right on both copies, and the cause is often an input that is hidden."""
        if self.metric_name == "judge" or not (clashes := clashing_copies(self.rows)):
            return
        shown = (
            f"{one.question.text()[:60]!r} has {self.metric.gold_text(one)[:40]!r} at {one.line} "
            f"and {self.metric.gold_text(other)[:40]!r} at {other.line}"
            for one, other in clashes[:_CLASHES_SHOWN]
        )
        log.warning(
            "Questions whose copies have different answers: %s. Mend them, or add the input that tells them "
            "apart. By line or row: %s.",
            f"{len(clashes):,}",
            "; ".join(shown),
        )


def build_dataset(
    settings: TaskSettings, folder: Path, tables: Sequence[Table], prompt: Prompt | None
) -> Dataset:
    with located(tables[0].name):
        columns = choose_columns(settings, tables[0].records, prompt)
    for table in tables[1:]:
        with located(table.name):
            check_columns(columns.names, table.records)
    given = [record for table in tables for record in table.records]
    conversations = Conversations(columns, given)
    plain, records = conversations.plain_columns, readable(lambda one: conversations.parts(one)[0], given)
    schema = _schema(settings, folder)
    with located(tables[0].name):
        name = _metric_name(settings, plain, records)
    labels = _labels(name, settings, plain, records)
    gold = gold_reader(name, plain, records, labels)
    golds = readable(gold, records) if name == "json" else ()
    metric = make_metric(
        settings.metric or name,
        labels=labels,
        schema=schema,
        rubric=settings.rubric,
        folder=folder,
        golds=golds,
    )
    options = (columns.option_field,) if columns.option_field else ()
    interface = TaskInterface(
        description=settings.description,
        fields=(*columns.input, *options),
        option_fields=options,
        image_fields=plain.images,
        answer_format=metric.answer_format if settings.answer_format is None else settings.answer_format,
        extractor=metric.extractor,
        labels=labels,
        answer_schema=schema,
        history_field=columns.input[0] if columns.chat else columns.history or "",
        row_instructions=conversations.row_instructions,
    )
    if prompt:
        prompt.check_filled(interface.fields)
    elif conversations.shared:
        prompt = Prompt.of_chat(conversations.shared)
    rows, problems = _RowMaker(conversations, interface, metric, gold).rows(tables)
    return Dataset(columns, name, interface, metric, with_joined_groups(rows), problems, prompt)


def _metric_name(
    settings: TaskSettings, columns: Columns, records: Sequence[Record]
) -> str | Callable[..., Any]:
    given = settings.metrics
    if settings.rubric and given and "judge" not in given:
        raise InputError('[task] rubric is only read by metric = "judge"')
    if len(readers := [name for name in _OWN_READERS if name in given]) > 1:
        raise InputError(f"the metrics {' and '.join(readers)} cannot score the same answer")
    answer = Column.of(columns.answer[0], sample_of(records)) if columns.answer else None
    if answer and assertions.holds_assertions(answer) and not any(map(is_own_code, given)):
        if not (given and settings.answer):
            raise assertions.refusal(answer)
        log.warning("%r seems to hold assertions, but is scored as the expected text.", answer.name)
    if given:
        return (readers or given)[0]
    if settings.rubric or settings.answer_schema:
        return "judge" if settings.rubric else "json"
    return guess_metric(columns, records, settings.labels)


def _labels(
    name: object, settings: TaskSettings, columns: Columns, records: Sequence[Record]
) -> tuple[str, ...]:
    if name not in ("label", "tags"):
        return ()
    if settings.labels:
        return settings.labels
    read = (
        tag_reader(columns, records, ())
        if name == "tags"
        else lambda record: accepted_answers(record, columns)
    )
    return find_labels(answer for record in records for answer in read(record))


def _schema(settings: TaskSettings, folder: Path) -> dict[str, Any] | None:
    given: Any = settings.answer_schema
    if isinstance(given, str) and ".py:" in given:
        given = load_function(given, folder)
    if callable(given):
        if not (isinstance(given, type) and issubclass(given, BaseModel)):
            raise InputError(f"[task] answer_schema: {settings.answer_schema} is not a Pydantic class")
        return given.model_json_schema()
    if not isinstance(given, str):
        return cast("dict[str, Any] | None", given)
    with located(path := folder / given):
        schema = parse_json(read_text(path))
        if not isinstance(schema, dict):
            raise InputError("a JSON Schema is an object")
    return schema


def _refuse_totals(last: Record) -> None:
    if next(iter(last.values()), None) in _TOTALS:
        raise InputError("this looks like a row of totals, not an example")


class _RowMaker:
    def __init__(
        self, conversations: Conversations, interface: TaskInterface, metric: Metric, gold: GoldReader
    ) -> None:
        self._parts, self._group = conversations.parts, conversations.plain_columns.group
        self._interface, self._metric, self._gold = interface, metric, gold
        self._images, self._id = ImageCache(), RowIds()

    def rows(self, tables: Sequence[Table]) -> tuple[list[Row], list[str]]:
        rows, problems = [], []
        for table in tables:
            for number, record in zip(table.numbers, table.records, strict=True):
                try:
                    if number == table.numbers[-1] and table.has_header:
                        _refuse_totals(record)
                    rows.append(self._row(record, table.folder, number))
                except TooManyImages:
                    raise
                except InputError as error:
                    problems.append(f"{table.name}, {table.unit} {number}: {error}")
        return rows, problems

    def _row(self, record: Record, folder: Path, number: int) -> Row:
        record, history = self._parts(record)
        question = present(record, self._interface, folder, self._images, history)
        group = as_text(look_up(record, self._group)) if self._group else ""
        row = Row(self._id(question), question, self._gold(record), group, record, number)
        if problem := self._metric.gold_problem(row):
            raise InputError(problem)
        return row
