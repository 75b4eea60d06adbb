"""How likely a simulated agent is to give each answer, and what it says."""

import math
import random
import re
from typing import NamedTuple

from experiments.simulator.reading import Reading, ruling
from experiments.simulator.sentences import DOUBT, Rule
from experiments.simulator.tickets import LABEL, LABELS, RARE, Ticket, size, subjects
from experiments.simulator.worlds import SMALL, World

STEPS_MARK = "Step 1:"
PLAN_MARK = "Approach:"
ANSWER_MARK = "Answer: "
ANSWERS = re.compile(rf"(?:{ANSWER_MARK}|\n|>|: ?\")({LABEL.pattern})(?=[\"<]|\s*$)", re.MULTILINE)

_QUIRKS = [random.Random(index).gauss() for index in range(1021)]
_PROSE = (
    "The customer describes what happened to the order and asks what comes next. Some of the details "
    "point one way and some another, so the main request should count for most. "
) * 8
_SKILLS = ("steps", "checks", "plans", "aggregates")
_SKILLS_HELD = 2  # a prompt that asks for more gets a share of each
_EXAMPLE_WORTH = 0.45  # of a rule, for an example on the row's subject
_RELATIVE_WORTH = 0.2  # for one on another product of the same family
_EXAMPLES_WORTH_AT_MOST = 0.8
_RECALLS = 0.95  # chance of repeating the label of an example that is the question itself
_OVERLOOKS = 2.5  # lost on the rare queue
_LEANING_GAIN = 3.0  # on the rows of a queue that the prompt leans to
_LEANING_PULL = 0.15  # chance of giving that queue on other rows, relative to `obeys`
_LEANING_EXAMPLE = 0.2  # how far one example of the rare queue leans to it


class Manner(NamedTuple):
    """How an agent works. Each skill is from 0 to 1."""

    steps: float
    checks: float
    plans: float
    aggregates: float
    terse: bool
    bare: bool


class Situation(NamedTuple):
    model: str
    reading: Reading
    rules: frozenset[Rule]  # those before the question and those after it
    manner: Manner
    notes: str  # what follows the question: teammates' replies
    has_record: bool


def manner_of(skills: frozenset[str], constrained: bool) -> Manner:
    """A bare answer leaves no room to reason or plan, and little to check."""
    bare = constrained or ("bare" in skills and not skills & {"steps", "plans", "checks"})
    asked = [skill for skill in _SKILLS if skill in skills]
    steps, checks, plans, aggregates = (
        min(1, _SKILLS_HELD / len(asked)) if s in asked else 0 for s in _SKILLS
    )
    if bare:
        return Manner(0, checks / 2, 0, aggregates, False, True)
    return Manner(steps, checks, plans, aggregates, "terse" in skills, False)


def chances(world: World, row: Ticket, situation: Situation) -> dict[str, float]:
    """The chance of each queue."""
    reading = situation.reading
    known, pulls = _guidance(world, row, situation)
    odds = row.ease + _shift(world, situation)
    odds += world.quirk * _QUIRKS[_quirk_index(situation, row)]
    if row.house or row.on_record:
        odds += known * (world.ignorance + world.insight) - world.ignorance
    if world.rare_share and row.gold == RARE:
        odds -= _OVERLOOKS
    for label, strength in _leanings(world, situation).items():
        if label == row.gold:
            odds += _LEANING_GAIN * strength * world.obeys
        else:
            pulls.append((label, _LEANING_PULL * strength * world.obeys))
    right = _with_teammates(world, row, situation, odds)
    if row.luck < abs(reading.tip):
        right = float(reading.tip > 0)
    result = dict.fromkeys(LABELS, (1 - right) * (1 - world.trap) / (len(LABELS) - 1))
    result[row.trap] += (1 - right) * world.trap
    result[row.gold] = right
    for pulled, pull in pulls:
        result = {label: chance * (1 - pull) + pull * (label == pulled) for label, chance in result.items()}
    return result


def confidence(chance: float, draw: int) -> float:
    """What the log-probabilities say of an answer that had this chance: too sure, and noisy."""
    chance = min(max(chance, 1e-6), 1 - 1e-6)
    return _logistic(1.0 + 1.2 * math.log(chance / (1 - chance)) + _QUIRKS[draw % len(_QUIRKS)])


def reasoning(manner: Manner, row: Ticket) -> str:
    """About 30 tokens; steps add 130, a plan 60 and a check 40; a terse prompt gets 40% of that."""
    if manner.bare:
        return ""
    chars = 120 + 520 * bool(manner.steps) + 240 * bool(manner.plans) + 160 * bool(manner.checks)
    marks = f"{PLAN_MARK} " * bool(manner.plans) + f"{STEPS_MARK} " * bool(manner.steps)
    return f"{marks}{_PROSE[: int(chars * size(row.number) * (0.4 if manner.terse else 1))]}\n"


def _shift(world: World, situation: Situation) -> float:
    manner, reading = situation.manner, situation.reading
    return (
        world.steps * manner.steps * (0.6 if manner.terse else 1.0)
        - world.bare * manner.bare
        - world.unlisted * (not reading.lists_labels)
        - world.distraction * max(0, reading.tokens - 400) / 1000
        - world.small_handicap * (situation.model == SMALL)
    )


def _quirk_index(situation: Situation, row: Ticket) -> int:
    """Scatters rows over the quirks, differently for each prompt and model."""
    spread = 1e6 + int.from_bytes(situation.reading.digest[:4]) + 7919 * (situation.model == SMALL)
    return int(row.luck * spread % len(_QUIRKS))


def _guidance(world: World, row: Ticket, situation: Situation) -> tuple[float, list[tuple[str, float]]]:
    """How well the agent knows what it cannot guess, from 0 to 1, and the queues that it is drawn to."""
    if row.on_record and situation.has_record:
        return 1.0, []
    ruled = sorted({label for _, label in ruling(situation.rules, row.topic)})
    pulls = [(label, world.obeys / len(ruled)) for label in ruled if not (row.house and label == row.gold)]
    untaught, (topic, product, family, _) = 1.0, subjects(row.topic)
    for example in situation.reading.examples:
        theirs = subjects(example.topic)
        alike = theirs[1] == product if world.rules == "family" else theirs[0] == topic
        related = alike or (world.rules == "family" and theirs[2] == family)
        if example.number == row.number:
            pulls.append((example.label, _RECALLS))
        elif related and row.house and example.label == row.gold:
            untaught *= 1 - (_EXAMPLE_WORTH if alike else _RELATIVE_WORTH)
        elif alike:
            pulls.append((example.label, world.imitates))
    known = 1.0 if row.gold in ruled else _EXAMPLES_WORTH_AT_MOST * (1 - untaught)
    return known * bool(row.house), pulls


def _leanings(world: World, situation: Situation) -> dict[str, float]:
    leanings = {}
    if world.rare_share and (shown := sum(e.label == RARE for e in situation.reading.examples)):
        leanings[RARE] = min(1.0, shown * _LEANING_EXAMPLE)
    stated = sorted(
        rule.target for rule in situation.rules if rule.subject == DOUBT and rule.target in LABELS
    )
    return leanings | {label: 1 / len(stated) for label in stated}


def _with_teammates(world: World, row: Ticket, situation: Situation, odds: float) -> float:
    manner, notes = situation.manner, situation.notes
    heard = ANSWERS.findall(notes)
    if not heard:
        return _logistic(odds - world.idle_role * max(manner.checks, manner.aggregates))
    own = _logistic(odds + (PLAN_MARK in notes) * (world.planning + world.planned_steps * manner.steps))
    sharpness, right = 1 + (world.majority - 1) * manner.aggregates, heard.count(row.gold)
    lead = right**sharpness / (right**sharpness + (len(heard) - right) ** sharpness)
    care = world.checking * manner.checks * (STEPS_MARK in notes or not world.needs_steps)
    keep = world.keep + care * (1 - world.keep)
    catch = world.catch + care * (1 - world.catch)
    return float(lead * (keep + (1 - keep) * own) + (1 - lead) * catch * own)


def _logistic(odds: float) -> float:
    return 1 / (1 + math.exp(-odds))
