"""Changes to who an agent is: its role, with a prompt to match, or its model."""

import re
from dataclasses import replace

import numpy as np

from genomes.genome import Genome
from genomes.roles import Duty, Role, role_prompt
from operators.rewriting import Ask, read_prompt
from operators.space import SearchSpace, pick

ATTEMPTS = 2
MAX_CHARS = 3000
_OPENING_CHARS = 120
# What the request asks of each kind of role, and how words begin that show it was done.
_DUTIES: dict[Duty, tuple[str, str]] = {
    "solve": (
        "the steps by which it solves the task",
        "step|solv|work|calcul|comput|decid|compar|writ|find|keep",
    ),
    "check": ("what it checks, and how", "check|verif|test|confirm|validat|compar|trace|fault|eliminat"),
    "constrain": ("the conditions that it enforces", "must|enforc|only|sure|ensur|hold|constraint|condition"),
    "support": (
        "how it reasons",
        "step|list|quot|break|reduc|say|identif|analy|reason|check|compar|weigh|think",
    ),
}
_NODE_IDENTITY = re.compile(r"\b(?:node|agent)[ _#]*\d", re.IGNORECASE)


async def mutate_role(genome: Genome, space: SearchSpace, rng: np.random.Generator, ask: Ask) -> Genome:
    """Give one agent another role. The decision node keeps its own: when alone, it is only reworded."""
    alone = len(genome.agents) == 1
    node = 0 if alone else int(rng.integers(genome.decision))
    agent = genome.agents[node]
    if alone:
        role = Role(agent.role, agent.prompt.removeprefix(space.description).strip(), duty="solve")
    else:
        role = space.role_at(rng.random(), unlike=agent.role)
    written = await regenerate(role, space.description, ask, tag=str(rng.integers(2**32)))
    if alone and written is None:
        return genome
    prompt = role_prompt(replace(role, prompt=written or role.prompt), space.description)
    return genome.with_agent(node, replace(agent, role=role.name, prompt=prompt))


async def regenerate(role: Role, description: str, ask: Ask, tag: str) -> str | None:
    """A new prompt for the role that passes the checks, or None when every attempt fails them."""
    request = (
        f"Task: {description}\nPrompt of the agent {role.name}:\n"
        f"<current_prompt>\n{role_prompt(role, '')}\n</current_prompt>\n"
        f'Fit this prompt to the task. Begin with "You are the {role.name}." '
        f"Then say {_DUTIES[role.duty][0]}. Name no other agent, and use at most {MAX_CHARS} characters. "
        "Reply with only the new prompt in <prompt> tags."
    )
    for attempt in range(ATTEMPTS):
        prompt = read_prompt(await ask([{"role": "user", "content": request}], tag=f"{tag}/{attempt}"))
        if prompt and fits_role(prompt, role):
            return prompt
    return None


def fits_role(prompt: str, role: Role) -> bool:
    """Whether it opens with the role, asks for that role's kind of work, and names no node."""
    text, name = prompt.lower(), role.name.lower()
    instructions = text.replace(name, "")
    return (
        len(prompt) <= MAX_CHARS
        and name in text[: _OPENING_CHARS + len(name)]
        and re.search(rf"\b(?:{_DUTIES[role.duty][1]})", instructions) is not None
        and not _NODE_IDENTITY.search(instructions)
    )


def mutate_model(genome: Genome, space: SearchSpace, rng: np.random.Generator) -> Genome:
    """Move one agent to another of the task's models."""
    if len(space.models) < 2:
        return genome
    node = pick(genome.callers, rng)
    agent, default = genome.agents[node], space.models[0]
    model = pick([name for name in space.models if name != (agent.model or default)], rng)
    # The default has one spelling, so that equal teams have equal ids.
    return genome.with_agent(node, replace(agent, model="" if model == default else model))
