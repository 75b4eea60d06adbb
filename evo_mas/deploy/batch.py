"""`ask` over a file of rows, written back with their answers."""

import hashlib
from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Unpack

from evo_mas.budget.ramp import RowProgress, work_through
from evo_mas.deploy.deployment import Deployment, Endpoints
from evo_mas.deploy.stored_calls import open_calls
from evo_mas.deploy.teams import TeamSource
from evo_mas.errors import InputError, Paused
from evo_mas.files import located
from evo_mas.models.call_store import CallStore
from evo_mas.sync import run_sync
from evo_mas.tables import header_of, table_bytes, table_format
from evo_mas.tasks.chats import turns_in
from evo_mas.tasks.columns import lettered_columns, with_options
from evo_mas.tasks.formats.layout import Layout
from evo_mas.tasks.present import to_question
from evo_mas.tasks.readers import Table, read_table
from evo_mas.tasks.rows import Question
from evo_mas.tasks.values import Record, look_up
from evo_mas.usage import Usage
from genomes.interface import TaskInterface

_ADDED = ("answer", "reply", "tokens", "failure")
_NOT_ASKED = (None, None, None, "not asked yet")
_WRITTEN = "written"  # in the calls folder: the digest of each output that we wrote


@dataclass(frozen=True)
class Batch:
    out: Path
    rows: int
    answered: int
    spent: Usage  # earlier sittings included
    notes: list[str]

    def summary(self) -> dict[str, Any]:
        return asdict(self) | {"out": str(self.out)}


def ask_file(path: TeamSource, data: str | Path, out: str | Path, **options: Any) -> Batch:
    """Takes the arguments of `aask_file`."""
    return run_sync(aask_file(path, data, out, **options))


async def aask_file(
    path: TeamSource,
    data: str | Path,
    out: str | Path,
    *,
    columns: Sequence[str] = (),
    encoding: str | None = None,
    progress: RowProgress | None = None,
    **endpoints: Unpack[Endpoints],
) -> Batch:
    """Answer every row of `data` into `out`, within the task's budget. Call it again to resume.

    `columns` hold the team's inputs, in order, where they are not named as they were in the search.
    """
    deployment, out = Deployment(**endpoints), Path(out)
    team = deployment.team(path)
    layout = Layout(inputs=tuple(columns or team.file.interface.fields), encoding=encoding)
    table = read_table(Path(data), layout)
    questions, problems = _questions(table, team.file.interface, columns)
    results: dict[int, tuple[Any, ...]] = {row: (None, None, None, why) for row, why in problems.items()}

    async def answer(row: int) -> None:
        found = await team.answer(questions[row], gateway.call)
        results[row] = (found.answer, found.reply, found.trace.tokens, found.failure)

    _check_output(out, Path(data))
    with closing(deployment), open_calls(_calls_folder(out)) as database:
        deployment.store_tool_results(database)
        budget = deployment.budget
        async with deployment.budgeted_gateway(CallStore(database), priced=budget.usd is not None) as gateway:
            try:
                width, assured = deployment.concurrency, 0 if budget.limited else len(questions)
                whole = await work_through(
                    list(questions), answer, width=width, assured=assured, progress=progress
                )
            finally:
                if len(results) > len(problems):
                    _write(out, table.records, results)
    if not whole:
        raise Paused(
            f"the budget is spent after {len(results)} of {len(table.records)} rows. Raise [budget] and run "
            "the same command again; what was answered is not paid for twice."
        )
    answered = sum(result[0] is not None for result in results.values())
    return Batch(out, len(table.records), answered, gateway.spent, deployment.notes + gateway.notices)


def _questions(
    table: Table, interface: TaskInterface, columns: Sequence[str]
) -> tuple[dict[int, Question], dict[int, str]]:
    """By row: the questions, and why the other rows have none."""
    lettered = lettered_columns(table.records, expected=True) if interface.option_fields else ()
    records = [with_options(record, lettered) for record in table.records]
    with located(table.name):
        inputs = _input_columns(records, interface, columns)
    questions, problems = {}, {}
    for row, record in enumerate(records):
        try:
            fields = {field: look_up(record, column) for field, column in inputs.items()}
            if name := interface.history_field:
                turns = look_up(record, inputs.get(name, name))
                fields[name] = turns_in(turns) or turns  # a cell holds a conversation as JSON
            questions[row] = to_question(fields, interface, table.folder)
        except InputError as error:
            problems[row] = str(error)
    if not questions:
        raise InputError(f"{table.name}: no row can be asked. In the first, {problems[0]}")
    return questions, problems


def _input_columns(
    records: Sequence[Record], interface: TaskInterface, columns: Sequence[str]
) -> dict[str, str]:
    fields, header = (*interface.fields, *interface.image_fields), header_of(records)
    columns = columns or fields
    if len(columns) != len(fields):
        raise InputError(f"give one --column for each of the team's inputs, in order: {', '.join(fields)}")
    for column in columns:
        if all(look_up(record, column) is None for record in records):
            raise InputError(
                f"there is no column {column!r}, only {', '.join(header)}. "
                f"Add a header if there is none, or name the columns of {', '.join(fields)} with --column."
            )
    return dict(zip(fields, columns, strict=True))


def _calls_folder(out: Path) -> Path:
    """Where the paid replies are kept. It also knows whether `out` is still as we wrote it."""
    return out.with_name(f"{out.name}.calls")


def _check_output(out: Path, data: Path) -> None:
    folder = _calls_folder(out)
    table_format(out)
    written = (folder / _WRITTEN).read_bytes() if (folder / _WRITTEN).exists() else b""
    if out.exists() and (out.samefile(data) or _digest(out.read_bytes()) not in written):
        raise InputError(
            f"{out} holds your own work, which would be overwritten; move it or choose another name"
        )


def _write(out: Path, records: Sequence[Record], results: dict[int, tuple[Any, ...]]) -> None:
    added, taken = list(_ADDED), {name.casefold() for name in header_of(records)}
    while taken.intersection(added):
        added = [f"team_{name}" if name in taken else name for name in added]
    rows = [
        {**record, **dict(zip(added, results.get(row, _NOT_ASKED), strict=True))}
        for row, record in enumerate(records)
    ]
    folder, content = _calls_folder(out), table_bytes(out, rows, verbatim=header_of(records))
    with (folder / _WRITTEN).open("ab") as written:
        written.write(_digest(content))
    (folder / "draft").write_bytes(content)
    (folder / "draft").replace(out)


def _digest(content: bytes) -> bytes:
    return f"{hashlib.sha256(content).hexdigest()}\n".encode()
