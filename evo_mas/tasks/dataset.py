"""From a task's settings and tables to checked rows, with the interface and metric that go with them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from pydantic import BaseModel

from evo_mas.config.task import TaskSettings
from evo_mas.errors import InputError
from evo_mas.files import located, read_text
from evo_mas.tasks.columns import Columns, Record, choose_columns, with_options
from evo_mas.tasks.formats.json_rows import parse_json
from evo_mas.tasks.golds import GoldReader, accepted_answers, gold_reader, readable
from evo_mas.tasks.identity import RowIds, with_joined_groups
from evo_mas.tasks.images import ImageShelf, TooManyImages
from evo_mas.tasks.labels import find_labels
from evo_mas.tasks.metric_guess import guess_metric
from evo_mas.tasks.metrics.registry import Metric, make_metric
from evo_mas.tasks.present import present
from evo_mas.tasks.readers import Table
from evo_mas.tasks.rows import Row
from evo_mas.tasks.values import as_text, look_up
from evo_mas.user_code import load_function
from genomes.interface import TaskInterface

_PROBLEMS_SHOWN = 10
_TOTALS = ("Total", "TOTAL", "Totals", "Total:", "Grand Total", "Sum")


@dataclass(frozen=True)
class Dataset:
    columns: Columns
    metric_name: str | Callable[..., Any]
    interface: TaskInterface
    metric: Metric
    rows: list[Row]  # in the order of the tables
    problems: list[str]  # one for each record that gave no row

    def check(self) -> None:
        if self.problems:
            raise InputError(self.problem_report())

    def problem_report(self) -> str:
        count, more = len(self.problems), len(self.problems) - _PROBLEMS_SHOWN
        lines = [f"{count:,} of {count + len(self.rows):,} rows cannot be used. Fix or remove them:"]
        return "\n  ".join(lines + self.problems[:_PROBLEMS_SHOWN] + [f"and {more:,} more"] * (more > 0))


def build_dataset(settings: TaskSettings, folder: Path, tables: Sequence[Table]) -> Dataset:
    with located(tables[0].name):
        columns = choose_columns(settings, tables[0].records)
    for table in tables:
        with located(table.name):
            columns.check(table.records)
    records = [with_options(record, columns.options) for table in tables for record in table.records]
    schema = _schema(settings, folder)
    name = settings.metric or _implied_metric(settings) or guess_metric(columns, records)
    if settings.rubric and name != "judge":
        raise InputError('[task] rubric is only read by metric = "judge"')
    answers = (answer for record in records for answer in accepted_answers(record, columns))
    labels = (settings.labels or find_labels(answers)) if name == "label" else ()
    gold = gold_reader(name, columns, records, labels)
    golds = readable(gold, records) if name == "json" else ()
    metric = make_metric(
        name, labels=labels, schema=schema, rubric=settings.rubric, folder=folder, golds=golds
    )
    options = (columns.option_field,) if columns.option_field else ()
    interface = TaskInterface(
        description=settings.description,
        fields=(*columns.input, *options),
        option_fields=options,
        image_fields=columns.images,
        answer_format=metric.answer_format if settings.answer_format is None else settings.answer_format,
        extractor=metric.extractor,
        labels=labels,
        answer_schema=schema,
    )
    maker = _RowMaker(columns, interface, metric, gold)
    rows, problems = maker.rows(tables)
    return Dataset(columns, name, interface, metric, with_joined_groups(rows), problems)


def _implied_metric(settings: TaskSettings) -> str | None:
    if settings.rubric:
        return "judge"
    return "json" if settings.answer_schema else "label" if settings.labels else None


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
    def __init__(self, columns: Columns, interface: TaskInterface, metric: Metric, gold: GoldReader) -> None:
        self._columns, self._interface, self._metric, self._gold = columns, interface, metric, gold
        self._shelf, self._id = ImageShelf(), RowIds()

    def rows(self, tables: Sequence[Table]) -> tuple[list[Row], list[str]]:
        rows, problems = [], []
        for table in tables:
            for number, record in zip(table.numbers, table.records, strict=True):
                try:
                    if number == table.numbers[-1] and table.has_header:
                        _refuse_totals(record)
                    rows.append(self._row(with_options(record, self._columns.options), table.folder, number))
                except TooManyImages:
                    raise
                except InputError as error:
                    problems.append(f"{table.name}, {table.unit} {number}: {error}")
        return rows, problems

    def _row(self, record: Record, folder: Path, number: int) -> Row:
        question = present(record, self._interface, folder, self._shelf)
        group = as_text(look_up(record, self._columns.group)) if self._columns.group else ""
        row = Row(self._id(question), question, self._gold(record), group, record, number)
        if problem := self._metric.gold_problem(row):
            raise InputError(problem)
        return row
