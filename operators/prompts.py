"""The prompts of a team or of a user's own system, by name."""

from collections.abc import Mapping
from dataclasses import replace

from genomes.genome import Candidate, Genome, PromptSet
from genomes.template import placeholders


def executors(team: Candidate) -> dict[str, str]:
    """Each calling agent's prompt, in the order that they work."""
    if isinstance(team, PromptSet):
        return dict(team.prompts)
    return {team.names[node]: team.agents[node].prompt for node in team.callers}


def instructions(team: Candidate) -> dict[str, str]:
    """Each calling agent's prompt with its lessons."""
    agents = dict(zip(team.names, team.agents, strict=True)) if isinstance(team, Genome) else {}
    return {
        name: "\n".join([prompt, *(lesson.text for lesson in (agents[name].lessons if agents else ()))])
        for name, prompt in executors(team).items()
    }


def with_addition(prompt: str, text: str) -> str:
    """At the end, but a template that ends with its question and a cue for the answer keeps them last."""
    paragraphs = prompt.rstrip().split("\n\n")
    if not any(map(placeholders, paragraphs[-2:])):
        return f"{prompt.rstrip()}\n{text}".lstrip("\n")
    place = next(at for at, paragraph in enumerate(paragraphs) if placeholders(paragraph))
    if place and paragraphs[place - 1].endswith(":"):  # a heading stays with its placeholder
        place -= 1
    return "\n\n".join([*paragraphs[:place], text, *paragraphs[place:]])


def is_called(team: Candidate, agent: str, label: str) -> bool:
    """Whether `label` means this agent: by its name, or by its role."""
    return label == agent or (isinstance(team, Genome) and label == team.agents[team.names.index(agent)].role)


def with_executors(team: Candidate, prompts: Mapping[str, str]) -> tuple[Candidate, dict[str, str]]:
    """A copy with these prompts, and each agent's name in it: agents of one role may swap numbers."""
    if isinstance(team, PromptSet):
        changed = tuple((name, prompts.get(name, prompt)) for name, prompt in team.prompts)
        return replace(team, prompts=changed), {name: name for name, _ in changed}
    agents = [
        replace(agent, prompt=prompts[name]) if name in prompts else agent
        for name, agent in zip(team.names, team.agents, strict=True)
    ]
    genome, places = Genome.arrange(agents, team.edges, team.coordinator)
    return genome, {name: genome.names[place] for name, place in zip(team.names, places, strict=True)}
