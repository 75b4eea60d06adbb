"""What a simulated agent takes from all that comes before its question."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from experiments.simulator.sentences import Rule, Sentence, sentences
from experiments.simulator.tickets import LABELS, subjects

CHARS_PER_TOKEN = 4
Turn = tuple[str, str]  # a role and its text


class Example(NamedTuple):
    number: int
    topic: str
    label: str


@dataclass(frozen=True, slots=True)
class Reading:
    digest: bytes
    tokens: int
    rules: frozenset[Rule]
    examples: tuple[Example, ...]
    skills: frozenset[str]
    lists_labels: bool
    tip: float


def count_tokens(text: str) -> int:
    return len(text) // CHARS_PER_TOKEN + 4  # a message's framing costs a few


@lru_cache(maxsize=2048)
def read(turns: tuple[Turn, ...]) -> Reading:
    """An example is a ticket, as a chat turn or inside one, and the last queue named before the next."""
    noted = [sentence for turn in turns for sentence in _noted(turn)]
    examples: dict[tuple[int, str], str] = {}
    shown = None
    for sentence in noted:
        shown = sentence.ticket or shown
        if shown and sentence.labels:
            examples[shown] = sentence.labels[-1]
    whole = "\n".join(text for _, text in turns)
    return Reading(
        digest=hashlib.blake2b(whole.encode(errors="replace"), digest_size=16).digest(),
        tokens=sum(count_tokens(text) for _, text in turns if text),
        rules=rules_in(noted),
        examples=tuple(Example(*key, label) for key, label in examples.items()),
        skills=frozenset().union(*(sentence.skills for sentence in noted)),
        lists_labels=any(sentence.lists_labels for sentence in noted),
        tip=next((sentence.tip for sentence in noted if sentence.tip), 0.0),
    )


def rules_in(text: Iterable[Sentence]) -> frozenset[Rule]:
    return frozenset(rule for sentence in text for rule in sentence.rules)


@lru_cache(maxsize=65536)
def ruling(rules: frozenset[Rule], topic: str) -> tuple[tuple[Rule, str], ...]:
    """The narrowest rules that lead from this topic to a queue, each with that queue."""
    for subject in subjects(topic):
        found = [
            (rule, last.target)
            for rule in rules
            if rule.subject == subject
            for last in (rule, *(link for link in rules if link.subject == rule.target))
            if last.target in LABELS
        ]
        if found:
            return tuple(sorted(found))
    return ()


@lru_cache(maxsize=8192)
def _noted(turn: Turn) -> tuple[Sentence, ...]:
    """The sentences that mean something. The model's own past words are not instructions."""
    role, text = turn
    found = (s._replace(skills=frozenset()) if role == "assistant" else s for s in sentences(text))
    return tuple(sentence for sentence in found if any(sentence[1:]))
