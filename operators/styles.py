"""The lines that operators add to a prompt to set how an agent works."""

from dataclasses import replace

from genomes.genome import Agent
from genomes.roles import STEPS, STYLES

BRIEF = STYLES[1]
REVIEW = "Check the answer that follows the input. Keep it if it is right, and correct it if not."


def without_lines(prompt: str, *lines: str) -> str:
    return "\n".join(line for line in prompt.split("\n") if line not in lines)


def styled(agent: Agent, *styles: str) -> Agent:
    """With just these styles. It then writes freely, since a constrained answer leaves no room to reason."""
    prompt = "\n".join([without_lines(agent.prompt, STEPS, BRIEF, *styles), *styles])
    return replace(agent, prompt=prompt, constrained=False, lists_labels=True)
