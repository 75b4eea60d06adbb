"""Proposals that change an agent's worked examples."""

from collections import Counter
from dataclasses import replace
from itertools import cycle, islice

from evo_mas.budget.planner import FEWEST_ROWS
from evo_mas.evaluation.evaluated import Evaluated
from evo_mas.search.coevolve.operator_context import Proposal, Workbench, failed
from evo_mas.search.coevolve.session import Session
from evo_mas.search.space import LONGEST_EXAMPLE
from genomes.genome import Candidate, Genome, WorkedExample
from genomes.trace import Outcome
from operators.mutation.fewshot import MOST_EXAMPLES
from operators.reshaping import with_twins
from operators.space import pick, shuffled
from operators.targeted_examples import (
    Examples,
    balanced,
    mixed_in,
    shortest_first,
    typical,
    without_misleading,
)

FAILURES_SOUGHT = 6
MOST_ROWS = 20
REDRAWN = 0.5


def is_lost(session: Session, team: Evaluated[Candidate]) -> bool:
    """Whether a team has yet to grasp the task at all: it scores near chance, or cannot be read."""
    labels = len(session.task.interface.labels)
    return bool((labels and team.scores.mean() < 1 / labels + 0.15) or team.record(0).unreadable > 0.25)


async def add_examples(bench: Workbench) -> Proposal:
    team = bench.parent.team
    node = _learner(bench, team)
    have, labels = team.agents[node].examples, len(bench.session.task.interface.labels)
    if _answers_alone(team, node) and len(have) < labels and is_lost(bench.session, bench.parent):
        # Where a team fails everywhere, its failures point nowhere.
        return _redrawn(bench, node, int(bench.rng.integers(2 * labels, 3 * labels + 1)))
    count = int(bench.rng.integers(2, max(5, len(have) // 2 + 1)))
    if _starts_over(bench, node):
        return _redrawn(bench, node, len(have) + count)
    candidates = _candidates(bench, team, node, await bench.explore(team, count, MOST_ROWS))
    new = balanced(candidates, have, min(count, MOST_EXAMPLES - len(have)))
    return _proposal(bench, node, mixed_in(have, new, bench.rng), new)


async def swap_examples(bench: Workbench) -> Proposal:
    """At no more cost: out go examples of replies given too often, in come ones that were missed."""
    team = bench.parent.team
    node = pick([node for node in bench.free_agents(team) if team.agents[node].examples], bench.rng)
    have = team.agents[node].examples
    if _starts_over(bench, node):
        return _redrawn(bench, node, _no_more_than(bench, len(have)))
    outcomes = await bench.explore(team, FAILURES_SOUGHT, MOST_ROWS)
    count = int(bench.rng.integers(1, max(2, len(have) // 4 + 1)))
    used = {example.row for example in have}
    new = tuple(example for example in _candidates(bench, team, node, outcomes) if example.row not in used)[
        :count
    ]
    overused = Counter(outcome.trace.reply.strip() for outcome in failed(outcomes))
    kept = without_misleading(have, overused, len(new), bench.rng)
    return _proposal(bench, node, mixed_in(kept, new, bench.rng), new)


def _learns_labels(bench: Workbench) -> bool:
    """A model that only lacks a feel for the labels learns better from typical rows than from failures."""
    return bool(bench.session.task.interface.labels) and is_lost(bench.session, bench.session.baseline)


def _starts_over(bench: Workbench, node: int) -> bool:
    """Sets that grow by mending failures drift out of balance."""
    return _answers_alone(bench.parent.team, node) and _learns_labels(bench) and bench.rng.random() < REDRAWN


def _no_more_than(bench: Workbench, count: int) -> int:
    """Smaller sets fill the cheap part of the front. On few rows they would win by ties, and wrongly."""
    fewest = 2 * len(bench.session.task.interface.labels) if bench.archive.rows >= FEWEST_ROWS else count
    return int(bench.rng.integers(min(fewest, count), count + 1))


def _redrawn(bench: Workbench, node: int, count: int) -> Proposal:
    """A new set of typical rows, with every label as often as can be."""
    pool = bench.space.examples
    replies = cycle(shuffled(sorted({example.output for example in pool}), bench.rng))
    new = tuple(typical(pool, (), islice(replies, min(count, MOST_EXAMPLES)), bench.rng))
    return _proposal(bench, node, mixed_in((), new, bench.rng), new)


def _candidates(bench: Workbench, team: Genome, node: int, outcomes: list[Outcome]) -> list[WorkedExample]:
    """Gold answers to failures, where that is all the agent writes; else its turns in successful traces."""
    steps = [(outcome.row, outcome.trace.steps[node]) for outcome in outcomes if outcome.score.value >= 1]
    turns = [
        WorkedExample(step.input, step.output, row)
        for row, step in steps
        if not (step.failure or step.images) and len(step.input + step.output) <= LONGEST_EXAMPLE
    ]
    pool = {example.row: example for example in bench.space.examples}
    missed = [pool[outcome.row] for outcome in failed(outcomes) if outcome.row in pool]
    labelled = bool(bench.session.task.interface.labels)
    if not (_answers_alone(team, node) and missed and (labelled or not turns or bench.rng.random() < 0.5)):
        return turns
    misses = Counter(example.output for example in missed)
    if _learns_labels(bench) and bench.rng.random() < 0.7:
        replies = [reply for reply, count in misses.most_common() for _ in range(count)]
        return typical(bench.space.examples, team.agents[node].examples, replies, bench.rng)
    return sorted(shortest_first(missed, bench.rng), key=lambda example: -misses[example.output])


def _answers_alone(team: Genome, node: int) -> bool:
    return node in team.answerers and not team.predecessors[node] and team.agents[node].sees is None


def _learner(bench: Workbench, team: Genome) -> int:
    free = bench.free_agents(team)
    return pick(free + [node for node in free if node in team.answerers], bench.rng)


def _proposal(bench: Workbench, node: int, examples: Examples, new: Examples) -> Proposal:
    if not new:
        return Proposal(None, "no train row that was tried makes a new example")
    bench.findings.shown += [example.row for example in new]
    team = bench.parent.team
    return Proposal(with_twins(team, node, replace(team.agents[node], examples=examples)))
