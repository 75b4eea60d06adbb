"""Changes to how an agent works: its reasoning, its model, its tools and the lessons that it is shown."""

from collections.abc import Iterable
from dataclasses import replace

from genomes.genome import Agent, Genome
from genomes.roles import STEPS
from operators.context import OperatorContext, Proposal
from operators.lessons import held, identity, with_lessons
from operators.space import pick, shuffled
from operators.styles import BRIEF, styled

SHOWN_LESSONS = (2, 4, 1)
OFTEN = 0.25  # of the calls of the most used tool


def with_twins(genome: Genome, node: int, agent: Agent) -> Genome:
    """Replace an agent and its identical twins: they are there to be samples of one prompt."""
    old = genome.agents[node]
    agents = [agent if other == old else other for other in genome.agents]
    return Genome.build(agents, genome.edges, genome.coordinator)


def variants(context: OperatorContext, node: int, agents: Iterable[Agent]) -> list[Proposal]:
    """The parent with each of `agents` in one place."""
    parent = context.parent
    return [Proposal(with_twins(parent, node, agent), (parent,)) for agent in agents]


async def reasoning(context: OperatorContext) -> list[Proposal]:
    node = pick(context.free, context.rng)
    agent = context.parent.agents[node]
    others = [styled(agent, STEPS), styled(agent), styled(agent, STEPS, BRIEF), styled(agent, BRIEF)]
    if context.space.can_constrain:
        others.insert(1, replace(styled(agent), constrained=True))
    return variants(context, node, others)


async def model(context: OperatorContext) -> list[Proposal]:
    node, names = pick(context.free, context.rng), context.space.models
    # The default has one spelling, so that equal teams have equal ids.
    return variants(
        context, node, (replace(context.parent.agents[node], model=name) for name in ("", *names[1:]))
    )


async def tools(context: OperatorContext) -> list[Proposal]:
    """Only the tools that right answers often use, the most used first; or one more or fewer."""
    if not context.space.tools:
        return []
    node = pick(context.free, context.rng)
    agent = context.parent.agents[node]
    shares = {
        name: share for name, share in context.train.tool_shares().items() if name in context.space.tools
    }
    used = [name for name, share in shares.items() if share >= OFTEN * max(shares.values())]
    sets = [set(used[:count]) for count in range(1, len(used) + 1)] or [set()]
    if not used or len(agent.tools) <= 1:
        sets += [set(agent.tools) ^ {name} for name in shuffled(context.space.tools, context.rng)]
    return variants(context, node, (replace(agent, tools=tuple(sorted(names))) for names in sets))


async def lessons(context: OperatorContext) -> list[Proposal]:
    """Only the lessons near each question, or only those that gain most for their length."""
    evidence = context.lessons.evidence
    parent = with_lessons(context.parent, context.lessons.proven, context.free)
    gains = {
        lesson: evidence[name].gain for lesson in held(parent) if (name := identity(lesson.text)) in evidence
    }
    ranked = sorted(held(parent), key=lambda lesson: -gains.get(lesson, 0.0) / len(lesson.text))
    teams = []
    for count in (*(count for count in SHOWN_LESSONS if count < len(ranked)), 0):
        agents = [replace(agent, lessons_shown=count * bool(agent.lessons)) for agent in parent.agents]
        teams.append(Genome.build(agents, parent.edges, parent.coordinator))
    for strongest in (ranked[: len(ranked) // 2], ranked[: len(ranked) // 4], []):
        teams.append(with_lessons(parent, [one for one in held(parent) if one in strongest], context.free))
    return [Proposal(team, (context.parent,)) for team in teams]
