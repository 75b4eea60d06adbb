"""The simulated model as a prompt writer, analyst and judge: what it is asked for, and how it replies."""

import random
import re
from collections.abc import Sequence
from functools import lru_cache

from experiments.simulator.behaviour import ANSWERS
from experiments.simulator.learning import Case, Lesson, cases, lessons, short_wording, wording
from experiments.simulator.reading import Turn, rules_in
from experiments.simulator.sentences import Sentence, sentences
from experiments.simulator.tickets import TICKET, ticket
from experiments.simulator.worlds import SMALL, World

LEARNS = 0.6  # chance of drawing the lesson from a failure; the small model has half of it
FORGETS = 0.03  # for each sentence of a prompt that is written out again
ADVISES = 0.3  # chance of adding a way of working, picked blindly
PADS = 0.6
JUNK = 0.06
JUDGES = 0.8  # chance of preferring the right one of a right and a wrong reply

_ADVICE = (
    "Reason it through before you decide.",
    "Take a second look at any earlier answer, and change it if it is wrong.",
    "Start with a plan of what has to be settled.",
    "Side with the majority of the views that you are given.",
    "Be succinct.",
    "Give just the answer.",
)
_PADDING = (
    "Read the whole ticket, since the real request often comes last.",
    "Customers mention many things in passing, and most of them have no bearing on the queue.",
    "Stay with what the ticket says and do not invent facts about the order.",
    "When two queues seem to fit, take the one that can act on the request soonest.",
    "Keep a neutral and professional tone throughout.",
    "Dates and the names of relatives rarely matter.",
    "A ticket sent to the wrong queue costs the customer days, so take care.",
    "Treat angry and polite tickets alike.",
)
_CURRENT = re.compile(r"<current_prompt>((?:(?!<current_prompt>).)*?)</current_prompt>", re.DOTALL)
_FENCED = re.compile(r"```\n(.*?)\n?```", re.DOTALL)
_HEADED = re.compile(r"^Prompt(?: \d)?: (.*?)(?=\nPrompt \d:|\n\n)", re.DOTALL | re.MULTILINE)
_SHORTEN = re.compile(r"\b(shorten|shorter|condense|compress|tighten|fewer words)", re.IGNORECASE)
_NOUN = "rule|lesson|guideline|heuristic|advice"
_ASKS_RULE = re.compile(
    r"\b(?:(?:write|propose|state|give|suggest|draft|formulate|add|offer|infer|derive|produce|find|need|want"
    r"|(?:reply|respond|answer) with)(?: \w+)? "
    r"(?:one|an?|two|three|\d|up to|at most|new|short|the(?= rule| lesson))"
    rf"|reword|rewrite|revise|narrow|shorten|what(?= (?:one |single |short )?(?:{_NOUN})))"
    rf"(?:[ ,-]+\w+){{0,4}}?[ <]*\b(?:{_NOUN})(s?)\b",
    re.IGNORECASE,
)
_ONE_EDIT = re.compile(r"\b(?:one|a single) (?:\w+ ){0,2}(?:sentence|edit|line)\b", re.IGNORECASE)
_RULE_TAG = re.compile(rf"<({_NOUN})>|<(\w+)>(?:[^<\n]{{0,20}}</\w+>)? tags")
_JUDGING = re.compile(r"<verdict>|\bA(?:,| or) B\b")
_MARKS = ("prompt>", "<add>", "<old>", "```", "<verdict>", "<rule>", "<lesson>")


def is_asked(turns: Sequence[Turn]) -> bool:
    """Whether a request is for the optimizer, not for an agent."""
    texts = [text for role, text in turns if role in ("system", "developer", "user")]
    # An agent's own prompt may hold tags and fences. Its question comes first in its last message.
    marked = texts[-1:] if texts and TICKET.match(texts[-1]) else texts
    return any(map(_is_marked, marked)) or any(map(_asks_for_rule, texts))


def _is_marked(text: str) -> bool:
    return any(mark in text for mark in _MARKS) or (" B" in text and bool(_JUDGING.search(text)))


@lru_cache(maxsize=8192)
def _asks_for_rule(text: str) -> bool:
    words = text.lower()
    return any(noun in words for noun in _NOUN.split("|")) and bool(_ASKS_RULE.search(text))


def respond(world: World, model: str, texts: Sequence[str], rng: random.Random) -> str:
    request = "\n".join(texts).replace("\\n", "\n")
    current, rest, fenced = _split(request)
    asking = texts[-1] if len(texts) > 2 else rest
    prompt, text = sentences(current), sentences(rest)
    shown, rule = cases(world, text), _ASKS_RULE.search(asking)
    tag = next((found[1] or found[2] for found in reversed(list(_RULE_TAG.finditer(asking)))), None)
    edits, whole = "<add>" in asking or "<old>" in asking, fenced or "<prompt>" in asking
    if not (edits or whole or rule or (tag and tag != "verdict")):
        return _judge(world, rest, rng) if _JUDGING.search(rest) and not current else _analyse(shown)
    if rng.random() < JUNK:
        return rng.choice(("I would be glad to help. What should the new version say?", "..."))
    learns = LEARNS / (2 if model == SMALL else 1)
    shortens = bool(_SHORTEN.search(rest)) and not TICKET.search(rest)
    single = bool(not rule[1] if rule else _ONE_EDIT.search(asking))
    if not whole and (not edits or (single and not shortens)):
        learnt = lessons(world, shown, rules_in([*prompt, *text]), learns, rng)
        # With no rows on show, the request can only be about the rules that it holds.
        reworded = [] if shown else sorted(rules_in(text) or rules_in(prompt))
        written = [" ".join(map(wording, lesson.rules)) for lesson in learnt if lesson.rules]
        written = written or [" ".join(map(short_wording, reworded)) or rng.choice((*_ADVICE, *_PADDING))]
        tag = "add" if edits else tag
        return "\n".join(
            f"<{tag}>{one}</{tag}>" if tag else one for one in written[: None if rule and not single else 1]
        )
    if shortens:
        changes, added = _shorten(prompt, rng), []
    else:
        # Rules in other prompts on show, as when two are merged, can be copied.
        learnt = [Lesson((r,)) for r in sorted(rules_in(text) - rules_in(prompt)) if rng.random() < learns]
        changes, added = _revise(prompt, learnt + lessons(world, shown, rules_in(prompt), learns, rng), rng)
    if edits:
        replaced = (f"<old>{old}</old><new>{new}</new>" for old, new in changes.items())
        return "\n".join([*replaced, *(f"<add>{new}</add>" for new in added)]) or "It needs no change."
    kept = [changes.get(sentence.text, sentence.text) for sentence in prompt if rng.random() >= FORGETS]
    new = "\n".join(dict.fromkeys(filter(None, [*kept, *added]))) or current
    return f"```\n{new}\n```" if fenced else f"<prompt>\n{new}\n</prompt>"


def _split(request: str) -> tuple[str, str, bool]:
    """The prompt to work on, the rest of the request, and whether the prompt came in a fence."""
    tagged = _CURRENT.search(request)
    fenced = None if tagged or "<prompt>" in request else _FENCED.search(request)
    if found := tagged or fenced:
        return found[1].strip(), request[: found.start(1)] + request[found.end(1) :], bool(fenced)
    return "\n".join(_HEADED.findall(request)), _HEADED.sub("", request), False


def _revise(
    prompt: list[Sentence], learnt: list[Lesson], rng: random.Random
) -> tuple[dict[str, str], list[str]]:
    """What replaces some sentences, and those to add."""
    retracted = {rule for lesson in learnt for rule in lesson.retracts}
    added = [wording(rule) for lesson in learnt for rule in lesson.rules]
    if rng.random() < ADVISES:
        added.append(rng.choice(_ADVICE))
    if rng.random() < PADS or not prompt:
        added.append(rng.choice(_PADDING))
    present = {sentence.text for sentence in prompt}
    changes = {sentence.text: "" for sentence in prompt if retracted.intersection(sentence.rules)}
    return changes, [sentence for sentence in dict.fromkeys(added) if sentence not in present]


def _shorten(prompt: list[Sentence], rng: random.Random) -> dict[str, str]:
    changes = {}
    for sentence in prompt:
        if sentence.rules:
            changes[sentence.text] = " ".join(map(short_wording, sentence.rules))
        elif rng.random() >= (0.8 if sentence.skills else 0.25):
            changes[sentence.text] = ""
    return changes


def _analyse(shown: list[Case]) -> str:
    """Restates the failures, so that a later request that shows only the analysis has the same evidence."""
    notes = [
        f"Ticket {row.number} about the {row.topic}. The reply wrongly leaned to {row.trap} on the strength "
        f"of a passing remark, but the right queue is {row.recorded}. The prompt does not cover this."
        for row, failed in shown
        if failed
    ]
    return "\n".join(notes) or "The replies follow the prompt, and I see no pattern in them."


def _judge(world: World, rest: str, rng: random.Random) -> str:
    """Compares the last two answers on show."""
    found, answers = TICKET.search(rest), ANSWERS.findall(rest)[-2:]
    gold = ticket(world, int(found[1]), found[2]).gold if found else ""
    first = 0.5
    if len(answers) == 2 and answers.count(gold) == 1:
        first = JUDGES if answers[0] == gold else 1 - JUDGES
    return f"<verdict>{'A' if rng.random() < first else 'B'}</verdict>"
