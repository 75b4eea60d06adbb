"""Lays a team's graph out from top to bottom."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from statistics import fmean

from evo_mas.phrases import clipped
from genomes.genome import Agent, Genome
from genomes.mermaid import details

PADDING, LETTER_WIDTH, MOST_LETTERS = 20, 7.8, 30
NAME_BASELINE, LINE_HEIGHT, BARE_HEIGHT = 22, 15, 35
ROW_GAP, GAP, MARGIN = 32, 14, 2
ANSWER_HEIGHT = 18

# An agent's place, or an edge on its way through a row: (source, target).
Position = int | tuple[int, int]


@dataclass(frozen=True)
class Box:
    x: int  # of the centre
    y: int  # of the top
    width: int
    height: int
    name: str
    notes: list[str]
    kind: str  # "conditional", "free" for one that makes no call, both or neither


@dataclass(frozen=True)
class Drawing:
    width: int
    height: int
    boxes: list[Box]
    paths: list[str]  # in SVG's notation: the edges, then the arrow to the answer


def draw(team: Genome, shares: Mapping[str, float], default_model: str = "") -> Drawing:
    """`shares` are those of the questions on which each agent ran."""
    levels = [level - 1 for level in team.levels]
    rows: list[list[Position]] = [[] for _ in range(levels[-1] + 1)]
    for node, level in enumerate(levels):
        rows[level].append(node)
    # An edge that skips a row gets a lane in it, so that it never runs behind a box.
    routes: list[list[tuple[int, Position]]] = []
    for source, target in team.edges:
        lanes = [(level, (source, target)) for level in range(levels[source] + 1, levels[target])]
        for level, lane in lanes:
            rows[level].append(lane)
        routes.append([(levels[source], source), *lanes, (levels[target], target)])
    names = [_clip(name) for name in team.names]
    agents = [one if one.vote else replace(one, model=one.model or default_model) for one in team.agents]
    notes = [_notes(agent, shares.get(name, 1)) for name, agent in zip(team.names, agents, strict=True)]
    widths = [
        PADDING + int(LETTER_WIDTH * max([len(name), *(0.8 * len(line) for line in lines)]))
        for name, lines in zip(names, notes, strict=True)
    ]
    heights = [
        BARE_HEIGHT + LINE_HEIGHT * max(len(notes[slot]) for slot in row if isinstance(slot, int))
        for row in rows
    ]
    tops = list(accumulate((height + ROW_GAP for height in heights), initial=MARGIN))
    width = max(_width(row, widths) for row in rows) + 2 * MARGIN
    across = _spread(rows, routes, widths, width)
    boxes = [
        Box(across[level, node], tops[level], widths[node], heights[level], names[node], notes[node], kind)
        for node, (level, kind) in enumerate(zip(levels, map(_kind, team.agents), strict=True))
    ]
    paths = [_path([(across[stop], tops[stop[0]], heights[stop[0]]) for stop in route]) for route in routes]
    paths.append(f"M{boxes[-1].x} {tops[-1] - ROW_GAP}V{tops[-1]}")
    return Drawing(width, tops[-1] + ANSWER_HEIGHT, boxes, paths)


def _spread(
    rows: list[list[Position]], routes: list[list[tuple[int, Position]]], widths: list[int], width: int
) -> dict[tuple[int, Position], int]:
    """Each row is centred, and ordered by where its inputs are, which undoes most crossings."""
    inputs: dict[tuple[int, Position], list[tuple[int, Position]]] = {}
    for route in routes:
        for upper, lower in pairwise(route):
            inputs.setdefault(lower, []).append(upper)
    across: dict[tuple[int, Position], int] = {}
    for level, row in enumerate(rows):
        pulls = {
            slot: fmean([across[upper] for upper in inputs.get((level, slot), [])] or [0]) for slot in row
        }
        left = (width - _width(row, widths)) // 2
        for slot in sorted(row, key=pulls.__getitem__):
            across[level, slot] = left + _width([slot], widths) // 2
            left += _width([slot], widths) + GAP
    return across


def _path(stops: list[tuple[int, int, int]]) -> str:
    """Through each stop's centre, top and height."""
    bends = [
        f"V{top + height}C{x} {next_top - 12} {next_x} {top + height + 4} {next_x} {next_top}"
        for (x, top, height), (next_x, next_top, _) in pairwise(stops)
    ]
    x, top, height = stops[0]
    return f"M{x} {top + height}{''.join(bends)}"


def _notes(agent: Agent, share: float) -> list[str]:
    return [*map(_clip, details(agent)), *[f"on {share:.0%} of questions"] * (share < 1)]


def _kind(agent: Agent) -> str:
    return " ".join(["conditional"] * bool(agent.condition) + ["free"] * agent.no_call)


def _clip(label: str) -> str:
    return clipped(label, MOST_LETTERS, "…")


def _width(row: list[Position], widths: list[int]) -> int:
    return sum(widths[slot] if isinstance(slot, int) else 0 for slot in row) + GAP * (len(row) - 1)
