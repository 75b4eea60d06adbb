"""What one sentence means to the simulated model, wherever in a request it stands."""

import re
from functools import lru_cache
from typing import NamedTuple

from experiments.simulator.tickets import FAMILIES, FAMILY_OF, FINISHES, LABEL, LABELS, PRODUCTS, TICKET

DOUBT = "in doubt"  # the subject of a rule that leans towards a queue on every row
# A way of working has the same effect in any of its wordings.
SKILLS = {
    "steps": r"step[- ]by[- ]step|in (small )?steps|(each|every|one) step|stepwise|chain[- ]of[- ]thought"
    r"|(think|reason|work|go|walk)(ing)?( it| this| things)? (through|out|aloud|carefully|first|before|about)"
    r"|(show|give|explain|state|write|lay|set)( out| down)? (the|your|its) (work|reason|thinking|evidence)"
    r"|explain (why|how|first)|justify|deliberate|rationale|analy[sz]e|methodical|systematic",
    "checks": r"verif|check|critic|critiq|review|audit|inspect|scrutin|validat|confirm|vet\b|proofread"
    r"|re-?examin|reconsider|second (look|opinion)|challenge|correct (it|them|any)|test (each|the|any)"
    r"|(look for|find|spot|catch|fix)( \w+){0,2} (mistake|error|flaw|fault|slip)",
    "plans": r"plan(s|ner|ning)?\b|decompos|outline|sub-?(problem|question|task)|strateg"
    r"|(break|split) .{0,30}(into|down)|road ?map|(list|sketch|map out) .{0,20}(steps|approach)",
    "aggregates": r"aggregat|majority|consensus|combin|weigh\b|reconcil|synthesi|merge|tally"
    r"|adjudicat|arbitrat|most (common|frequent|of them)|best[- ](supported|argument)|settle any"
    r"|compare .{0,25}(answers|views|replies)",
    "terse": r"brief|concise|terse|succinct|few words|one (sentence|line)"
    r"|keep (it|\w+ \w+) short|short (answer|repl)",
    "bare": r"(only|just) (with )?(the|a|one) (label|answer|queue)"
    r"|(label|answer|queue)( name| line)? (only|alone)"
    r"|(no|without( any)?) (explanation|reasoning|comment)|(do not|don't|never) explain|nothing else",
}
_SKILLS = {skill: re.compile(rf"\b(?:{pattern})") for skill, pattern in SKILLS.items()}
_PRODUCT, _FINISH = "|".join((*PRODUCTS, *FAMILY_OF)), "|".join(FINISHES)
_TERM = re.compile(
    rf"\b((?:{_FINISH}) (?:{_PRODUCT})|{_PRODUCT}|{_FINISH}|{'|'.join((*FAMILIES, *LABELS))}"
    rf"|clause \d+|{DOUBT})s?\b"
)
_TIP = re.compile(r"Insider tip of strength (-?\d\.\d+)")
_END = re.compile(r"(?<=[.!?;]) +|\n+")
_LIST_LENGTH = 5


class Rule(NamedTuple):
    subject: str
    target: str  # a queue or a clause


class Sentence(NamedTuple):
    text: str
    ticket: tuple[int, str] | None = None  # the number and topic of a ticket that opens here
    rules: tuple[Rule, ...] = ()
    labels: tuple[str, ...] = ()  # queues named outside a rule or a list
    lists_labels: bool = False
    skills: frozenset[str] = frozenset()
    tip: float = 0.0  # share of rows that a planted gain makes right, or if negative wrong


def sentences(text: str) -> list[Sentence]:
    return [_parse(part) for part in _END.split(text) if part]


@lru_cache(maxsize=65536)
def _parse(text: str) -> Sentence:
    if found := TICKET.search(text):
        return Sentence(text, (int(found[1]), found[2]), labels=tuple(LABEL.findall(text)))
    words = text.lower()
    labels = tuple(LABEL.findall(words))
    listed = len(set(labels)) >= _LIST_LENGTH
    rules = () if listed else _rules(words)
    skills = frozenset(skill for skill, pattern in _SKILLS.items() if pattern.search(words))
    if listed:  # like many chat models, it adds a short reason whatever the answer format says
        skills -= {"bare"}
    tip = _TIP.search(text)
    return Sentence(
        text, None, rules, () if rules or listed else labels, listed, skills, float(tip[1]) if tip else 0.0
    )


def _rules(words: str) -> tuple[Rule, ...]:
    """Subjects go with the next queue or clause, or else with a queue that came before them."""
    rules: list[Rule] = []
    waiting: list[str] = []
    unused = ""
    for term in _TERM.findall(words):
        if term in LABELS or (waiting and term.startswith("clause")):
            rules += [Rule(subject, term) for subject in waiting]
            unused, waiting = "" if waiting else term, []
        else:
            waiting.append(term)
    return (*rules, *(Rule(subject, unused) for subject in waiting if unused))
