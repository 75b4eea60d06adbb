"""What teams answered, row by row, as a table for error analysis."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any, overload

from evo_mas.errors import InputError
from evo_mas.tables import table_bytes, table_format
from genomes.trace import Outcome


@dataclass(frozen=True)
class RowResult:
    team: str  # its id
    split: str  # empty where the rows are not those of a run
    row: str  # its id
    input: str
    gold: str
    answer: str | None
    score: float
    reply: str
    tokens: int
    usd: float
    failure: str | None = None
    name: str = ""  # what the team goes by, such as recommended
    metrics: dict[str, float] = field(default_factory=dict)  # the named ones

    @staticmethod
    def of(outcome: Outcome, team: str, split: str = "", name: str = "") -> "RowResult":
        trace, score = outcome.trace, outcome.score
        return RowResult(
            team=team,
            split=split,
            row=outcome.row,
            input=outcome.question,
            gold=outcome.gold,
            answer=score.answer,
            score=score.value,
            reply=trace.reply,
            tokens=trace.tokens,
            usd=trace.usd,
            failure=trace.failure or ("unreadable" if score.answer is None else None),
            name=name,
            metrics=dict(score.parts),
        )


class Rows(Sequence[RowResult]):
    """One entry for each team and row."""

    def __init__(self, results: Iterable[RowResult] = (), notes: Iterable[str] = ()) -> None:
        self._results = list(results)
        self.notes = list(notes)

    def records(self) -> list[dict[str, Any]]:
        """Flat dicts. The column `cost` repeats `usd` where there are prices, and else `tokens`."""
        priced = any(result.usd for result in self)
        records = []
        for result in self:
            record = {"name": result.name, **vars(result), "cost": result.usd if priced else result.tokens}
            del record["metrics"]
            records.append(record | {f"metric:{name}": value for name, value in result.metrics.items()})
        return records

    def frame(self) -> Any:
        """A pandas data frame."""
        try:
            pandas = import_module("pandas")
        except ModuleNotFoundError:
            raise InputError("a data frame needs pandas: pip install pandas. Or use records().") from None
        return pandas.DataFrame(self.records())

    def write(self, path: str | Path) -> None:
        """As .csv, .tsv, .jsonl or .json."""
        check_rows_file(Path(path))
        Path(path).write_bytes(table_bytes(Path(path), self.records()))

    @overload
    def __getitem__(self, place: int) -> RowResult: ...
    @overload
    def __getitem__(self, place: slice) -> Sequence[RowResult]: ...
    def __getitem__(self, place: int | slice) -> RowResult | Sequence[RowResult]:
        return self._results[place]

    def __iter__(self) -> Iterator[RowResult]:
        return iter(self._results)

    def __len__(self) -> int:
        return len(self._results)

    def __repr__(self) -> str:
        return f"<Rows: {len(self)} results of {len({result.team for result in self})} teams>"


def check_rows_file(path: Path) -> None:
    """Call it before any money is spent. Only an earlier file of rows is overwritten, never the data."""
    table_format(path)
    if not path.parent.is_dir():
        raise InputError(f"cannot write {path}: there is no folder {path.parent}")
    if path.exists():
        with path.open("rb") as stream:
            start = stream.read(4096)
        ours = start.startswith((b"name,team,split,", b"name\tteam\tsplit\t")) or (
            start.lstrip(b"[").startswith(b'{"name": ') and b'", "team": "' in start and b'"split": ' in start
        )
        if start.strip(b"[]\r\n") and not ours:
            raise InputError(f"{path} holds something else, which would be overwritten; choose another name")
