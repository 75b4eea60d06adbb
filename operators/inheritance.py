"""The default crossover: it unites proven lessons, the genes of two solvers, and modules of two graphs."""

from dataclasses import replace

from genomes.genome import Agent, Genome
from operators.context import OperatorContext, Proposal
from operators.crossover import structural_crossover
from operators.lessons import with_lessons
from operators.mutation.agent import with_twins

# Genes that pass from one solver to another together.
_LINKED = (
    ("retrieve", "excluded", "lists_labels"),
    ("prompt", "constrained", "template"),
    ("lessons_shown",),
    ("examples",),
    ("model",),
    ("tools",),
)


def inherit(team: Genome, context: OperatorContext) -> Genome:
    """Every agent that may change holds the proven lessons, and no others."""
    return with_lessons(team, context.lessons.proven, context.rules.free_agents(team))


async def crossover(context: OperatorContext) -> list[Proposal]:
    """The first child is the parent as it is: the search adds the proven lessons to each."""
    parent, mate = context.parent, context.mate
    children = []
    if parent.callers and mate.callers:
        node, theirs = parent.callers[0], mate.agents[mate.callers[0]]
        children += [
            with_twins(parent, node, _with_genes(parent.agents[node], theirs, genes)) for genes in _LINKED
        ]
        children += [_everywhere(parent, theirs, genes) for genes in _LINKED if "prompt" not in genes]
        children.append(structural_crossover(parent, mate, context.space, context.rng))
    return [
        Proposal(parent, (parent,)),
        *(Proposal(child, (parent, mate)) for child in children if child != parent),
    ]


def _with_genes(agent: Agent, donor: Agent, genes: tuple[str, ...]) -> Agent:
    return replace(agent, **{gene: getattr(donor, gene) for gene in genes})


def _everywhere(team: Genome, donor: Agent, genes: tuple[str, ...]) -> Genome:
    agents = [_with_genes(a, donor, genes) if n in team.callers else a for n, a in enumerate(team.agents)]
    return Genome.build(agents, team.edges, team.coordinator)
