"""A team as the fitness model sees it."""

from collections.abc import Hashable, Iterator, Mapping
from math import log2

from genomes.genome import Agent, Genome
from landscape.fitness import GENE_SCALE, Design
from operators.lessons import held, identity

TRAIN_DOUBT = 0.5  # the share by which gains on train rows may be off on dev rows


def design(team: Genome, lesson_gains: Mapping[str, float]) -> Design:
    """`lesson_gains` are in accuracy, by a lesson's identity."""
    genes: dict[Hashable, float] = {}
    for node in team.workers:
        agent = team.agents[node]
        # A conditional agent has the last word on the hard questions, so those before it count as a whole.
        if team.agents[-1].condition and not team.agents[-1].condition.reads and node != team.decision:
            genes["before a condition", agent.model, agent.no_call] = 1.0
        else:
            genes |= dict.fromkeys(_of_agent(agent), 1.0)
    lessons = [identity(lesson.text) for lesson in held(team)]
    gain = sum(lesson_gains.get(lesson, 0.0) for lesson in lessons)
    shown = min((agent.lessons_shown for agent in team.agents if agent.lessons_shown), default=0)
    genes |= {
        "lessons": gain * TRAIN_DOUBT / GENE_SCALE,
        "only near lessons": gain * TRAIN_DOUBT / GENE_SCALE / (1 + shown) * bool(shown),
        ("untested lessons", *(lesson for lesson in lessons if lesson not in lesson_gains)): 1.0,
        ("coordinator", team.coordinator): 1.0,
        "voters": log2(len(team.deciders)) / 2,
        "depth": log2(team.depth) * (not team.agents[-1].condition),
        "condition": float(bool(team.agents[-1].condition)),
    }
    return Design(team.id, {gene: value for gene, value in genes.items() if value}, gain)


def _of_agent(agent: Agent) -> Iterator[Hashable]:
    if agent.no_call:
        yield "no call"
        return
    yield "model", agent.model
    yield from (("line", line) for line in agent.prompt.splitlines())
    yield from (("tool", name) for name in agent.tools)
    amounts = {"retrieved": agent.retrieve, "examples": len(agent.examples)}
    yield from ((kind, least) for kind, count in amounts.items() for least in (1, 4) if count >= least)
    switches = {"constrained": agent.constrained, "no label list": not agent.lists_labels}
    yield from (name for name, on in switches.items() if on)
