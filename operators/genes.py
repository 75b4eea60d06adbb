"""A team as the fitness model sees it."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from math import log2
from typing import NamedTuple

from genomes.genome import Agent, Genome
from landscape.fitness import GENE_SCALE, Design
from operators.lessons import identity

TRAIN_DOUBT = 0.3  # the share by which gains on train rows may be off on dev rows

Genes = dict[Hashable, float]


class Findings(NamedTuple):
    """What train rows have shown."""

    lessons: Mapping[str, float]  # each one's gain in accuracy, by identity
    tools: Mapping[str, float]  # each one's share of the calls


def design(team: Genome, findings: Findings, asked: float) -> Design:
    """A conditional last agent gets the share `asked`."""
    last = team.agents[-1]
    if not last.condition:
        return Design(team.id, *_of_agents(team, team.workers, findings))
    # Its answers are a mix of two teams', and better than the mix as far as the condition picks well.
    first = team.predecessors[-1]
    parts = [(_of_agents(team, (node,), findings), (1 - asked) / len(first)) for node in first]
    parts.append(
        (_of_agents(team, team.workers if last.condition.reads else (team.decision,), findings), asked)
    )
    genes: defaultdict[Hashable, float] = defaultdict(float)
    for (own, _), share in parts:
        for gene, value in own.items():
            genes[gene] += share * value
    genes["condition", *sorted((team.agents[n].model, team.agents[n].no_call) for n in first)] = min(
        1.0, 4 * asked * (1 - asked)
    )
    return Design(team.id, genes, sum(share * gain for (_, gain), share in parts))


def _of_agents(team: Genome, nodes: Sequence[int], findings: Findings) -> tuple[Genes, float]:
    agents = [team.agents[node] for node in nodes]
    genes: Genes = {gene: 1.0 for agent in agents for gene in _of_agent(agent)}
    # A tool that right answers never use cannot be what they rest on.
    tools = (name for agent in agents for name in agent.tools)
    genes |= {("tool", name): findings.tools.get(name, 0.0) if findings.tools else 1.0 for name in tools}
    lessons = list(dict.fromkeys(identity(lesson.text) for agent in agents for lesson in agent.lessons))
    gain = sum(findings.lessons.get(lesson, 0.0) for lesson in lessons)
    shown = min((agent.lessons_shown for agent in agents if agent.lessons_shown), default=0)
    untested = [lesson for lesson in lessons if lesson not in findings.lessons]
    genes |= {
        "lessons": gain * TRAIN_DOUBT / GENE_SCALE,
        "only near lessons": gain * TRAIN_DOUBT / GENE_SCALE / shown if shown else 0.0,
        ("untested lessons", *untested): float(bool(untested)),
        ("coordinator", team.coordinator): float(bool(team.coordinator)),
        "voters": log2(len(team.deciders)) / 2 * (len(nodes) > 1),
        "depth": log2(team.depth) * (len(nodes) > 1),
    }
    return {gene: value for gene, value in genes.items() if value}, gain


def _of_agent(agent: Agent) -> Iterator[Hashable]:
    if agent.no_call:
        yield "no call"
        return
    yield "model", agent.model
    yield from (("line", line) for line in agent.prompt.splitlines())
    amounts = {"retrieved": agent.retrieve, "examples": len(agent.examples)}
    yield from ((kind, least) for kind, count in amounts.items() for least in (1, 4) if count >= least)
    switches = {"constrained": agent.constrained, "no label list": not agent.lists_labels}
    yield from (name for name, on in switches.items() if on)
