"""Examples retrieved for each question, and agents that answer from them without a call."""

from dataclasses import replace

from genomes.genome import Agent, Genome
from operators.context import OperatorContext, Proposal
from operators.mutation.agent import variants
from operators.space import pick

RETRIEVED = (3, 2, 1, 5, 8, 0)
VOTING_ROWS = (10, 3, 20)
NEAREST_ROWS = "Nearest rows"


async def retrieve(context: OperatorContext) -> list[Proposal]:
    """Retrieved rows show the labels too, so a constrained agent may do without the list."""
    nodes = [node for node in context.free if shows_answers(context.parent, node)]
    if not (nodes and context.space.examples):
        return []
    node = pick(nodes, context.rng)
    agent, suspects = context.parent.agents[node], tuple(sorted(context.train.suspects()))
    lists = (False, True) if agent.constrained and context.space.labels else (True,)
    others = (
        replace(agent, retrieve=count, lists_labels=listed or not count, excluded=suspects if count else ())
        for count in RETRIEVED
        for listed in lists
    )
    return variants(context, node, others)


async def no_call(context: OperatorContext) -> list[Proposal]:
    if not (context.space.examples and context.space.answers_repeat):
        return []
    suspects = tuple(sorted(context.train.suspects()))
    agents = (Agent(NEAREST_ROWS, retrieve=count, no_call=True, excluded=suspects) for count in VOTING_ROWS)
    return [Proposal(Genome.build([agent])) for agent in agents]


def shows_answers(genome: Genome, node: int) -> bool:
    """Whether rows suit the agent: they show final answers, and every input field."""
    return node in genome.answerers and genome.agents[node].sees is None
