"""Variation of fixed worked examples. They show final answers, so they go to agents that give one."""

from dataclasses import replace

import numpy as np

from genomes.genome import Genome, WorkedExample
from operators.context import OperatorContext, Proposal
from operators.mutation.agent import variants, with_twins
from operators.mutation.retrieval import shows_answers
from operators.space import SearchSpace, pick, shuffled
from operators.targeted_examples import Examples, balanced, mixed_in, shortest_first, typical

MOST_EXAMPLES = 64
ADDED = (1, 2, 4, 8, 16)
LONGEST_SOLVED = 3000  # characters


async def examples(context: OperatorContext) -> list[Proposal]:
    """A fresh set of typical rows; more, from rows that were failed or well answered; or fewer."""
    nodes = [node for node in context.free if shows_answers(context.parent, node)]
    if not nodes:
        return []
    node, space, rng, train = pick(nodes, context.rng), context.space, context.rng, context.train
    agent, suspects = context.parent.agents[node], train.suspects()
    pool = [example for example in space.examples if example.row not in suspects]
    failed = set(train.failures())
    # An agent's own right replies show the working, which gold answers lack.
    solved = [
        WorkedExample(outcome.question, outcome.trace.reply, row)
        for row, outcome in train.latest.items()
        if outcome.score.value >= 1 and len(outcome.question + outcome.trace.reply) <= LONGEST_SOLVED
    ]
    sources = [
        [example for example in pool if example.row in failed] or pool,
        [] if agent.constrained else solved,
    ]
    added = (balanced(shortest_first(rows, rng), agent.examples, pick(ADDED[1:3], rng)) for rows in sources)
    sets = [mixed_in(agent.examples, new, rng) for new in added]
    if 0 < space.labels <= MOST_EXAMPLES / 2:
        replies = shuffled(sorted({example.output for example in pool}), rng) * pick((1, 2), rng)
        sets.insert(0, mixed_in((), tuple(typical(pool, (), replies, rng)), rng))
    sound = [example for example in agent.examples if example.row not in suspects]
    sets.append(tuple(sound if len(sound) < len(agent.examples) else shuffled(sound, rng)[: len(sound) // 2]))
    return variants(context, node, (replace(agent, examples=one[:MOST_EXAMPLES]) for one in sets))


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
