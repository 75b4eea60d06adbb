"""Tell whether a reply has come to an answer at all, and kept to it."""

import re

from evo_mas.tasks.metrics.languages import any_of

_REFUSAL = re.compile(any_of("refusal"), re.IGNORECASE)
_RETRACTION = re.compile(any_of("retracts"), re.IGNORECASE)
_QUOTED = re.compile(r'"[^"\n]{0,300}"')
_DANGLING = re.compile(rf"(?: {any_of('dangling')}|[,=:(\\]| [-+*/])\Z")
_SENTENCE_BREAK = re.compile(r"\n|[.!?] \w")
_NEAR = 400  # characters at either end, where a refusal would be
_LAST_WORDS = 6
_REPEATS = 3
_LONG_PHRASE = 40  # characters


def after_retraction(reply: str) -> str:
    """What follows the last "No, wait": a reply can withdraw even a stated answer."""
    return _RETRACTION.split(reply)[-1]


def conclusive_part(reply: str) -> str:
    """Where a mere mention may count as the answer: nowhere if the reply refuses, loops or breaks off."""
    reply = reply.rstrip()
    ends = _QUOTED.sub("", f"{reply[:_NEAR]}\n{reply[-_NEAR:]}")
    if _REFUSAL.search(ends) or _DANGLING.search(reply[-20:]) or _loops(reply):
        return ""
    if reply[-1:].isalnum() and _SENTENCE_BREAK.search(reply):  # perhaps broken off, perhaps only terse
        return " ".join(reply[-_NEAR:].rpartition("\n")[2].split()[-_LAST_WORDS:])
    return reply


def _loops(reply: str) -> bool:
    """Whether its last words have come before, again and again."""
    tail = reply[-10 * _NEAR :]
    period = tail[tail.rfind(tail[-12:], 0, -1) + 12 :]
    repeats = any(map(str.isalpha, period)) and len(period) > 2 and tail.endswith(period * _REPEATS)
    return repeats or tail.count(tail[-_LONG_PHRASE:]) >= _REPEATS
