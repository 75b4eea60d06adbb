"""A fixed topology whose agents keep their names while their prompts change."""

from dataclasses import replace
from itertools import pairwise

from genomes.genome import Candidate, Genome, PromptSet
from genomes.trace import Outcome
from operators.admissibility import COORDINATOR, Rules
from operators.clipping import clip
from operators.prompts import executors, with_executors


class FixedTeam:
    """CEPO works on prompt sets. A genome numbers agents of one role by their prompts, so it would not do."""

    def __init__(self, start: Candidate, rules: Rules) -> None:
        self._start = start
        self.initial = PromptSet(tuple(executors(start).items()), start.coordinator)
        self.names = list(executors(start))
        self.not_agents = start.not_agents if isinstance(start, PromptSet) else ()
        frozen = [name or COORDINATOR for name in (None, *self.names) if rules.is_frozen(start, name)]
        self.rules = replace(rules, frozen=tuple(frozen))
        if isinstance(start, Genome):
            self._edges = [(start.names[s], start.names[t]) for s, t in start.edges if t in start.callers]
        else:  # all that we know of a user's system is the order of its prompts
            self._edges = list(pairwise(name for name in self.names if name not in self.not_agents))

    def team(self, prompts: PromptSet) -> Candidate:
        team, _ = with_executors(self._start, dict(prompts.prompts))
        return replace(team, coordinator=prompts.coordinator)

    def renamed(self, prompts: PromptSet, outcomes: list[Outcome]) -> list[Outcome]:
        """Outcomes of `team(prompts)` with steps under the names that the agents started with."""
        _, now = with_executors(self._start, dict(prompts.prompts))
        was = {new: old for old, new in now.items() if new != old}
        if not was:
            return outcomes
        steps = ([replace(s, agent=was.get(s.agent, s.agent)) for s in case.trace.steps] for case in outcomes)
        return [replace(case, trace=replace(case.trace, steps=tuple(next(steps)))) for case in outcomes]

    def edited(self, prompts: PromptSet, agent: str | None, text: str) -> PromptSet:
        if agent is None:
            return self.rules.with_coordinator(prompts, text)
        return replace(prompts, prompts=tuple((dict(prompts.prompts) | {agent: text}).items()))

    def predecessors(self, agent: str | None) -> tuple[str, ...]:
        return tuple(source for source, target in self._edges if target == agent)

    def successors(self, agent: str | None) -> tuple[str, ...]:
        return tuple(target for source, target in self._edges if source == agent)

    def roster(self, prompts: PromptSet) -> str:
        """The team in words, for whoever writes its coordinator."""
        lines = ["The agents, in order:"]
        for name, prompt in prompts.prompts:
            sources = ", ".join(self.predecessors(name))
            after = f" (after {sources})" if sources else ""
            lines.append(f"- {name}{after}: {clip(' '.join(prompt.split()), 160)}")
        return "\n".join(lines)

    def setting(self, prompts: PromptSet, agent: str | None) -> str:
        """What surrounds one prompt."""
        if agent is None:
            return self.roster(prompts)
        if agent in self.not_agents:
            return ""
        return prompts.coordinator and f"The agent reads this shared text first:\n{prompts.coordinator}"


def prompt_of(prompts: PromptSet, agent: str | None) -> str:
    return prompts.coordinator if agent is None else dict(prompts.prompts)[agent]
