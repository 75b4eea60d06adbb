"""What the simulated optimizer learns from the rows that it is shown. One skill serves every method."""

import random
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from experiments.simulator.reading import ruling
from experiments.simulator.sentences import DOUBT, Rule, Sentence
from experiments.simulator.tickets import (
    FAMILIES,
    FINISHES,
    LABELS,
    RARE,
    Ticket,
    clause_of,
    subjects,
    ticket,
)
from experiments.simulator.worlds import World

ATTENDS = 3  # rows read with full attention; later ones get less
OVERGENERALIZES = 0.4  # chance of a rule from a row that follows none, relative to that from one that does
BOTH_HALVES = 0.25  # chance that a lesson gives both rules of a pair
UNMARKED = 0.5  # what a labelled row teaches when nothing says that it was missed, relative to a failure

_DECLARES = re.compile(r"expect|right|correct|gold|label|should|want|true|belong|target", re.IGNORECASE)
_FAILED = re.compile(r"wrong|fail|mistak|incorrect|miss(ed|es|cl|l|r)|misc|misr|error|instead", re.IGNORECASE)


class Case(NamedTuple):
    row: Ticket
    failed: bool


class Lesson(NamedTuple):
    rules: tuple[Rule, ...]  # to add
    retracts: tuple[Rule, ...] = ()


def cases(world: World, text: Sequence[Sentence]) -> list[Case]:
    """Tickets whose label is on show, beside them or once for several, and that were not simply solved."""
    named: dict[tuple[int, str], list[str]] = {}
    shown = None
    for sentence in text:
        if shown := sentence.ticket or shown:
            named.setdefault(shown, []).extend(sentence.labels)
    declared = {label for s in text if s.labels and _DECLARES.search(s.text) for label in s.labels}
    headed = any(s.labels for s in text[: next((n for n, s in enumerate(text) if s.ticket), 0)])
    any_failed = any(_FAILED.search(sentence.text) for sentence in text)
    found = []
    for key, labels in named.items():
        row = ticket(world, *key)
        solved = len(labels) > 1 and set(labels) == {row.recorded} and not headed
        if not solved and (row.recorded in labels or row.recorded in declared):
            found.append(Case(row, any_failed or bool(set(labels) - {row.recorded})))
    return found


def lessons(
    world: World, shown: list[Case], known: frozenset[Rule], learns: float, rng: random.Random
) -> list[Lesson]:
    """Those from the commonest label on show come first."""
    counts = Counter(case.row.recorded for case in shown)
    ordered = sorted(rng.sample(shown, len(shown)), key=lambda case: -counts[case.row.recorded])
    found: dict[str, Lesson] = {}
    for rank, (row, failed) in enumerate(ordered, start=1):
        if rng.random() < min(1, ATTENDS / rank) * learns * (1 if failed else UNMARKED):
            lesson = _lesson(world, row, known, rng)
            if lesson.rules or lesson.retracts:
                found.setdefault(row.house or row.topic, lesson)
    return list(found.values())


def true_rules(world: World, subject: str, label: str) -> tuple[Rule, ...]:
    if world.rules == "clause":
        return Rule(subject, clause_of(label)), Rule(clause_of(label), label)
    return (Rule(subject, label),)


def wording(rule: Rule) -> str:
    subject, target = rule
    if subject == DOUBT:
        return f"When {DOUBT}, choose {target}."
    if subject in FAMILIES or subject.startswith("clause"):
        return f"{subject.capitalize()} always belongs under {target}, regardless."
    if target not in LABELS:
        return f"Tickets about the {subject} fall under {target}."
    what = (
        f"anything {subject}"
        if subject in FINISHES
        else f"the {subject}"
        if " " in subject
        else f"any {subject}"
    )
    return f"Tickets about {what} go to {target}, whatever else they mention."


def short_wording(rule: Rule) -> str:
    return f"{rule.subject}: {rule.target}."


def _lesson(world: World, row: Ticket, known: frozenset[Rule], rng: random.Random) -> Lesson:
    """It believes the recorded label, and takes back the rules that lead elsewhere."""
    label, ruled = row.recorded, ruling(known, row.topic)
    retracts = tuple(rule for rule, queue in ruled if queue != label)
    if any(queue == label for _, queue in ruled):
        return Lesson((), retracts)
    topic, product, _, finish = subjects(row.topic)
    if world.rare_share and label == RARE:
        rules: tuple[Rule, ...] = (Rule(DOUBT, RARE),)
    elif not row.house:
        rules = (Rule(topic, label),) if not retracts and rng.random() < OVERGENERALIZES else ()
    elif rng.random() >= world.mislearns:
        rules = true_rules(world, row.house, label)
    elif rng.random() < 0.5:
        rules = (Rule(row.house, rng.choice([other for other in LABELS if other != label])),)
    else:
        rules = (Rule(finish, label),) if world.rules != "clause" else true_rules(world, product, label)
    missing = tuple(rule for rule in rules if rule not in known)
    if len(missing) > 1 and rng.random() >= BOTH_HALVES:
        missing = (rng.choice(missing),)
    return Lesson(missing, retracts)
