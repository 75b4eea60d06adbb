"""From cells to the lines of a table: means over seeds, intervals and paired differences."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from math import hypot, sqrt
from statistics import fmean, stdev

from scipy.special import stdtrit

from evo_mas.studies.cells import Cell
from evo_mas.studies.results import CellResult
from landscape.audit_statistics import interval, paired

ALPHA = 0.05

RowKey = tuple[str, int]  # copies of a question share an id


@dataclass(frozen=True)
class Figure:
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Line:
    """One variant in one column, over the seeds that were scored."""

    column: str
    variant: str
    seeds: int
    rows: int
    accuracy: Figure
    by_seed: list[float]
    tokens: float  # mean a question, like usd
    usd: float
    complexity: float
    unreadable: float
    versus_reference: Figure | None
    versus_native: Figure | None  # a transfer, against the same variant on its target task


@dataclass(frozen=True)
class SeedScores:
    """Scores by seed and row. A search gives each seed another team; a fixed team is only asked again."""

    seeds: Sequence[Mapping[RowKey, float]]
    groups: Mapping[RowKey, str]
    searched: bool

    @staticmethod
    def of(results: Sequence[CellResult], searched: bool) -> "SeedScores":
        seeds = [dict(zip(_keys(result), result.scores, strict=True)) for result in results]
        groups = {key: group for r in results for key, group in zip(_keys(r), r.groups, strict=True)}
        # Only rows that every seed has, so that a row's mean is over the same teams as any other's.
        shared = {key: group for key, group in groups.items() if all(key in seed for seed in seeds)}
        return SeedScores(seeds, shared, searched)

    def by_row(self, rows: Sequence[RowKey]) -> list[float]:
        return [fmean(seed[row] for seed in self.seeds) for row in rows]

    def by_seed(self, rows: Sequence[RowKey]) -> list[float]:
        return [fmean(seed[row] for row in rows) for seed in self.seeds]

    def luck(self, rows: Sequence[RowKey]) -> float:
        """Half the interval that the search's seed alone would give."""
        count = len(self.seeds)
        if not self.searched or count < 2:
            return 0.0
        return float(stdtrit(count - 1, 1 - ALPHA / 2)) * stdev(self.by_seed(rows)) / sqrt(count)


def accuracy(sample: SeedScores) -> Figure:
    rows = list(sample.groups)
    scores = sample.by_row(rows)
    limits = interval(scores, list(sample.groups.values()), ALPHA)
    return _widened(fmean(scores), limits, sample.luck(rows), floor=0.0)


def difference(ours: SeedScores, theirs: SeedScores | None) -> Figure | None:
    if theirs is None or not (rows := [row for row in ours.groups if row in theirs.groups]):
        return None
    found = paired(ours.by_row(rows), theirs.by_row(rows), [ours.groups[row] for row in rows], ALPHA)
    return _widened(found.difference, found.interval, hypot(ours.luck(rows), theirs.luck(rows)), floor=-1.0)


def compare(cells: Sequence[Cell], results: Mapping[str, CellResult], reference: str) -> list[Line]:
    scored: dict[tuple[str, str], list[Cell]] = {}
    for key, group in groupby(cells, lambda cell: (cell.column, cell.variant)):
        scored[key] = [cell for cell in group if results[cell.name].scored]
    found = {key: [results[cell.name] for cell in own] for key, own in scored.items() if own}
    samples = {key: SeedScores.of(own, searched=not scored[key][0].entry) for key, own in found.items()}
    samples = {key: sample for key, sample in samples.items() if sample.groups}
    lines = []
    for (column, variant), sample in samples.items():
        own, native = found[column, variant], scored[column, variant][0].native
        against = None if variant == reference else samples.get((column, reference))
        lines.append(
            Line(
                column,
                variant,
                seeds=len(own),
                rows=len(sample.groups),
                accuracy=accuracy(sample),
                by_seed=sample.by_seed(list(sample.groups)),
                tokens=fmean(result.tokens for result in own),
                usd=fmean(result.usd for result in own),
                complexity=fmean(result.team.complexity for result in own if result.team),
                unreadable=fmean(result.unreadable for result in own),
                versus_reference=difference(sample, against),
                versus_native=difference(sample, samples.get((native, variant))),
            )
        )
    return lines


def _keys(result: CellResult) -> list[RowKey]:
    copies: Counter[str] = Counter()
    keys = []
    for row in result.rows:
        keys.append((row, copies[row]))
        copies[row] += 1
    return keys


def _widened(value: float, limits: tuple[float, float], luck: float, floor: float) -> Figure:
    """Rows and seeds are independent sources of error, so their half widths add in quadrature."""
    low, high = value - hypot(value - limits[0], luck), value + hypot(limits[1] - value, luck)
    return Figure(value, max(floor, low), min(1.0, high))
