"""Seeded, stratified splits that depend on what the rows say, not on their order in the file."""

import hashlib
import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import TypeVar

from evo_mas.config.task import SPLITS, SplitSettings
from evo_mas.errors import InputError
from evo_mas.tasks.rows import Row

log = logging.getLogger(__name__)

Item = TypeVar("Item")
RowGroup = list[Row]  # rows that must stay together

# Every candidate is paid for on dev, and only the finalists on audit.
_SHARES = {"audit": 0.4, "dev": 0.3, "train": 0.3}
_CAPS = {"audit": 500, "dev": 200, "train": 1000}
FEWEST_ROWS = 10


def split_rows(
    pools: Mapping[str, Sequence[Row]], settings: SplitSettings, *, stratify: bool, seen: Collection[str] = ()
) -> dict[str, tuple[Row, ...]]:
    """`pools` holds each ready-made split; the others are cut from `train`."""

    def stratum(row: Row) -> str:
        return str(row.gold) if stratify else ""

    seen = frozenset(seen)
    pools = _without_overlap(pools)
    splits: dict[str, tuple[Row, ...]] = {}
    for pool, rows in pools.items():
        wanted = [name for name in _SHARES if name == pool or (pool == "train" and name not in pools)]
        sizes = _sizes(settings, wanted, len(rows))
        units = _interleave(
            _units(rows),
            lambda unit: unit[0].id,
            lambda unit: stratum(unit[0]),
            settings.seed,
        )
        for name, members in _deal(units, sizes, seen).items():
            splits[name] = tuple(_interleave(members, lambda row: row.id, stratum, f"{settings.seed} {name}"))
    for name in SPLITS:
        if not splits[name]:
            raise InputError(
                f"no rows are left for {name}. Rows of one group, and copies of one question, stay in "
                "one split, and rows that shaped a starting team stay out of audit. "
                "Add rows, or use finer groups."
            )
    return splits


def _sizes(settings: SplitSettings, names: Sequence[str], rows: int) -> dict[str, int]:
    asked = {name: size for name in names if (size := getattr(settings, name)) is not None}
    sizes = {
        name: size if isinstance(size, int) else max(1, int(size * rows + 1e-9))
        for name, size in asked.items()
    }
    left, unset = rows - sum(sizes.values()), [name for name in names if name not in asked]
    if asked and left < len(unset):
        listed = ", ".join(f"{name} = {sizes[name]:,}" for name in SPLITS if name in sizes)
        raise InputError(
            f"too few rows: there are {rows:,}, and `split` asks for {listed}"
            + "".join(f" and some for {name}" for name in unset)
        )
    if len(names) == 1:
        return sizes or {names[0]: rows}
    if not asked and rows < FEWEST_ROWS:
        raise InputError(
            f"too few rows: there are {rows}, and a search needs {FEWEST_ROWS}, better 300 or more"
        )
    while unset:
        share = _SHARES[unset[0]] / sum(_SHARES[name] for name in unset)
        name = unset.pop(0)
        sizes[name] = min(_CAPS[name], max(1, round(left * share)), left - len(unset))
        left -= sizes[name]
    return {name: sizes[name] for name in names}


def _without_overlap(pools: Mapping[str, Sequence[Row]]) -> dict[str, Sequence[Row]]:
    """Where ready-made files share a question or a group, audit keeps it, then dev."""
    if len(pools) == 1:
        return dict(pools)
    kept: dict[str, Sequence[Row]] = {}
    taken: set[str] = set()
    for name in (name for name in _SHARES if name in pools):
        kept[name] = [row for row in pools[name] if (row.group or row.id) not in taken]
        taken.update(row.group or row.id for row in kept[name])
        if dropped := len(pools[name]) - len(kept[name]):
            log.warning(
                "%d rows are left out of %s: their question or group is in another split.", dropped, name
            )
    return kept


def _units(rows: Sequence[Row]) -> list[RowGroup]:
    units: dict[str, RowGroup] = defaultdict(list)
    for row in rows:
        units[row.group or row.id].append(row)
    # Sorted, so that the row which stands for its unit does not depend on the file's order.
    return [sorted(unit, key=_content) if len(unit) > 1 else unit for unit in units.values()]


def _content(row: Row) -> tuple[str, str]:
    return row.id, repr(row.gold)


def _interleave(
    items: Sequence[Item], name: Callable[[Item], str], stratum: Callable[[Item], str], seed: object
) -> list[Item]:
    """A shuffle that spreads each stratum evenly, so that any prefix has them in proportion."""
    shuffled = sorted(items, key=lambda item: _draw(seed, name(item)))
    strata = [stratum(item) for item in shuffled]
    totals = Counter(strata)
    ranks = {key: _draw(seed, key) for key in totals}
    places = []
    for key in strata:
        places.append(ranks[key] / totals[key])
        ranks[key] += 1
    return [shuffled[index] for index in sorted(range(len(places)), key=places.__getitem__)]


def _draw(seed: object, name: str) -> float:
    """A number from 0 to 1."""
    return int.from_bytes(hashlib.blake2b(f"{seed} {name}".encode(), digest_size=6).digest()) / 2**48


def _deal(units: Sequence[RowGroup], sizes: Mapping[str, int], seen: Collection[str]) -> dict[str, list[Row]]:
    """Fills audit first, so that resizing the other splits leaves it as it was."""
    dealt: dict[str, list[Row]] = {}
    for position, (name, size) in enumerate(sizes.items(), 1):
        members: list[Row] = []
        passed: list[RowGroup] = []
        spare = len(units) - (len(sizes) - position)  # each later split needs a unit
        for unit in units:
            room = size - len(members)
            barred = name == "audit" and room > 0 and any(row.id in seen for row in unit)
            # A group is taken when that brings the split nearer its size.
            if spare > 0 and not barred and (len(unit) < 2 * room or not members):
                members += unit
                spare -= 1
            else:
                passed.append(unit)
        dealt[name], units = members, passed
    return dealt
