"""The `math` metric: equal as mathematics, however it is written."""

import re
from functools import lru_cache

from evo_mas.models.call import Caller
from evo_mas.models.reasoning import without_reasoning
from evo_mas.phrases import clipped
from evo_mas.tasks.metrics.equivalence import equivalent
from evo_mas.tasks.metrics.metric import UNREADABLE, Metric, accepted
from evo_mas.tasks.metrics.numerals import same_number
from evo_mas.tasks.metrics.read_math import read_math
from evo_mas.tasks.metrics.statements import statements, without_latex_text
from evo_mas.tasks.metrics.units import other_unit
from evo_mas.tasks.metrics.workers import in_worker
from evo_mas.tasks.rows import Row
from genomes.trace import Score

_DECIMAL = re.compile(r"-?[0-9]{1,200}(?:\.[0-9]{1,200})?")
_BASE = re.compile(r"\d[A-F]{0,40}[)}]?_[{(]{0,2}(\d+)")
_WORDS = re.compile(r"[A-Za-z ]{4,}")
_BARE_FUNCTION = re.compile(r"(?<![\\A-Za-z])(pi|sin|cos|tan|log|ln)(?![A-Za-z])")


class Math(Metric):
    extractor = "math"
    answer_format = "End your reply with the final answer in \\boxed{}."
    slow = True

    def __init__(self, seconds: float = 10) -> None:
        self._seconds = seconds

    async def score(self, reply: str, row: Row, call: Caller) -> Score:
        reply = without_reasoning(reply)
        answer = read_math(reply)
        if answer is None:
            return UNREADABLE
        golds = [gold for gold in accepted(row.gold) if not other_unit(reply, gold)]
        verdicts = [await self._equal(answer, _gold(gold) or gold) for gold in golds]
        if any(verdicts):
            return Score(1.0, answer)
        return Score(0.0, answer, "The answer took too long to simplify." if None in verdicts else "")

    async def _equal(self, answer: str, gold: str) -> bool | None:
        if answer == gold:
            return True
        if _DECIMAL.fullmatch(answer) and _DECIMAL.fullmatch(gold):
            return same_number(answer, gold)
        bases = [_BASE.findall(without_latex_text(text)) for text in (answer, gold)]
        if all(bases) and bases[0] != bases[1]:  # math-verify drops them
            return False
        if "\\text" in gold and _WORDS.fullmatch(words := without_latex_text(gold)):
            # As a product of symbols, a word would equal its anagrams.
            return without_latex_text(answer).casefold().strip() == words.casefold().strip()
        return await in_worker(equivalent, _as_latex(answer), _as_latex(gold), self._seconds)

    def gold_text(self, row: Row) -> str:
        return " | ".join(_gold(gold) or gold for gold in accepted(row.gold))

    def demonstration(self, row: Row) -> str | None:
        gold = accepted(row.gold)[0]
        return gold if "\\boxed" in gold else f"\\boxed{{{_gold(gold)}}}"

    def _unreadable_gold(self, gold: str, row: Row) -> str | None:
        return None if _gold(gold) else f"the answer {clipped(gold)!r} is not one expression"


@lru_cache(maxsize=8192)
def _gold(gold: str) -> str | None:
    """A gold answer is a bare expression, or a worked solution that marks one."""
    if any(statements(gold)):
        return read_math(gold)
    return read_math(f"\\boxed{{{gold}}}") if gold.count("{") == gold.count("}") or "\\{" in gold else None


def _as_latex(expression: str) -> str:
    plain = expression.replace("%", "\\%").replace("\\\\%", "\\%").replace("\u03c0", "\\pi ")
    return _BARE_FUNCTION.sub(r"\\\1", plain)
