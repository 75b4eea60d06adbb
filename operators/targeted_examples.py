"""Worked examples chosen by where a team fails."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np

from genomes.genome import WorkedExample

Examples = tuple[WorkedExample, ...]
SAMPLED = 1000  # rows enough to tell which words mark a reply
STALE = 0.3  # what a word is still worth each time that it has been shown
TURN_CHARS = 40  # what the framing of an example costs


def balanced(candidates: Sequence[WorkedExample], have: Examples, count: int) -> Examples:
    """The first `count` new candidates, taking turns between replies so that no label swamps the rest."""
    used = {example.row for example in have}
    turns = Counter(example.output for example in have)
    ranked = []
    for position, example in enumerate(candidates):
        if example.row not in used:
            used.add(example.row)
            turns[example.output] += 1
            ranked.append((turns[example.output], position, example))
    return tuple(example for _, _, example in sorted(ranked)[:count])


def shortest_first(pool: Sequence[WorkedExample], rng: np.random.Generator) -> list[WorkedExample]:
    """A random order that leans to short examples, which teach as much for fewer tokens."""
    lengths = np.array([len(example.input) + len(example.output) for example in pool])
    return [pool[index] for index in np.argsort(lengths * rng.lognormal(0, 0.3, len(pool)), kind="stable")]


def typical(
    pool: Sequence[WorkedExample], have: Examples, replies: Iterable[str], rng: np.random.Generator
) -> list[WorkedExample]:
    """For each of `replies`, the example with most unshown words that mark that reply, for its length."""
    sample = [pool[place] for place in rng.permutation(len(pool))[:SAMPLED]]
    words = {example: _words(example) for example in (*sample, *have)}
    overall = Counter(word for example in sample for _, word in words[example])
    with_reply = Counter(pair for example in sample for pair in words[example])
    shown = Counter(pair for example in have for pair in words[example])

    def worth(example: WorkedExample) -> float:
        marks = math.fsum(
            (with_reply[pair] - 1) * (with_reply[pair] / overall[pair[1]]) ** 2 * STALE ** shown[pair]
            for pair in words[example]
        )
        return (marks + 0.1) / (len(example.input) + TURN_CHARS) * rng.lognormal(0, 0.15)

    chosen: list[WorkedExample] = []
    for reply in replies:
        if fresh := [e for e in sample if e.output == reply and e not in have and e not in chosen]:
            chosen.append(max(fresh, key=worth))
            shown.update(words[chosen[-1]])
    return chosen


@lru_cache(maxsize=SAMPLED)
def _words(example: WorkedExample) -> frozenset[tuple[str, str]]:
    return frozenset((example.output, word) for word in re.findall(r"\w+", example.input.casefold()))


def mixed_in(have: Examples, new: Examples, rng: np.random.Generator) -> Examples:
    """New examples go in at random places: models copy the last ones most."""
    examples = list(have)
    for example in new:
        examples.insert(int(rng.integers(len(examples) + 1)), example)
    return tuple(examples)
