"""Teams built by hand by someone who knows a world's rules: what a search could find at each cost."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from experiments.benchmark.trial import Scored, Team, measured
from experiments.simulator.learning import short_wording, true_rules
from experiments.simulator.task import loaded_task
from experiments.simulator.tickets import TICKET, house_rules, ticket
from experiments.simulator.tools import order_record
from experiments.simulator.worlds import World
from genomes.genome import Agent, Condition, Genome, Lesson

VOTE = Agent("Vote", vote=True)
PROMPTS = {
    "bare": "Give just the answer.",
    "plain": "",
    "terse": "Think it through. Be brief.",
    "steps": "Think it through.",
    "planner": "Plan and think it through. Be brief.",
    "checker": "Check the answer. Be brief.",
    "stepping checker": "Think it through and check the answer. Be brief.",
    "chair": "Check the answers and side with the majority. Be brief.",
}


class Reference(Team):
    name: str
    conditional: bool


def references(world: World) -> list[Reference]:
    """Every team tried, cheapest first. Their `dev` is 0: they were never measured on it."""
    teams = [
        Reference(**measured(world, Scored(genome, 0.0)), name=name, conditional=is_conditional(genome))
        for name, genome in hand_built(world)
    ]
    return sorted(teams, key=lambda team: team["tokens"])


def best_within(teams: list[Reference], tokens: float) -> Reference:
    return max((team for team in teams if team["tokens"] <= tokens), key=lambda team: team["accuracy"])


def is_conditional(genome: Genome) -> bool:
    return any(agent.condition or agent.stops_early for agent in genome.agents)


def true_lessons(world: World) -> tuple[Lesson, ...]:
    """One for each house subject, commonest first, with the train rows that it covers."""
    found = ((row.id, TICKET.match(row.question.text())) for row in loaded_task(world).train)
    houses = {row: ticket(world, int(match[1]), match[2]).house for row, match in found if match}
    return tuple(
        Lesson(
            " ".join(map(short_wording, true_rules(world, subject, label))),
            tuple(row for row, house in houses.items() if house == subject),
        )
        for subject, label in house_rules(world).items()
    )


def hand_built(world: World) -> Iterator[tuple[str, Genome]]:
    lessons = true_lessons(world)
    tools = (order_record.__name__,) if world.on_record else ()

    def agent(name: str, **genes: object) -> Agent:
        return replace(Agent(name, PROMPTS[name], lessons=lessons, tools=tools), **genes)

    nearest = Agent("nearest", retrieve=5, no_call=True)
    yield "nearest rows", Genome.build([nearest])
    knowledge = {"no rules": {"lessons": (), "tools": ()}}
    if lessons:
        knowledge |= {"half the rules": {"lessons": lessons[: len(lessons) // 2], "tools": ()}}
        knowledge |= {"the nearest rule": {"lessons_shown": 1}, "all rules": {}}
    for name, (known, genes) in product(("bare", "plain", "terse", "steps"), knowledge.items()):
        yield f"{name}, {known}", Genome.build([agent(name, **genes)])
    sure = agent("plain", constrained=True)
    for below in (0.6, 0.9):
        yield (
            f"nearest rows, then a model below {below}",
            _chain(nearest, agent("terse", condition=Condition(below, False))),
        )
        yield (
            f"constrained, then a checker below {below}",
            _chain(sure, agent("checker", condition=Condition(below))),
        )
    for length in (2, 3, 4):
        checkers = [agent("stepping checker")] * (length - 1)
        yield f"chain of {length}", _chain(agent("terse"), *checkers)
        yield f"planned chain of {length}", _chain(agent("planner"), *checkers)
    for length, below in product((3, 4), (0.7, 0.95)):
        checker = agent("checker", constrained=True, condition=Condition(below))
        yield f"constrained chain of {length} below {below}", _chain(sure, *[checker] * (length - 1))
    for length in (3, 4):
        yield (
            f"constrained chain of {length}",
            _chain(sure, *[agent("checker", constrained=True)] * (length - 1)),
        )
    for count, name in ((2, "bare"), (2, "planner"), (3, "planner"), (4, "planner")):
        voters = _varied(agent(name), count)
        yield f"{count} {name} and a chair", _panel(voters, agent("chair"))
        yield (
            f"{count} {name} and a chair if they differ",
            _panel(voters, agent("chair", condition=Condition())),
        )
    for count, name in product((3, 5), ("bare", "terse")):
        voters = _varied(agent(name), count)
        yield f"vote of {count} {name}", _panel(voters, VOTE)
        yield f"vote of {count} {name} until settled", _panel(voters, replace(VOTE, stops_early=True))


def _varied(agent: Agent, count: int) -> list[Agent]:
    """Agents with different prompts err on different rows."""
    return [replace(agent, prompt=f"{agent.prompt} {number}.") for number in range(count)]


def _chain(*agents: Agent) -> Genome:
    return Genome.build(agents, [(node - 1, node) for node in range(1, len(agents))])


def _panel(voters: list[Agent], last: Agent) -> Genome:
    return Genome.build([*voters, last], [(node, len(voters)) for node in range(len(voters))])
