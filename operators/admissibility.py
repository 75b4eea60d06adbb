"""Which changes to a team's prompts are allowed, whatever they would score."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import TypeVar, cast

from genomes.genome import Candidate, Genome, GenomeError
from genomes.template import agent_placeholders
from operators.copying import RowIndex, retained
from operators.prompts import executors, instructions, is_called, with_executors

COORDINATOR = "coordinator"
COORDINATOR_TOKENS = 600
COORDINATOR_CHARS = 2200  # what the optimizer is asked for, to land under the limit in tokens
EXECUTOR_CHARS = 4000
GROWTH = 1.5  # a prompt may grow to this multiple of the longest starting prompt
LONG_PROMPT = 2000  # characters, from which a starting prompt may be edited but not replaced
RETAINED = 0.6

AnyTeam = TypeVar("AnyTeam", bound=Candidate)
# (coordinator, agent, executor prompt) -> True, or False or the reason why not
Predicate = Callable[[str, str, str], bool | str]
# (old coordinator, new coordinator, agent, executor prompt) -> the executor prompt under the new one
Carryover = Callable[[str, str, str, str], str]

_KEPT = re.compile(r"<keep>(.*?)</keep>", re.DOTALL)


def strip_keep(text: str) -> str:
    """The prompt as the model gets it: the markers go and the text between them stays."""
    stripped = _KEPT.sub(r"\1", text)
    if "<keep>" in stripped or "</keep>" in stripped:
        raise GenomeError("the prompt has a <keep> or </keep> without its partner; spans cannot nest")
    return stripped


def kept_spans(text: str) -> tuple[str, ...]:
    return tuple(span.strip() for span in _KEPT.findall(text) if span.strip())


def cautious_token_count(text: str) -> int:
    """No tokenizer fits every model: the larger of a count by bytes and one by words and marks."""
    return max(len(text.encode()) // 4, len(re.findall(r"\w+|[^\w\s]", text)))


@dataclass(frozen=True)
class Rules:
    starting: tuple[str, ...] = ()  # the user's own executor prompts
    max_chars: int | None = None  # of an executor prompt; None scales with `starting`
    required: tuple[str, ...] = ()  # with the spans marked <keep>
    forbidden: tuple[str, ...] = ()
    frozen: tuple[str, ...] = ()  # agents' names or roles, or COORDINATOR
    rows: RowIndex = field(default_factory=lambda: RowIndex(()))
    predicate: Predicate | None = None
    transport: Carryover | None = None

    def violation(self, parent: Candidate, child: Candidate) -> str | None:
        """Why `child` may not follow `parent`. Their graphs may differ."""
        checks = (
            self._frozen,
            self._lengths,
            self._required,
            self._rewritten,
            self._placeholders,
            self._texts,
            self._predicate,
        )
        return next((reason for check in checks for reason in check(parent, child)), None)

    def limit(self, agent: str | None) -> int:
        """The characters that a rewrite may have; None is the coordinator."""
        if agent is None:
            return COORDINATOR_CHARS
        longest = max(map(len, self.starting), default=0)
        return self.max_chars or max(EXECUTOR_CHARS, int(GROWTH * longest))

    def kept(self, prompt: str) -> tuple[str, ...]:
        """What a rewrite of `prompt` has to leave in."""
        return tuple(text for text in self.required if text in prompt)

    def is_frozen(self, team: Candidate, agent: str | None) -> bool:
        if agent is None:
            return COORDINATOR in self.frozen and COORDINATOR not in executors(team)
        return any(is_called(team, agent, label) for label in self.frozen)

    def free_agents(self, team: Genome) -> list[int]:
        return [node for node in team.callers if not self.is_frozen(team, team.names[node])]

    def with_coordinator(self, team: AnyTeam, coordinator: str) -> AnyTeam:
        """The team under a new coordinator, its executors carried over by the user's transport."""
        moved, _ = with_executors(team, self.transported(team, coordinator))
        return cast(AnyTeam, replace(moved, coordinator=coordinator))

    def transported(self, team: Candidate, coordinator: str) -> dict[str, str]:
        prompts = executors(team)
        if self.transport is None or coordinator == team.coordinator:
            return prompts
        return {name: self.transport(team.coordinator, coordinator, name, p) for name, p in prompts.items()}

    def restore(self, team: AnyTeam) -> AnyTeam:
        """The team with any required text that it lacks added to the prompt of its last agent."""
        missing = [text for text in self.required if not _holds(team, text)]
        if not missing:
            return team
        name, prompt = list(executors(team).items())[-1]
        return cast(AnyTeam, with_executors(team, {name: "\n\n".join([prompt, *missing]).strip()})[0])

    def _frozen(self, parent: Candidate, child: Candidate) -> Iterator[str]:
        if self.is_frozen(parent, None) and child.coordinator != parent.coordinator:
            yield "the coordinator is frozen"
        remaining = list(_identities(child).values())
        for name, identity in _identities(parent).items():
            if not self.is_frozen(parent, name):
                continue
            if identity in remaining:
                remaining.remove(identity)
            else:
                yield f"{name} is frozen"

    def _lengths(self, parent: Candidate, child: Candidate) -> Iterator[str]:
        tokens = cautious_token_count(child.coordinator)
        if tokens >= COORDINATOR_TOKENS and tokens > cautious_token_count(parent.coordinator):
            yield f"the coordinator has about {tokens} tokens and must stay under {COORDINATOR_TOKENS}"
        longest = max(map(len, instructions(parent).values()), default=0)
        for name, prompt in instructions(child).items():
            if len(prompt) > max(self.limit(name), longest):
                yield f"{name}'s prompt has {len(prompt)} characters, over the limit of {self.limit(name)}"

    def _required(self, parent: Candidate, child: Candidate) -> Iterator[str]:
        for text in self.required:
            # With the same agents, moving the text to a teammate would take it from the one it was for.
            same_agents = executors(parent).keys() == executors(child).keys()
            if not _holds(child, text) or (
                same_agents and not _holders(parent, text) <= _holders(child, text)
            ):
                yield f"drops required text: {text[:60]!r}"

    def _rewritten(self, parent: Candidate, child: Candidate) -> Iterator[str]:
        for original in self.starting:
            # A short prompt may be rewritten, but it may not vanish with the agent that had it.
            edited = len(original) < LONG_PROMPT and executors(parent).keys() == executors(child).keys()
            if (
                not edited
                and executors(child)
                and _carries(parent, original)
                and not _carries(child, original)
            ):
                yield f"replaces the starting prompt: an edit keeps at least {RETAINED:.0%} of it"

    def _placeholders(self, parent: Candidate, child: Candidate) -> Iterator[str]:
        before, after = _filled(parent), _filled(child)
        if isinstance(parent, Genome) and executors(parent) and executors(child) and after != before:
            yield f"changes the placeholder {{{{{min(before ^ after)}}}}}"

    def _texts(self, parent: Candidate, child: Candidate) -> Iterator[str]:
        known = _texts(parent)
        for prompt in (text for text in _texts(child) if text not in known):
            for text in self.forbidden:
                if text.casefold() in prompt.casefold():
                    yield f"has forbidden text: {text[:60]!r}"
            if copied := self.rows.copied(prompt):
                # What the user wrote, or the parent already had, is no fault of this change.
                for passage in sorted(copied - self.rows.copied("\n".join([*known, *self.starting]))):
                    yield f"copies a training row: {passage!r}"

    def _predicate(self, parent: Candidate, child: Candidate) -> Iterator[str]:
        if self.predicate is None:
            return
        for name, prompt in instructions(child).items():
            verdict = self.predicate(child.coordinator, name, prompt)
            if isinstance(verdict, str) or not verdict:
                yield f"{name} is not admissible" + (f": {verdict}" if verdict else "")


def _texts(team: Candidate) -> list[str]:
    return [team.coordinator, *instructions(team).values()]


def _filled(team: Candidate) -> set[str]:
    agents = team.agents if isinstance(team, Genome) else ()
    return {name for agent in agents for name in agent_placeholders(agent)}


def _holds(team: Candidate, text: str) -> bool:
    return any(text in prompt for prompt in _texts(team))


def _holders(team: Candidate, text: str) -> set[str | None]:
    """Who has `text`: by role in a genome, since agents of one role may swap numbers."""
    prompts = [(a.role, a.prompt) for a in team.agents] if isinstance(team, Genome) else team.prompts
    return {name for name, prompt in [(None, team.coordinator), *prompts] if text in prompt}


def _carries(team: Candidate, original: str) -> bool:
    return any(retained(original, prompt) >= RETAINED for prompt in executors(team).values())


def _identities(team: Candidate) -> dict[str, object]:
    if isinstance(team, Genome):
        return {name: agent.fingerprint for name, agent in zip(team.names, team.agents, strict=True)}
    return {name: (name, prompt) for name, prompt in team.prompts}
