"""The teams that a diagnosis scores: candidates of three kinds, and a prompt grid for a pair of agents."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import cycle, islice

import numpy as np

from evo_mas.diagnosis.rewording import PromptSlot, Rewriter, stock_prompt
from evo_mas.errors import InputError
from evo_mas.search.context import SearchContext
from evo_mas.search.space import search_space
from evo_mas.store.diagnosis import VariantKind
from genomes.genome import Candidate, Genome
from operators.prompts import executors, with_executors
from operators.space import SearchSpace
from operators.targeted_examples import balanced, mixed_in, shortest_first

EXAMPLE_SETS = (2, 1, 4, 2)  # sizes in turn, as multiples of the number of labels
MOST_LABELS = 16
EXAMPLE_CHARS = 12_000  # of one set

Reword = Callable[[PromptSlot], str]


@dataclass(frozen=True)
class Shape:
    candidates: int
    grid: int


@dataclass(frozen=True)
class Variant:
    team: Candidate
    change: VariantKind
    agent: str


@dataclass(frozen=True)
class DiagnosisDesign:
    baseline: Candidate
    variants: list[Variant]
    pair: tuple[str, ...]  # the second reads the first; like the next two, empty when there is no pair
    prompts: list[list[str]]
    grid: list[list[Candidate]]

    @property
    def teams(self) -> list[Candidate]:
        cells = (team for row in self.grid for team in row)
        everyone = (self.baseline, *(variant.team for variant in self.variants), *cells)
        return list({team.id: team for team in everyone}.values())


def stock_design(context: SearchContext, shape: Shape) -> DiagnosisDesign:
    """A design that needs no optimizer model."""
    return _assemble(context, shape, stock_prompt)


async def written_design(context: SearchContext, shape: Shape, rewriter: Rewriter) -> DiagnosisDesign:
    """The stock design, with the optimizer model's rewordings wherever they are usable."""
    slots: dict[PromptSlot, str] = {}
    _assemble(context, shape, lambda slot: slots.setdefault(slot, stock_prompt(slot)))
    written = await rewriter.rewrite(list(slots))
    return _assemble(context, shape, lambda slot: written.get(slot) or stock_prompt(slot))


def _assemble(context: SearchContext, shape: Shape, reword: Reword) -> DiagnosisDesign:
    baseline, space = context.starts[0], search_space(context.config, context.task)
    free = [name for name in executors(baseline) if not context.rules.is_frozen(baseline, name)]
    design = _with_grid(context, space, free, shape, reword)
    # The grid's first column serves as the two-agent candidates, so those are paid for once. It leaves the
    # baseline's prompt alone, or a gain from rewording that would be credited to the second agent.
    added = [name for name in design.pair if name not in executors(baseline)]
    column = [row[0] for row in design.grid if added][: shape.candidates // 3]
    variants = [Variant(team, "second agent", added[0]) for team in column]
    variants += islice(_with_examples(context, space, free), (shape.candidates - len(variants)) // 2)
    for turn, name in enumerate(islice(cycle(reversed(free)), shape.candidates - len(variants))):
        slot = PromptSlot(baseline, name, turn // len(free))
        variants.append(Variant(slot.filled(reword(slot)), "rewording", name))
    allowed = {
        variant.team.id: variant
        for variant in variants
        if not context.rules.violation(baseline, variant.team)
    }
    if not allowed:
        raise InputError("[constraints] allow no change to any agent, so there is nothing to diagnose")
    return replace(design, variants=list(allowed.values()))


def _with_grid(
    context: SearchContext, space: SearchSpace, free: list[str], shape: Shape, reword: Reword
) -> DiagnosisDesign:
    baseline = context.starts[0]
    team, pair = _pair(baseline, space, free)
    prompts = []
    for name in pair:
        # The baseline's agent has the rewordings that it has as a candidate.
        owner = baseline if executors(baseline).get(name) == executors(team)[name] else team
        slots = [PromptSlot(owner, name, number) for number in range(shape.grid - 1)]
        allowed = [reword(s) for s in slots if not context.rules.violation(owner, s.filled(reword(s)))]
        prompts.append([executors(team)[name], *allowed])
    size = min(map(len, prompts), default=0)
    if size < 2 or context.rules.violation(baseline, team):
        return DiagnosisDesign(baseline, [], (), [], [])
    first, second = (levels[:size] for levels in prompts)
    grid = [[with_executors(team, {pair[0]: a, pair[1]: b})[0] for b in second] for a in first]
    return DiagnosisDesign(baseline, [], pair, [first, second], grid)


def _pair(baseline: Candidate, space: SearchSpace, free: list[str]) -> tuple[Candidate, tuple[str, ...]]:
    """The baseline's last two linked agents; or else its last agent, with a new one to read."""
    if not isinstance(baseline, Genome):
        return baseline, tuple(free[-2:]) if len(free) > 1 else ()
    links = [(baseline.names[source], baseline.names[target]) for source, target in baseline.edges]
    if pairs := [link for link in links if set(link) <= set(free)]:
        return baseline, pairs[-1]
    taken = {agent.role for agent in baseline.agents}
    role = next((role for role in space.roles if role.duty == "solve" and role.name not in taken), None)
    if not free or not role or len(baseline.agents) >= space.max_agents:
        return baseline, ()
    reader, newcomer = baseline.names.index(free[-1]), len(baseline.agents)
    team, places = Genome.arrange(
        [*baseline.agents, space.agent(role)], [*baseline.edges, (newcomer, reader)], baseline.coordinator
    )
    return (team, (role.name, team.names[places[reader]])) if space.allows(team) else (baseline, ())


def _with_examples(context: SearchContext, space: SearchSpace, free: list[str]) -> Iterator[Variant]:
    """Endless, if the baseline can take worked examples at all."""
    team = context.starts[0]
    if not isinstance(team, Genome) or not space.examples:
        return
    nodes = [node for node in team.answerers if team.names[node] in free and team.agents[node].sees is None]
    rng = np.random.default_rng(context.config.search.seed)
    labels = min(max(2, len(context.task.interface.labels)), MOST_LABELS)
    for node, multiple in zip(cycle(nodes), cycle(EXAMPLE_SETS)):
        agent = team.agents[node]
        new = balanced(shortest_first(space.examples, rng), agent.examples, multiple * labels)
        lengths = np.cumsum([len(example.input) + len(example.output) for example in new])
        if new := new[: max(1, int(np.searchsorted(lengths, EXAMPLE_CHARS)))]:
            taught = replace(agent, examples=mixed_in(agent.examples, new, rng))
            yield Variant(team.with_agent(node, taught), "worked examples", team.names[node])
        else:
            return
