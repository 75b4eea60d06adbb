"""Proposals that grow or prune a team, and need no model call."""

from collections.abc import Callable
from dataclasses import replace

from evo_mas.search.coevolve.operator_context import Proposal, Workbench
from genomes.genome import Agent, Genome
from genomes.roles import STEPS, STYLES, Duty, Role
from operators import lessons, reshaping
from operators.mutation.role import mutate_model
from operators.mutation.topology import remove_edge, remove_node
from operators.space import pick

REVIEW = "Check the answer that follows the input. Keep it if it is right, and correct it if not."
REVIEWER = Role("Reviewer", REVIEW)  # the leanest comes first; later ones add a role from the pool


async def add_voters(bench: Workbench) -> Proposal:
    return Proposal(reshaping.with_more_voters(_schooled(bench)))


async def add_reviewer(bench: Workbench) -> Proposal:
    """A reviewer needs working to check, so those that it reads are asked to show theirs."""
    team = _reasoning(bench, _schooled(bench))
    role = REVIEWER if len(team.agents) == 1 else _role(bench, "check")
    return Proposal(
        reshaping.with_reviewer(team, _recruit(bench, team, role, "" if role is REVIEWER else REVIEW))
    )


async def add_helper(bench: Workbench) -> Proposal:
    team = _schooled(bench)
    return Proposal(
        reshaping.with_helper(
            team, _recruit(bench, team, _role(bench, "support", "solve"), pick(STYLES, bench.rng))
        )
    )


async def add_reasoning(bench: Workbench) -> Proposal:
    return Proposal(_reasoning(bench, bench.parent.team))


async def restyle(bench: Workbench) -> Proposal:
    team = bench.parent.team
    node = pick(bench.free_agents(team), bench.rng)
    agent, style = team.agents[node], pick(STYLES[1:], bench.rng)
    prompt = agent.prompt.replace(f"\n{style}", "") if style in agent.prompt else f"{agent.prompt}\n{style}"
    return Proposal(reshaping.with_twins(team, node, replace(agent, prompt=prompt)))


async def change_model(bench: Workbench) -> Proposal:
    return Proposal(mutate_model(bench.parent.team, bench.space, bench.rng))


async def prune(bench: Workbench) -> Proposal:
    team, space, rng = bench.parent.team, bench.space, bench.rng
    node = pick(bench.free_agents(team), bench.rng)
    agent = team.agents[node]
    cuts: list[Callable[[], Genome]] = [
        lambda: reshaping.alone(team, team.answerers[0], lessons.held(team, bench.learnt)),
        lambda: remove_node(team, space, rng),
        lambda: remove_edge(team, space, rng),
        lambda: bench.session.rules.with_coordinator(team, ""),
        lambda: reshaping.with_twins(team, node, reshaping.with_fewer_lines(agent, rng)),
        lambda: reshaping.with_twins(team, node, reshaping.with_fewer_examples(agent, rng)),
    ]
    children = (cuts[place]() for place in rng.permutation(len(cuts)))
    return Proposal(next((child for child in children if child != team), team))


def hasty(team: Genome) -> list[int]:
    """Agents that answer without being asked to reason first."""
    return [node for node in team.answerers if "step by step" not in team.agents[node].prompt.lower()]


def _reasoning(bench: Workbench, team: Genome) -> Genome:
    asked = set(hasty(team)) & set(bench.free_agents(team))
    agents = [
        replace(a, prompt=f"{a.prompt}\n{STEPS}") if n in asked else a for n, a in enumerate(team.agents)
    ]
    return Genome.build(agents, team.edges, team.coordinator)


def _schooled(bench: Workbench) -> Genome:
    """A team grows with the lessons learnt since its birth: their own race would cost as much again."""
    return (
        bench.taught_by(bench.archive.simplest.team, afresh=True)
        if bench.session.settings.uses("lessons")
        else bench.parent.team
    )


def _role(bench: Workbench, *duties: Duty) -> Role:
    return pick([role for role in bench.space.roles if role.duty in duties], bench.rng)


def _recruit(bench: Workbench, team: Genome, role: Role, style: str) -> Agent:
    """A new agent starts out knowing what its team has learnt."""
    model = team.agents[team.answerers[0]].model
    agent = replace(bench.space.agent(role, style), model=model)
    return lessons.taught(agent, lessons.held(team, bench.learnt), team.coordinator)
