"""The default crossover: it unites proven lessons, the genes of two solvers, and modules of two graphs."""

from dataclasses import replace

from genomes.genome import Agent, Genome
from operators.context import OperatorContext, Proposal
from operators.crossover import structural_crossover
from operators.lessons import with_lessons
from operators.mutation.agent import with_twins

# Genes that pass from one solver to another together.
_SHARED = (("lessons_shown",), ("model",), ("tools",))  # these suit every agent
_LINKED = (
    ("prompt", "template", "constrained"),
    ("retrieve", "excluded", "lists_labels"),
    ("examples",),
    *_SHARED,
)


def inherit(team: Genome, context: OperatorContext) -> Genome:
    """Every agent that may change holds the proven lessons, and no others."""
    return with_lessons(team, context.lessons.proven, context.rules.free_agents(team))


async def crossover(context: OperatorContext) -> list[Proposal]:
    """The first child is the parent as it is: the search adds the proven lessons to each."""
    parent, mate = context.parent, context.mate
    children = []
    ours, theirs = ([node for node in team.callers if node in team.answerers] for team in (parent, mate))
    if ours and theirs:
        solver, donor = parent.agents[ours[0]], mate.agents[theirs[0]]
        # A prompt is written for its role.
        linked = _LINKED if donor.role == solver.role else _LINKED[1:]
        children += [with_twins(parent, ours[0], _with_genes(solver, donor, genes)) for genes in linked]
        children += [_everywhere(parent, donor, genes) for genes in _SHARED]
        children.append(structural_crossover(parent, mate, context.space, context.rng))
    return [
        Proposal(parent, (parent,)),
        *(Proposal(child, (parent, mate)) for child in children if child != parent),
    ]


def _with_genes(agent: Agent, donor: Agent, genes: tuple[str, ...]) -> Agent:
    child = replace(agent, **{gene: getattr(donor, gene) for gene in genes})
    return replace(child, lists_labels=child.lists_labels or not child.constrained)


def _everywhere(team: Genome, donor: Agent, genes: tuple[str, ...]) -> Genome:
    agents = [_with_genes(a, donor, genes) if n in team.callers else a for n, a in enumerate(team.agents)]
    return Genome.build(agents, team.edges, team.coordinator)
