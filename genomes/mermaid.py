"""A team as a Mermaid flowchart."""

import re

from genomes.genome import Agent, Genome


def mermaid(genome: Genome) -> str:
    lines = ["flowchart LR"]
    for node, (name, agent) in enumerate(zip(genome.names, genome.agents, strict=True)):
        label = "<br/>".join(map(_escape, [name, *details(agent)]))
        opening, closing = ("{", "}") if agent.vote else ("[(", ")]") if agent.no_call else ("[", "]")
        lines.append(f'    a{node}{opening}"{label}"{closing}')
    for source, target in genome.edges:
        lines.append(f"    a{source} {'-.->' if genome.agents[target].condition else '-->'} a{target}")
    lines.append(f'    a{genome.decision} --> answer(["answer"])')
    return "\n".join(lines) + "\n"


def details(agent: Agent) -> list[str]:
    """What sets an agent apart, beside its role and prompt, in a few words each."""
    shown = f", nearest {agent.lessons_shown}" if agent.lessons_shown else ""
    below = agent.condition.below if agent.condition else 0
    phrases = {
        agent.model: agent.model and not agent.no_call,
        "no model call": agent.no_call,
        f"worked examples: {len(agent.examples)}": agent.examples,
        f"nearest rows: {agent.retrieve}": agent.retrieve,
        f"lessons: {len(agent.lessons)}{shown}": agent.lessons,
        "constrained answer": agent.constrained and not agent.no_call,
        f"tools: {', '.join(agent.tools)}": agent.tools,
        "if unreadable or disputed": agent.condition,
        f"or confidence under {below:.2g}": below,
        "stops once settled": agent.stops_early,
    }
    return [phrase for phrase, applies in phrases.items() if applies]


def _escape(text: str) -> str:
    """Mermaid reads `#34;` as a character, so no role can close its label or bring in HTML."""
    return re.sub(r"[^\w .,:/-]", lambda match: f"#{ord(match[0])};", text)
