"""How unlike two teams are, from 0 to 1."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from functools import lru_cache
from itertools import combinations
from statistics import fmean

from genomes.genome import Agent, Genome

WEIGHTS = (0.4, 0.3, 0.3)  # structure, roles with their genes, prompts
THRESHOLD_STEPS = 4
Features = frozenset[Hashable]


def distance(first: Genome, second: Genome) -> float:
    """A weighted sum of three Jaccard distances, and so symmetric and true to the triangle inequality."""
    parts = zip(WEIGHTS, _features(first), _features(second), strict=True)
    return sum(weight * _jaccard(ours, theirs) for weight, ours, theirs in parts)


def diversity(genomes: Sequence[Genome]) -> float:
    """The mean distance between two of the teams."""
    return fmean(distance(*pair) for pair in combinations(genomes, 2)) if len(genomes) > 1 else 0.0


def _jaccard(first: Features, second: Features) -> float:
    shared = len(first & second)
    return 1 - shared / (len(first) + len(second) - shared) if first or second else 0.0


@lru_cache(maxsize=512)
def _features(genome: Genome) -> tuple[Features, Features, Features]:
    """Degrees stand for the structure: they do not depend on numbering, and need no graph matching."""
    degrees = [
        (len(ins), len(outs)) for ins, outs in zip(genome.predecessors, genome.successors, strict=True)
    ]
    links = [(degrees[source], degrees[target]) for source, target in genome.edges]
    roles = [(agent.role, agent.model) for agent in genome.agents]
    talks = [(roles[source], roles[target]) for source, target in genome.edges]
    genes = [gene for agent in genome.agents for gene in _genes(agent)]
    lessons = (lesson.text for agent in genome.agents for lesson in agent.lessons)
    words = " ".join([genome.coordinator, *(a.prompt for a in genome.agents), *lessons]).lower().split()
    examples = [example for agent in genome.agents for example in agent.examples]
    return _counted([*degrees, *links]), _counted([*roles, *talks, *genes]), frozenset([*words, *examples])


def _genes(agent: Agent) -> list[Hashable]:
    """An amount gives a feature for each step up to it, so that near amounts share most of theirs."""
    amounts = {
        "retrieve": agent.retrieve.bit_length(),
        "lessons shown": agent.lessons_shown.bit_length(),
        "no call": agent.no_call,
        "constrained": agent.constrained,
        "hides labels": not agent.lists_labels,
        "stops early": agent.stops_early,
        "condition": 1 + round(THRESHOLD_STEPS * agent.condition.below) if agent.condition else 0,
        "blind": bool(agent.condition and not agent.condition.reads),
    }
    steps = [f"{gene} {step}" for gene, amount in amounts.items() for step in range(amount)]
    return [*steps, *(f"tool {name}" for name in agent.tools)]


def _counted(items: Iterable[Hashable]) -> Features:
    return frozenset((item, copy) for item, count in Counter(items).items() for copy in range(count))
