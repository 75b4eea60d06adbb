"""How a team differs from a parent."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from operator import attrgetter
from typing import Literal

from evo_mas.phrases import clipped, count
from evo_mas.report.agents import changed_traits
from genomes.genome import Agent, Candidate, Genome, PromptSet, WorkedExample

CONTEXT_WORDS = 12
EXAMPLES_QUOTED = 4
MOST_WORDS = 1500  # matching is quadratic, so longer passages are shown whole

PieceKind = Literal["same", "removed", "added"]
Piece = tuple[PieceKind, str]


@dataclass(frozen=True)
class Change:
    text: str
    edit: tuple[Piece, ...] = ()


def changes(parent: Candidate, child: Candidate) -> list[Change]:
    found = list(_rewrite("the coordinator prompt", parent.coordinator, child.coordinator))
    if isinstance(parent, Genome) and isinstance(child, Genome):
        found += _team_changes(parent, child)
    elif isinstance(parent, PromptSet) and isinstance(child, PromptSet):
        before = dict(parent.prompts)
        for name, prompt in child.prompts:
            found += _rewrite(f"the prompt {name}", before.get(name, ""), prompt)
    return found


def edit(old: str, new: str) -> tuple[Piece, ...]:
    """The two texts merged, with long unchanged stretches shortened."""
    pieces: list[Piece] = []
    for same, before, after in _runs(old.splitlines(keepends=True), new.splitlines(keepends=True)):
        # The longer of two equal stretches has the line break that what follows it needs.
        pieces += [("same", _shortened(max(after, before, key=len)))] if same else _reworded(before, after)
    return tuple(piece for piece in pieces if piece[1])


def _reworded(old: str, new: str) -> list[Piece]:
    before, after = _words(old), _words(new)
    runs = list(_runs(before, after)) if max(len(before), len(after)) <= MOST_WORDS else []
    # A few shared words would only chop up two different texts.
    if 4 * sum(len(text) for same, text, _ in runs if same) < len(old) + len(new):
        apart = "\n" * bool(old and new and not old.endswith("\n"))
        return [("removed", old + apart), ("added", new)]
    pieces: list[Piece] = []
    for same, was, now in runs:
        pieces += [("same", _shortened(now))] if same else [("removed", was), ("added", now)]
    return pieces


def _runs(before: list[str], after: list[str]) -> Iterator[tuple[bool, str, str]]:
    """Stretches that are the same but for the space around them, or not, with both versions of each."""
    matcher = SequenceMatcher(None, [item.strip() for item in before], [item.strip() for item in after])
    for kind, start, end, new_start, new_end in matcher.get_opcodes():
        yield kind == "equal", "".join(before[start:end]), "".join(after[new_start:new_end])


def _shortened(text: str) -> str:
    words = _words(text)
    if len(words) > 3 * CONTEXT_WORDS:
        words[CONTEXT_WORDS:-CONTEXT_WORDS] = ["[…] "]
    return "".join(words)


def _words(text: str) -> list[str]:
    return re.findall(r"\S+\s*|\s+", text)


def _team_changes(parent: Genome, child: Genome) -> Iterator[Change]:
    origins = _origins(parent, child)
    for node, name in enumerate(child.names):
        if node in origins:
            yield from _agent_changes(name, parent.agents[origins[node]], child.agents[node])
        else:
            agent = child.agents[node]
            told = "; ".join(changed_traits(Agent(agent.role), agent))
            yield Change(f"Added the agent {name}{', which ' * bool(told)}{told}.")
    gone = [name for node, name in enumerate(parent.names) if node not in origins.values()]
    yield from (Change(f"Removed the agent {name}.") for name in gone)
    for target, old_target in origins.items():
        for source, old_source in origins.items():
            linked = source in child.predecessors[target]
            if linked != (old_source in parent.predecessors[old_target]):
                verb = "now reads" if linked else "no longer reads"
                yield Change(f"The agent {child.names[target]} {verb} {child.names[source]}.")


def _origins(parent: Genome, child: Genome) -> dict[int, int]:
    """For each agent of the child, the parent's agent that it continues. The closest likeness wins."""
    likenesses: list[Callable[[Genome, int], object]] = [
        lambda team, node: (team.agents[node].fingerprint, node == team.decision),
        lambda team, node: team.agents[node].fingerprint,
        lambda team, node: attrgetter("role", "prompt", "model")(team.agents[node]),
        lambda team, node: team.agents[node].role,
    ]
    origins: dict[int, int] = {}
    free = list(range(len(parent.agents)))
    for likeness in likenesses:
        for node in range(len(child.agents)):
            alike = [old for old in free if likeness(parent, old) == likeness(child, node)]
            if alike and node not in origins:
                origins[node] = alike[0]
                free.remove(alike[0])
    return dict(sorted(origins.items()))


def _agent_changes(name: str, old: Agent, new: Agent) -> Iterator[Change]:
    yield from _rewrite(f"the prompt of {name}", old.prompt, new.prompt)
    if old.examples != new.examples:
        before, after = ([_example_line(example) for example in agent.examples] for agent in (old, new))
        yield _list_change(name, "worked example", before, after, EXAMPLES_QUOTED)
    if [lesson.text for lesson in old.lessons] != [lesson.text for lesson in new.lessons]:
        before, after = ([f"{lesson.text}\n" for lesson in agent.lessons] for agent in (old, new))
        yield _list_change(name, "lesson", before, after, len(before) + len(after))
    if told := changed_traits(old, new):
        yield Change(f"The agent {name} {'; '.join(told)}.")


def _example_line(example: WorkedExample) -> str:
    return f"{clipped(example.input, mark='…')} → {clipped(example.output, mark='…')}\n"


def _list_change(name: str, noun: str, old: Sequence[str], new: Sequence[str], quoted: int) -> Change:
    moves: dict[PieceKind, list[str]] = {
        "added": [line for line in new if line not in old],
        "removed": [line for line in old if line not in new],
    }
    how = ", ".join(f"{len(moved)} {kind}" for kind, moved in moves.items() if moved) or "rearranged"
    lines = tuple((kind, line) for kind, moved in moves.items() for line in moved[:quoted])
    return Change(f"The agent {name} has {count(len(new), noun)} ({how}).", lines)


def _rewrite(subject: str, old: str, new: str) -> Iterator[Change]:
    if old != new:
        verb = "Rewrote" if old and new else "Wrote" if new else "Removed"
        yield Change(f"{verb} {subject}.", edit(old, new))
