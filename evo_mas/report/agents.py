"""A team's agents in words: what each does, and what it is sent."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from evo_mas.phrases import count
from evo_mas.runtime.messages import opening
from genomes.genome import Agent, Candidate, Condition, Genome, PromptSet, WorkedExample
from genomes.interface import TaskInterface


@dataclass(frozen=True)
class Instructions:
    title: str
    duties: str = ""
    texts: list[tuple[str, str]] = field(default_factory=list)  # each under its label
    examples: tuple[WorkedExample, ...] = ()


def shape(team: Candidate) -> str:
    if isinstance(team, PromptSet):
        return count(len(team.prompts), "prompt")
    callers = [team.agents[node] for node in team.callers]
    numbers = {
        "agent": len(callers),
        "no-call agent": len(team.workers) - len(callers),
        "condition": sum(bool(agent.condition) for agent in team.agents),
        "lesson": sum(len(agent.lessons) for agent in callers),
        "example": sum(len(agent.examples) for agent in callers),
        "retrieved row": sum(agent.retrieve for agent in callers),
        "tool": len(team.tools),
    }
    parts = [count(number, noun) for noun, number in numbers.items() if number]
    return ", ".join(parts + ["a vote"] * team.agents[-1].vote)


def traits(agent: Agent) -> dict[str, str]:
    """For each gene that is no text, what it makes the agent do."""
    rows = _nearest(agent.retrieve, "train row")
    fields = "every input field" if agent.sees is None else ", ".join(agent.sees) or "no input field"
    return {
        "vote": "takes a majority vote" if agent.vote else "gives a reply of its own",
        "stops_early": "stops once the outcome is settled" if agent.stops_early else "asks every voter",
        "condition": _condition(agent.condition),
        "model": f"runs on {agent.model or 'the default model'}",
        "sees": f"sees {fields}",
        "no_call": "makes no call, and answers by a vote of its rows" if agent.no_call else "calls a model",
        "retrieve": f"retrieves {rows if agent.retrieve else 'no rows'}",
        "excluded": f"leaves {count(len(agent.excluded), 'train row')} out of retrieval",
        "lessons_shown": f"is shown {_nearest(agent.lessons_shown, 'lesson')}"
        if agent.lessons_shown
        else "is shown all its lessons",
        "constrained": "is constrained to valid answers" if agent.constrained else "answers in free text",
        "lists_labels": "is told the labels" if agent.lists_labels else "is not told the labels",
        "tools": f"can call {', '.join(agent.tools) or 'no tool'}",
        "template": "sends your own messages" if agent.template else "sends the standard messages",
    }


def changed_traits(old: Agent, new: Agent) -> list[str]:
    return [trait for gene, trait in traits(new).items() if getattr(old, gene) != getattr(new, gene)]


def instructions(
    team: Candidate, interface: TaskInterface, shares: Mapping[str, float]
) -> list[Instructions]:
    if isinstance(team, PromptSet):
        shared = [Instructions("Coordinator prompt", texts=[("", team.coordinator)])] * bool(team.coordinator)
        return shared + [Instructions(f"Prompt {name}", texts=[("", text)]) for name, text in team.prompts]
    return [
        Instructions(
            ", ".join(team.names[node] for node in nodes),
            _duties(team, nodes[0], shares.get(team.names[nodes[0]], 1)),
            _texts(team, nodes[0], interface),
            team.agents[nodes[0]].examples,
        )
        for nodes in _twins(team, shares)
    ]


def _nearest(number: int, noun: str) -> str:
    return f"the nearest {noun}" if number == 1 else f"the {number:,} nearest {noun}s"


def _condition(condition: Condition | None) -> str:
    if not condition:
        return "runs on every question"
    unsure = f", disagree or are under {100 * condition.below:g}% sure" if condition.below else " or disagree"
    return f"runs only if earlier answers are unreadable{unsure}" + ", without seeing them" * (
        not condition.reads
    )


def _twins(team: Genome, shares: Mapping[str, float]) -> list[list[int]]:
    """Agents that differ only in name are told once."""
    groups: dict[object, list[int]] = {}
    for node, agent in enumerate(team.agents):
        likeness = agent, team.predecessors[node], team.successors[node], shares.get(team.names[node])
        groups.setdefault(likeness, []).append(node)
    return list(groups.values())


def _duties(team: Genome, node: int, share: float) -> str:
    agent, sources = team.agents[node], ", ".join(team.names[source] for source in team.predecessors[node])
    verb = "takes a majority vote of" if agent.vote else "follows" if agent.condition else "reads"
    facts = [
        f"{verb} {sources or 'only the input'}",
        *changed_traits(Agent(agent.role, vote=agent.vote), agent),
        f"ran on {share:.0%} of dev questions" * (share < 1),
        "gives the answer" * (node == team.decision),
    ]
    return "; ".join(filter(None, facts))


def _texts(team: Genome, node: int, interface: TaskInterface) -> list[tuple[str, str]]:
    """The runtime's own messages, so that the coordinator, lessons and answer format appear as sent."""
    if node not in team.callers:
        return []
    agent = team.agents[node]
    bare = replace(team, agents=tuple(replace(one, examples=()) for one in team.agents))
    messages = opening(bare if agent.examples else team, node, interface)
    texts = [(f"{message['role'].capitalize()} message", message["content"]) for message in messages]
    if agent.lessons_shown and agent.lessons:
        texts.append(
            ("Lessons, of which the nearest are added", "\n".join(f"- {x.text}" for x in agent.lessons))
        )
    return texts or [("", "")]
