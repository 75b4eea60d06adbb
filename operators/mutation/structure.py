"""Steps in a team's shape that build on an agent which already works."""

from dataclasses import replace

from genomes.genome import Agent, Condition, Genome
from genomes.roles import STEPS, VOTE, role_prompt
from operators.context import OperatorContext, Proposal
from operators.mutation.topology import remove_edge, remove_node
from operators.repair import repair
from operators.space import pick
from operators.styles import REVIEW, REVIEWER, styled


async def reviewer(context: OperatorContext) -> list[Proposal]:
    """A last agent that checks: always, or only where two samples disagree or one is unsure."""
    parent = context.parent
    if len(context.free) < len(parent.workers) or parent.agents[-1].condition:
        return []
    solver = parent.agents[parent.deciders[0]]
    checker = replace(styled(solver, REVIEW), role=REVIEWER, examples=(), retrieve=0, excluded=())
    # A reviewer needs working to check.
    reasoned = [
        styled(agent, STEPS) if node in parent.deciders else agent for node, agent in enumerate(parent.agents)
    ]
    teams = [Genome.build(reasoned, parent.edges, parent.coordinator), parent]
    children = [with_reviewer(team, checker) for team in teams]
    if context.space.can_condition and context.space.noisy and len(parent.deciders) == 1:
        arbiter = replace(checker, condition=Condition())
        children += [with_reviewer(with_voters(team, 1), arbiter) for team in teams]
    if context.space.can_condition and len(parent.deciders) == 1:
        unsure = (replace(checker, condition=Condition(below)) for below in thresholds([solver]))
        children += [with_reviewer(parent, agent) for agent in unsure]
    return [Proposal(child, (parent,)) for child in children]


async def voters(context: OperatorContext) -> list[Proposal]:
    parent, space = context.parent, context.space
    if not (space.can_vote and space.noisy) or parent.agents[-1].condition:
        return []
    return [Proposal(with_voters(parent, 2, stops_early=space.can_condition), (parent,))]


async def helper(context: OperatorContext) -> list[Proposal]:
    """A first agent from the role pool, whose notes go to those that decide."""
    parent, space = context.parent, context.space
    if parent.agents[-1].condition:
        return []
    role = pick([role for role in space.roles if role.duty in ("support", "solve")], context.rng)
    agent = Agent(
        role.name, role_prompt(role, space.description), model=parent.agents[parent.deciders[0]].model
    )
    edges = [*parent.edges, *((len(parent.agents), node) for node in parent.deciders)]
    return [Proposal(Genome.build([*parent.agents, agent], edges, parent.coordinator), (parent,))]


async def condition(context: OperatorContext) -> list[Proposal]:
    """The last agent runs only where those before it leave doubt, or a vote stops once it is settled."""
    parent, last = context.parent, context.parent.agents[-1]
    if last.vote:
        return [Proposal(parent.with_agent(parent.decision, replace(last, stops_early=True)), (parent,))]
    sources = [parent.agents[node] for node in parent.predecessors[-1]]
    if not (sources and context.space.can_vote):
        return []
    reads = last.condition.reads if last.condition else True
    conditions = [Condition(below, reads) for below in thresholds(sources)]
    if last.condition and REVIEW not in last.prompt:  # a reviewer has to see the answer
        conditions.append(replace(last.condition, reads=not reads))
    agents = (replace(last, condition=one) for one in conditions)
    return [Proposal(parent.with_agent(parent.decision, agent), (parent,)) for agent in agents]


async def prune(context: OperatorContext) -> list[Proposal]:
    """One agent by itself, or the team less an agent, an edge or its coordinator."""
    parent, space, rng = context.parent, context.space, context.rng
    helpers = {role.name for role in space.roles if role.duty != "solve"}
    able = (parent.agents[node] for node in parent.workers if parent.agents[node].role not in helpers)
    children = [repair([agent], (), 0, parent.coordinator, space) for agent in able]
    children += [remove_node(parent, space, rng), remove_edge(parent, space, rng)]
    children.append(context.rules.with_coordinator(parent, ""))
    return [Proposal(child, (parent,)) for child in children]


def thresholds(sources: list[Agent]) -> tuple[float, ...]:
    """Of confidence, for an agent that follows `sources`. At 0 only their disagreement counts."""
    sure = (0.7, 0.9, 0.5, 0.98) if any(agent.no_call or agent.constrained for agent in sources) else ()
    return (0.0, *sure) if len(sources) > 1 else sure


def with_reviewer(genome: Genome, agent: Agent) -> Genome:
    """A new last agent, which reads the team's answer. It takes the place of a vote."""
    agents = [*(genome.agents[node] for node in genome.workers), agent]
    edges = {*genome.edges, *((node, len(agents) - 1) for node in genome.deciders)}
    return Genome.build(agents, edges, genome.coordinator)


def with_voters(genome: Genome, more: int, *, stops_early: bool = False) -> Genome:
    """More samples of the agent that decides, and a majority vote."""
    voter = genome.deciders[0]
    agents = [
        *(genome.agents[node] for node in genome.workers),
        Agent(VOTE, vote=True, stops_early=stops_early),
    ]
    vote, edges = len(agents) - 1, {*genome.edges, (voter, len(agents) - 1)}
    for twin in range(len(agents), len(agents) + more):
        edges |= {(twin, vote), *((source, twin) for source in genome.predecessors[voter])}
    return Genome.build([*agents, *[genome.agents[voter]] * more], edges, genome.coordinator)
