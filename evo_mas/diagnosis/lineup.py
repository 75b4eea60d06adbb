"""The teams that a diagnosis scores: candidates of three kinds, and a prompt grid for a pair of agents."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import cycle, islice

import numpy as np

from evo_mas.diagnosis.rewording import Rewriter, Slot, stock_prompt
from evo_mas.errors import InputError
from evo_mas.search.context import Setup
from evo_mas.search.space import search_space
from evo_mas.store.diagnosis import Change
from genomes.genome import Candidate, Genome
from operators.prompts import executors, with_executors
from operators.space import SearchSpace
from operators.targeted_examples import balanced, mixed_in, shortest_first

EXAMPLE_SETS = (2, 1, 4, 2)  # sizes in turn, as multiples of the number of labels
MOST_LABELS = 16
EXAMPLE_CHARS = 12_000  # of one set

Reword = Callable[[Slot], str]


@dataclass(frozen=True)
class Shape:
    candidates: int
    grid: int


@dataclass(frozen=True)
class Trial:
    team: Candidate
    change: Change
    agent: str


@dataclass(frozen=True)
class Lineup:
    baseline: Candidate
    trials: list[Trial]
    pair: tuple[str, ...]  # the second reads the first; like the next two, empty when there is no pair
    prompts: list[list[str]]
    grid: list[list[Candidate]]

    @property
    def teams(self) -> list[Candidate]:
        cells = (team for row in self.grid for team in row)
        everyone = (self.baseline, *(trial.team for trial in self.trials), *cells)
        return list({team.id: team for team in everyone}.values())


def stock_lineup(setup: Setup, shape: Shape) -> Lineup:
    """A lineup that needs no optimizer model."""
    return _assemble(setup, shape, stock_prompt)


async def written_lineup(setup: Setup, shape: Shape, rewriter: Rewriter) -> Lineup:
    """The stock lineup, with the optimizer model's rewordings wherever they are usable."""
    slots: dict[Slot, str] = {}
    _assemble(setup, shape, lambda slot: slots.setdefault(slot, stock_prompt(slot)))
    written = await rewriter.rewrite(list(slots))
    return _assemble(setup, shape, lambda slot: written.get(slot) or stock_prompt(slot))


def _assemble(setup: Setup, shape: Shape, reword: Reword) -> Lineup:
    baseline, space = setup.starts[0], search_space(setup.config, setup.task)
    free = [name for name in executors(baseline) if not setup.rules.is_frozen(baseline, name)]
    lineup = _with_grid(setup, space, free, shape, reword)
    # The grid's first column serves as the two-agent candidates, so those are paid for once. It leaves the
    # baseline's prompt alone, or a gain from rewording that would be credited to the second agent.
    added = [name for name in lineup.pair if name not in executors(baseline)]
    column = [row[0] for row in lineup.grid if added][: shape.candidates // 3]
    trials = [Trial(team, "second agent", added[0]) for team in column]
    trials += islice(_with_examples(setup, space, free), (shape.candidates - len(trials)) // 2)
    for turn, name in enumerate(islice(cycle(reversed(free)), shape.candidates - len(trials))):
        slot = Slot(baseline, name, turn // len(free))
        trials.append(Trial(slot.filled(reword(slot)), "rewording", name))
    allowed = {trial.team.id: trial for trial in trials if not setup.rules.violation(baseline, trial.team)}
    if not allowed:
        raise InputError("[constraints] allow no change to any agent, so there is nothing to diagnose")
    return replace(lineup, trials=list(allowed.values()))


def _with_grid(setup: Setup, space: SearchSpace, free: list[str], shape: Shape, reword: Reword) -> Lineup:
    baseline = setup.starts[0]
    team, pair = _pair(baseline, space, free)
    prompts = []
    for name in pair:
        # The baseline's agent has the rewordings that it has as a candidate.
        owner = baseline if executors(baseline).get(name) == executors(team)[name] else team
        slots = [Slot(owner, name, number) for number in range(shape.grid - 1)]
        allowed = [reword(s) for s in slots if not setup.rules.violation(owner, s.filled(reword(s)))]
        prompts.append([executors(team)[name], *allowed])
    size = min(map(len, prompts), default=0)
    if size < 2 or setup.rules.violation(baseline, team):
        return Lineup(baseline, [], (), [], [])
    first, second = (levels[:size] for levels in prompts)
    grid = [[with_executors(team, {pair[0]: a, pair[1]: b})[0] for b in second] for a in first]
    return Lineup(baseline, [], pair, [first, second], grid)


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


def _with_examples(setup: Setup, space: SearchSpace, free: list[str]) -> Iterator[Trial]:
    """Endless, if the baseline can take worked examples at all."""
    team = setup.starts[0]
    if not isinstance(team, Genome) or not space.examples:
        return
    nodes = [node for node in team.answerers if team.names[node] in free and team.agents[node].sees is None]
    rng = np.random.default_rng(setup.config.search.seed)
    labels = min(max(2, len(setup.task.interface.labels)), MOST_LABELS)
    for node, multiple in zip(cycle(nodes), cycle(EXAMPLE_SETS)):
        agent = team.agents[node]
        new = balanced(shortest_first(space.examples, rng), agent.examples, multiple * labels)
        lengths = np.cumsum([len(example.input) + len(example.output) for example in new])
        if new := new[: max(1, int(np.searchsorted(lengths, EXAMPLE_CHARS)))]:
            taught = replace(agent, examples=mixed_in(agent.examples, new, rng))
            yield Trial(team.with_agent(node, taught), "worked examples", team.names[node])
        else:
            return
