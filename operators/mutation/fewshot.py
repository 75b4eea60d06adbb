"""Blind variation of worked examples. They show final answers, so they go to agents that give one."""

from dataclasses import replace

import numpy as np

from genomes.genome import Genome
from operators.reshaping import with_twins
from operators.space import SearchSpace, pick, shuffled
from operators.targeted_examples import Examples, balanced, mixed_in

MOST_EXAMPLES = 64
ADDED = (1, 2, 4, 8, 16)


def mutate_examples(genome: Genome, space: SearchSpace, rng: np.random.Generator) -> Genome:
    """Add some, drop up to half, or swap up to half for others."""
    node = pick(genome.answerers, rng)
    if genome.agents[node].sees is not None:  # a row would show it fields that it must not see
        return genome
    have = genome.agents[node].examples
    move = pick(("add", "drop", "swap"), rng) if have else "add"
    count = pick(ADDED, rng) if move == "add" else 1 + int(rng.integers((len(have) + 1) // 2))
    gone = set() if move == "add" else set(rng.permutation(len(have))[:count].tolist())
    kept = tuple(example for place, example in enumerate(have) if place not in gone)
    room = 0 if move == "drop" else max(0, min(count, MOST_EXAMPLES - len(kept)))
    new = balanced(shuffled(space.examples, rng), have, room)
    return _with_examples(genome, node, mixed_in(kept, new, rng))


def inherit_examples(
    recipient: Genome, donor: Genome, space: SearchSpace, rng: np.random.Generator
) -> Genome:
    """A draw from both parents' examples, with a number between theirs."""
    node = pick(recipient.answerers, rng)
    ours, theirs = recipient.agents[node].examples, donor.agents[pick(donor.answerers, rng)].examples
    if set(ours) == set(theirs) or recipient.agents[node].sees is not None:
        return recipient
    fewest, most = sorted((len(ours), len(theirs)))
    both = shuffled(list(dict.fromkeys(ours + theirs)), rng)
    return _with_examples(recipient, node, tuple(both[: rng.integers(fewest, most + 1)]))


def _with_examples(genome: Genome, node: int, examples: Examples) -> Genome:
    return with_twins(genome, node, replace(genome.agents[node], examples=examples))
