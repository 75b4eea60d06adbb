"""What a team that has not run yet will use on a row."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict
from statistics import fmean, median

from evo_mas.budget.estimates import SHORT_REPLY, TOKENS_A_MESSAGE, usual_reply
from evo_mas.budget.planner import CHARS_A_TOKEN
from evo_mas.evaluation.evaluated import Evaluated
from evo_mas.runtime.answers import is_constrained
from evo_mas.runtime.messages import opening
from evo_mas.search.context import SearchContext
from evo_mas.usage import Usage
from genomes.genome import Genome
from genomes.roles import STEPS
from operators.styles import BRIEF

REASONING = 150  # tokens that reasoning adds to a reply, until one has been seen
SAMPLED = 100

Style = tuple[bool, bool]  # whether an agent is asked to reason, and to be brief


class Forecast:
    def __init__(self, context: SearchContext) -> None:
        task = context.task
        self._interface, self._usual = task.interface, usual_reply(task)
        self._models = context.config.models | {"": context.config.model[0]}
        self._question = median(_tokens(row.question.text()) for row in task.dev[:SAMPLED])
        examples = task.pool.examples[:SAMPLED]
        self._example = fmean([_tokens(one.input) + _tokens(one.output) for one in examples] or [0.0])
        self._tools = {tool.name: _tokens(str(asdict(tool))) for tool in task.interface.tools}
        self._replies: dict[Style, float] = {}
        self._known: dict[tuple[str, float], Usage] = {}

    def learn(self, members: Iterable[Evaluated[Genome]]) -> None:
        """How long replies of each style are, from the traces that teams keep."""
        written: defaultdict[Style, list[int]] = defaultdict(list)
        for member in members:
            team = member.team
            free = [node for node in team.callers if not is_constrained(team, node, self._interface)]
            for node in free:
                steps = (outcome.trace.step(team.names[node]) for outcome in member.mistakes)
                written[_style(team, node)] += [step.completion_tokens for step in steps if step]
        self._replies = {style: fmean(tokens) for style, tokens in written.items() if tokens}
        self._known.clear()

    def __call__(self, team: Genome, like: Evaluated[Genome], asked: float) -> Usage:
        """As deployed. `like` is a measured relative, which corrects the count by characters."""
        own, theirs = self._by_length(team, asked), self._by_length(like.team, share_asked(like))
        billed = (like.row_cost - like.scoring).tokens
        scale = billed / theirs.tokens if theirs.tokens and billed else 1.0
        return Usage(own.calls, own.tokens * scale, own.usd * scale)

    def _by_length(self, team: Genome, asked: float) -> Usage:
        if total := self._known.get((team.id, asked)):
            return total
        total = Usage()
        for node in team.callers:
            agent, written = team.agents[node], self._reply(team, node)
            read = sum(_tokens(str(message["content"])) for message in opening(team, node, self._interface))
            read += (
                self._question
                + agent.retrieve * self._example
                + sum(map(self._tools.__getitem__, agent.tools))
            )
            read += agent.lessons_shown * fmean([_tokens(lesson.text) for lesson in agent.lessons] or [0.0])
            if not agent.condition or agent.condition.reads:
                read += sum(self._reply(team, source) for source in team.predecessors[node])
            turns = (2 if agent.tools else 1) * (asked if agent.condition or node in team.spare_voters else 1)
            total += Usage(1, read + written, self._models[agent.model].usd(read, written)) * turns
        self._known[team.id, asked] = total
        return total

    def _reply(self, team: Genome, node: int) -> float:
        agent, style = team.agents[node], _style(team, node)
        if agent.no_call or is_constrained(team, node, self._interface):
            return SHORT_REPLY
        guess = self._replies.get((False, False), self._usual) + REASONING * style[0]
        return min(self._replies.get(style, guess / (1 + style[1])), self._models[agent.model].output_cap)


def share_asked(member: Evaluated[Genome]) -> float:
    """The share of rows on which its last worker ran."""
    name = member.team.names[member.team.workers[-1]]
    return fmean(name in agents for agents in member.agents)


def _style(team: Genome, node: int) -> Style:
    return STEPS in team.agents[node].prompt, BRIEF in team.agents[node].prompt


def _tokens(text: str) -> float:
    return len(text) / CHARS_A_TOKEN + TOKENS_A_MESSAGE
