"""The lines that operators add to a prompt to set how an agent works."""

from dataclasses import replace

from genomes.genome import Agent
from genomes.roles import STEPS, STYLES
from operators.prompts import with_addition

BRIEF = STYLES[1]
REVIEWER = "Reviewer"
REVIEW = "Check the answer that follows the input. Keep it if it is right, and correct it if not."


def without_lines(prompt: str, *lines: str) -> str:
    paragraphs = (
        paragraph for paragraph in prompt.split("\n\n") if not set(paragraph.split("\n")) <= set(lines)
    )
    return "\n".join(line for line in "\n\n".join(paragraphs).split("\n") if line not in lines)


def styled(agent: Agent, *styles: str) -> Agent:
    """With just these styles. It then writes freely, since a constrained answer leaves no room to reason."""
    prompt = without_lines(agent.prompt, STEPS, BRIEF, *styles)
    prompt = with_addition(prompt, "\n".join(styles)) if styles else prompt
    return replace(agent, prompt=prompt, constrained=False, lists_labels=True)
