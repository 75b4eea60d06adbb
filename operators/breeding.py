"""The paper's way to make a child: crossover, then mutation."""

from collections.abc import Sequence

import numpy as np

from genomes.genome import Genome
from landscape.control import Rates
from operators.crossover import exchange_agent, structural_crossover
from operators.mutation.fewshot import inherit_examples, mutate_examples
from operators.mutation.role import mutate_model, mutate_role
from operators.mutation.topology import mutate_topology, radical_mutation
from operators.rewriting import Ask
from operators.space import SearchSpace

EXAMPLE_RATE = 0.3
MODEL_RATE = 0.2
# A child equal to a parent wastes its place, so the dice are thrown again.
THROWS = 8


async def breed(
    parents: Sequence[Genome],
    rates: Rates,
    space: SearchSpace,
    rng: np.random.Generator,
    ask: Ask,
    *,
    crossover: bool = True,
    mutation: bool = True,
    prompts: bool = True,
    topology: bool = True,
) -> tuple[Genome, list[str]]:
    """A child of (recipient, donor), and the operators that changed it. The switches are the ablations."""
    child, donor = parents
    applied: list[str] = []

    def accept(changed: Genome, name: str) -> None:
        nonlocal child
        if changed != child:
            child = changed
            applied.append(name)

    for _ in range(THROWS):
        if crossover and rng.random() < rates.crossover:
            accept(
                (structural_crossover if topology else exchange_agent)(child, donor, space, rng), "crossover"
            )
            if prompts:
                accept(inherit_examples(child, donor, space, rng), "inherit_examples")
        if mutation and topology:
            if rng.random() < rates.radical:
                accept(radical_mutation(child, space, rng), "radical")
            elif rng.random() < rates.topology:
                accept(*mutate_topology(child, space, rng, rates.growth))
        if mutation and prompts:
            if rng.random() < rates.role:
                accept(await mutate_role(child, space, rng, ask), "role")
            if space.examples and rng.random() < EXAMPLE_RATE:
                accept(mutate_examples(child, space, rng), "examples")
            if rng.random() < MODEL_RATE:
                accept(mutate_model(child, space, rng), "model")
        if child not in parents:
            break
    return child, applied
