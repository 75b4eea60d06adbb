"""The metrics that read a short answer and compare it with the gold on the spot."""

import re
import string
import unicodedata
from abc import abstractmethod
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from evo_mas.models.call import Caller
from evo_mas.models.reasoning import without_reasoning
from evo_mas.phrases import clipped
from evo_mas.tasks.metrics.classes import label_joint
from evo_mas.tasks.metrics.dates import date_spelling
from evo_mas.tasks.metrics.languages import EDGE, UNSPACED
from evo_mas.tasks.metrics.metric import UNREADABLE, Metric, accepted
from evo_mas.tasks.metrics.numerals import same_number, whole_number
from evo_mas.tasks.metrics.read_choice import letter_of_text, options_of, read_choice
from evo_mas.tasks.metrics.read_label import label_key, label_reader
from evo_mas.tasks.metrics.read_number import other_reading, read_number
from evo_mas.tasks.metrics.read_text import comparable, read_exact, read_phrase
from evo_mas.tasks.metrics.statements import statements
from evo_mas.tasks.metrics.units import other_unit
from evo_mas.tasks.rows import Row
from genomes.trace import Score

_GOLD_LETTER = re.compile(r"\(?([A-Za-z])[).]?|\(?([A-Z])[).:] ?\S.*", re.DOTALL)
_LEAD_IN = re.compile(r"\A(?:[\w*'] ?){1,60}?(?: is|'s| as|:)\W+")  # "The sentiment is "
_CALCULATOR_NOTE = re.compile(r"<<[^<>]{0,200}>>")
_TOKEN = re.compile(f"[{UNSPACED}]|[^\\s{UNSPACED}]+")  # each kana or Han character counts as a word


class Matching(Metric):
    @abstractmethod
    def read(self, reply: str, row: Row) -> str | None: ...

    @abstractmethod
    def compare(self, answer: str, gold: str, row: Row) -> float: ...

    async def score(self, reply: str, row: Row, call: Caller) -> Score:
        answer = self.read(without_reasoning(reply), row)
        if answer is None:
            return UNREADABLE
        if isinstance(row.gold, str):
            return Score(float(self.compare(answer, row.gold, row)), answer)
        values = (self.compare(answer, gold, row) for gold in accepted(row.gold))
        return Score(float(max(values, default=0)), answer)

    def demonstration(self, row: Row) -> str | None:
        return f"Answer: {accepted(row.gold)[0]}"


class Label(Matching):
    extractor = "label"

    def __init__(self, labels: Sequence[str]) -> None:
        self._labels = tuple(labels)
        self._reader = label_reader(self._labels)
        joint = label_joint(labels)
        self.answer_format = (
            f"Reply with one label only: {joint.join(labels)}." if labels else "Reply with the label only."
        )

    def read(self, reply: str, row: Row) -> str | None:
        if self._labels:
            return self._reader(reply)
        # With the other labels unknown, a mere mention proves nothing: it may be part of another.
        said = read_phrase(reply) or ""
        gold = label_reader(accepted(row.gold))
        return gold.whole(said) or gold.whole(_LEAD_IN.sub("", said, count=1)) or said or None

    def compare(self, answer: str, gold: str, row: Row) -> float:
        if self._labels:
            return answer == gold or (gold not in self._labels and answer == self._reader.whole(gold))
        return label_key(answer) == label_key(gold)

    def demonstration(self, row: Row) -> str | None:
        return accepted(row.gold)[0]

    def _unreadable_gold(self, gold: str, row: Row) -> str | None:
        known = not self._labels or self._reader.whole(gold)
        return None if known else f"the answer {clipped(gold)!r} is not one of the labels"


class Choice(Matching):
    extractor = "choice"
    answer_format = 'End your reply with "Answer: <option letter>".'

    def read(self, reply: str, row: Row) -> str | None:
        return read_choice(reply, options_of(row.question))

    def compare(self, answer: str, gold: str, row: Row) -> float:
        return answer == (gold if len(gold) == 1 and gold.isupper() else _gold_letter(gold, row))

    def demonstration(self, row: Row) -> str | None:
        return f"Answer: {_gold_letter(accepted(row.gold)[0], row)}"

    def _unreadable_gold(self, gold: str, row: Row) -> str | None:
        letter, options = _gold_letter(gold, row), options_of(row.question)
        if letter and (not options or letter in options):
            return None
        return f"the answer {clipped(gold)!r} is neither the letter nor the text of one option"


def _gold_letter(gold: str, row: Row) -> str | None:
    found = _GOLD_LETTER.fullmatch(gold.strip())
    if found and found[1]:
        return found[1].upper()
    return letter_of_text(gold, options_of(row.question)) or (found[2] if found else None)


class Number(Matching):
    extractor = "number"
    answer_format = 'End your reply with "Answer: <number>".'

    def read(self, reply: str, row: Row) -> str | None:
        other = other_reading(reply, row.question)
        if other and any(self.compare(other, gold, row) for gold in accepted(row.gold)):
            return other
        return read_number(reply, row.question)

    async def score(self, reply: str, row: Row, call: Caller) -> Score:
        score = await super().score(reply, row, call)
        if score.value and all(
            other_unit(without_reasoning(reply), gold)
            for gold in accepted(row.gold)
            if self.compare(score.answer or "", gold, row)
        ):
            return Score(0.0, score.answer, "The unit is wrong.")
        return score

    def compare(self, answer: str, gold: str, row: Row) -> float:
        number = _gold_number(gold)
        return number is not None and same_number(answer, number)

    def gold_text(self, row: Row) -> str:
        return " | ".join(_gold_number(gold) or gold for gold in accepted(row.gold))

    def demonstration(self, row: Row) -> str | None:
        gold = accepted(row.gold)[0]
        working = _CALCULATOR_NOTE.sub("", gold.rpartition("####")[0])
        return f"{working}Answer: {_gold_number(gold)}"

    def _unreadable_gold(self, gold: str, row: Row) -> str | None:
        if _gold_number(gold):
            return None
        return f"the answer {clipped(gold)!r} is not one number, written like -1200.5"


@lru_cache(maxsize=8192)
def _gold_number(gold: str) -> str | None:
    """Stricter than reading a reply: "1,5" or "3 to 4" must be reported, not guessed at."""
    if number := whole_number(gold.rpartition("####")[2]):
        return number
    words = gold.split()
    with_digits = [word for word in words if any(map(str.isdigit, word))]
    lone = len(with_digits) == 1 and whole_number(with_digits[0].rstrip(string.ascii_letters + ".\u00b0"))
    return read_number(gold) if lone or any(statements(gold)) else None


class Exact(Matching):
    extractor = "exact"

    def __init__(self, golds: Sequence[object]) -> None:
        spelling = date_spelling([first for gold in golds for first in accepted(gold)[:1]])
        wanted = f"date as {spelling}" if spelling else "answer only"
        self.answer_format = f'End your reply with "Answer: <{wanted}>".'

    def read(self, reply: str, row: Row) -> str | None:
        answer = read_exact(reply)
        if "\n" not in reply and answer == reply:
            return answer
        # A gold answer may span lines, or itself hold the word "answer".
        golds = {comparable(gold) for gold in accepted(row.gold)}
        if answer in golds:
            return answer
        wholes = map(comparable, (reply, reply.partition("Answer:")[2]))
        return next((whole for whole in wholes if whole in golds), answer)

    def compare(self, answer: str, gold: str, row: Row) -> float:
        return answer == comparable(gold)


class F1(Matching):
    """Word overlap as SQuAD defines it, with HotpotQA's rule that yes and no earn no partial credit."""

    extractor = "f1"
    answer_format = 'End your reply with "Answer: <short answer>".'

    def read(self, reply: str, row: Row) -> str | None:
        return read_phrase(reply)

    def compare(self, answer: str, gold: str, row: Row) -> float:
        ours, theirs = _words(answer), _words(comparable(gold))
        if not ours or not theirs:
            return answer == comparable(gold)
        if any(words in (["yes"], ["no"]) for words in (ours, theirs)):
            return ours == theirs
        if ours == theirs and _numbers_differ(answer, gold):
            return 0
        return 2 * (Counter(ours) & Counter(theirs)).total() / (len(ours) + len(theirs))


def _numbers_differ(answer: str, gold: str) -> bool:
    """Without their punctuation, 3.5 would be 35, and -5 would be 5."""
    ours, theirs = whole_number(answer), whole_number(gold)
    return bool(ours and theirs and not same_number(ours, theirs))


def _words(text: str) -> list[str]:
    marks = (mark for mark in set(text) if mark in string.punctuation or unicodedata.category(mark)[0] == "P")
    bare = text.translate(dict.fromkeys(map(ord, marks)))
    return [word for word in _TOKEN.findall(bare) if word not in ("a", "an", "the")]


class Contains(Metric):
    """The reply holds the gold text, but not as part of a longer word or number."""

    extractor = "text"
    answer_format = ""

    async def score(self, reply: str, row: Row, call: Caller) -> Score:
        answer = without_reasoning(reply).strip()
        if not answer:
            return UNREADABLE
        text, golds = _searchable(answer), accepted(row.gold)
        if any(_as_phrase(gold).search(text) for gold in golds):
            return Score(1.0, answer)
        return Score(0.0, answer, f"The reply does not contain {clipped(' | '.join(golds))!r}.")


def _searchable(text: str) -> str:
    return comparable(f"({text.replace('**', '')})")[1:-1].strip()  # the brackets keep quotes and stops


def _as_phrase(gold: str) -> re.Pattern[str]:
    in_number = r"(?!(?<=\d[.,])\d|(?<=\d)[.,]\d|(?<=-)(?<!\w-)\d)"
    return re.compile(f"{EDGE}{in_number}{re.escape(_searchable(gold))}{in_number}{EDGE}")
