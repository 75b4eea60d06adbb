"""Mark a JSON object against the gold, field by field and item by item."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any

from evo_mas.phrases import clipped
from evo_mas.tasks.metrics.metric import as_json
from evo_mas.tasks.metrics.numerals import whole_number
from evo_mas.tasks.metrics.read_text import comparable

Place = tuple[str, ...]
_EMPTY: tuple[Any, ...] = (None, "", [], {})  # ways to say that a field has no value
_MOST_PAIRS = 2500  # of objects that are tried as partly right


def mark_fields(
    given: dict[str, Any], gold: dict[str, Any], invalid: Mapping[Place, str]
) -> tuple[float, list[str]]:
    """The mean credit of the fields, and a line for each fault. `invalid` places break the schema."""
    wanted = dict(_leaves(gold))
    faults: dict[Place, str] = {}
    credit: dict[Place, float] = {}
    inside: dict[Place, dict[Place, str]] = defaultdict(dict)
    for place, violation in invalid.items():
        field = next((place[:depth] for depth in range(len(place)) if place[:depth] in wanted), place)
        inside[field][place[len(field) :]] = violation
    for place, value in wanted.items():
        found, broken = _at(given, place), inside.get(place, {})
        if isinstance(found, list) and isinstance(value, list) and value and () not in broken:
            share, fault = _mark_items(found, value, {inner[0] for inner in broken})
            if share < 1:
                credit[place], faults[place] = share, next(iter(broken.values()), fault)
        elif _comparable(found) != _comparable(value):
            shown = "nothing" if found is None else clipped(as_json(found))
            faults[place] = f"expected {clipped(as_json(value))}, got {shown}"
    for field, violations in inside.items():
        faults.setdefault(field, next(iter(violations.values())))
    for place, value in _leaves(given):
        known = any(place[:depth] in wanted for depth in range(1, len(place) + 1))
        if not known and value not in _EMPTY:
            faults.setdefault(place, "not expected")
    fields = len(wanted.keys() | faults.keys())
    lines = [f"{clipped('.'.join(place)) or 'object'}: {fault}" for place, fault in faults.items()]
    return (fields - len(faults) + sum(credit.values())) / fields if fields else 1.0, lines


def _mark_items(given: list[Any], gold: list[Any], invalid: set[str]) -> tuple[float, str]:
    """The F1 of two lists in any order, and what differs. Items at `invalid` indexes earn nothing."""
    unmatched: dict[str, list[Any]] = defaultdict(list)
    for item in gold:
        unmatched[_comparable(item)].append(item)
    extra = []
    for item in (item for index, item in enumerate(given) if str(index) not in invalid):
        if equals := unmatched.get(_comparable(item)):
            equals.pop()
        else:
            extra.append(item)
    missing = [item for items in unmatched.values() for item in items]
    credit = len(gold) - len(missing) + _partly_right(extra, missing)
    faults = (("missing", missing), ("not expected", extra))
    fault = "; ".join(f"{kind} {clipped(as_json(items), 160)}" for kind, items in faults if items)
    return 2 * credit / (len(given) + len(gold)), fault


def _partly_right(given: list[Any], gold: list[Any]) -> float:
    """The credit of objects that are paired off, the most alike first."""
    ours, theirs = ([item for item in items if isinstance(item, dict)] for items in (given, gold))
    ours = ours[: _MOST_PAIRS // max(1, len(theirs))]
    pairs = product(range(len(ours)), range(len(theirs)))
    shares = {(one, other): mark_fields(ours[one], theirs[other], {})[0] for one, other in pairs}
    paired: dict[int, int] = {}
    for one, other in sorted(shares, key=shares.__getitem__, reverse=True):
        if one not in paired and other not in paired.values():
            paired[one] = other
    return sum(shares[pair] for pair in paired.items())


def _leaves(value: dict[str, Any], above: Place = ()) -> Iterator[tuple[Place, Any]]:
    for name, inner in value.items():
        if isinstance(inner, dict) and inner:
            yield from _leaves(inner, (*above, name))
        else:
            yield (*above, name), inner


def _at(value: Any, place: Place) -> Any:
    for name in place:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def _comparable(value: Any) -> str:
    """Lists ignore order; text ignores case; "1,200.00" is 1200, but "007" is not 7."""
    if value in _EMPTY:
        return "null"
    if isinstance(value, list):
        return f"[{','.join(sorted(map(_comparable, value)))}]"
    if isinstance(value, dict):
        pairs = (f"{name}:{_comparable(inner)}" for name, inner in value.items() if inner not in _EMPTY)
        return f"{{{','.join(sorted(pairs))}}}"
    text = str(value).strip()
    is_code = text[:1] in "0+" and text[1:2].isdigit()
    return (None if is_code else whole_number(text)) or repr(comparable(text))
