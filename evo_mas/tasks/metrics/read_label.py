"""Read one label of a known set."""

import re
import string
import unicodedata
from functools import lru_cache

from evo_mas.tasks.metrics.endings import after_retraction, conclusive_part
from evo_mas.tasks.metrics.languages import LETTER, UNSPACED, any_of
from evo_mas.tasks.metrics.read_text import comparable
from evo_mas.tasks.metrics.statements import (
    BOLD,
    COLON,
    FULL_STOPS,
    IS,
    ends_on_answer_line,
    last_line,
    last_stated,
    statements,
    without_latex_text,
)
from evo_mas.tasks.metrics.typography import as_typed

NAMED = re.compile(rf"{any_of('label')}(?:{COLON}|{IS}| are\b:?)", re.IGNORECASE)
_SEPARATORS = re.compile(r"(?<=\w)(?:\\?_|[ -])(?=\w)")
_NEGATION = re.compile(
    rf"{any_of('negation')}(?: ?{any_of('degree')}){{0,3}}(?:-|[ *\"'`]*)\Z", re.IGNORECASE
)
_NEGATED = re.compile(  # "spam: false" too
    rf"[ *\"'`]{{0,3}}(?:{any_of('negated')}|[:=] ?\"?{any_of('no')}(?! ?[\w/-]))", re.IGNORECASE
)
# "I don't think it is X" and "X is not it" may negate a label, or something else.
_DOUBT_BEFORE = re.compile(
    rf"(?!{any_of('not_negations')}){any_of('negation', 'asking')}"
    rf"(?:(?: (?!{any_of('because', 'but')})[\w']+){{0,4}} [*\"'`]*|[{UNSPACED}]{{1,4}})\Z",
    re.IGNORECASE,
)
_DOUBT_AFTER = re.compile(
    rf"[*\"'`]{{0,3}}(?: {any_of('is')}(?: \w+)? {any_of('negation')}| isn't)", re.IGNORECASE
)
_QUESTION = re.compile(rf"[^\n!{FULL_STOPS}]{{0,80}}\?")
_LINE_OPENING = re.compile(r"[\s*_`\"'#>\[(-]*(?:\d{1,3}[.)] [*_`\"']*)?")
_SET_APART = re.compile(rf"[*_`\"')\]]*(?:\s*$|[,:;!{FULL_STOPS}]|\s[-\u2014(]|\u2014| because\b)")
_LIST_JOINT = re.compile(rf"[\W_]*(?:{any_of('or', 'and')}[\W_]*)*", re.IGNORECASE)
# In "no idea" and "any other card", the label is an ordinary word.
_NOT_BEFORE_NOUN = (
    r"(?!(?-i:no|other) (?!(?:because|since|as|or|and|but|for|in|if|i[st]|th(?:e|is|at)|given|based|here"
    r"|category|class|label|queue)\b)[a-z])"
)
_PART_END = re.compile(r'\n|[{}]|</?\w{1,20}>|(?<="), ?(?=")')  # of a line, a JSON field or a tag
_FIELD_NAME = re.compile(r"[^:]{1,30}:")
_POINT_ZERO = re.compile(r"\A(-?\d+)\.0\Z")  # as pandas writes whole numbers
_SCALE = re.compile(r"(?<=\d)(?: ?/ ?| out of )\d+")
_NUMBERING = re.compile(r"^[#* ]{0,8}(?:step )?\d{1,2}[.):]\** (?=\S)", re.IGNORECASE | re.MULTILINE)
_LONGEST_LINE = 2000


def label_key(text: str) -> str:
    """ "Card arrival" and "card_arrival" are one label."""
    return _POINT_ZERO.sub(r"\1", _SEPARATORS.sub(" ", comparable(unicodedata.normalize("NFKC", text))))


class LabelReader:
    def __init__(self, labels: tuple[str, ...]) -> None:
        self._verbatim = {label: label for label in labels}
        self._by_key = {label_key(label): label for label in labels}
        self._numeric = all(key.lstrip("-").isdecimal() for key in self._by_key)
        self._longest_dressed = 2 * max(map(len, labels), default=0) + 40  # with any markup around it
        # A label of punctuation alone could be part of any other answer, so it counts only as a whole one.
        self._signs = {label for label in labels if not label.strip(string.punctuation + " ")}
        longest_first = sorted(sorted(set(self._by_key.values()) - self._signs), key=len, reverse=True)
        self._mention = re.compile(
            # Korean adds particles after a word, and negates with a prefix.
            rf"(?-i:(?<![{LETTER}\uac00-\ud7a3]))(?<![^\W_][_'-])(?<!\d\.)(?!(?<=-)\d)(?:"
            + ("|".join(map(_pattern, longest_first)) or "(?!)")
            + rf")(?-i:(?![{LETTER}+#]|[_'-][^\W_]|\\_|\.\d))",
            re.IGNORECASE,
        )

    def __call__(self, reply: str) -> str | None:
        return self._verbatim.get(reply) or self.whole(reply) or self._search(reply)

    def whole(self, text: str) -> str | None:
        if len(text := text.strip()) > self._longest_dressed:
            return None
        return self._verbatim.get(text) or self._by_key.get(label_key(text))

    def _search(self, reply: str) -> str | None:
        reply = without_latex_text(after_retraction(as_typed(reply)))
        if self._numeric:
            reply = _without_other_numbers(reply)
        bold, reply = set(BOLD.findall(reply)), reply.replace("**", "")
        stated = last_stated(reply, self._in_statement)
        if stated is None:
            stated = next(filter(None, map(self._in_statement, statements(reply, NAMED))), None)
            if stated is None and not ends_on_answer_line(reply):
                return self._in_prose(reply, bold)
        return stated or None

    def _in_statement(self, text: str) -> str | None:
        """A label; "" if the statement doubts it or hedges between several; None if it names none."""
        if label := self.whole(text) or self._opening(text):
            return label
        named = self.mentioned(text)
        if not named:
            return None
        return named.pop() if len(named) == 1 and self.mentioned(text, surely=True) else ""

    def _in_prose(self, reply: str, bold: set[str]) -> str | None:
        ending = last_line(reply)
        if (sign := self.whole(ending)) in self._signs:
            return sign
        named, conclusive = self.mentioned(reply), conclusive_part(reply)
        # A last line such as "So the answer is neutral" gives another answer than any mentioned before.
        if len(named) == 1 and not any(statements(ending)) and self.mentioned(conclusive, surely=True):
            return named.pop()
        # Otherwise a label counts only if it alone stands out.
        openings = [self._opening(line[:_LONGEST_LINE]) for line in reply.strip().splitlines()]
        if len(set(openings) - {None}) == 1 and (heading := openings[-1] or openings[0]):
            return heading
        alone = named & set(map(self._alone, set(_PART_END.split(reply))))
        stressed = named & set(map(self.whole, bold if conclusive else ()))
        chosen = alone & stressed if alone and stressed and len(alone) == 1 else alone or stressed
        return chosen.pop() if len(chosen) == 1 else None

    def _alone(self, part: str) -> str | None:
        """The label of a part that is "billing" or "Queue: billing", in any language."""
        name = _FIELD_NAME.match(part)
        return self.whole(part) or (self.whole(part[name.end() :].rstrip(", ")) if name else None)

    def _opening(self, line: str) -> str | None:
        """The label in "Yes, because there is no ...", but not in "yes, no or maybe"."""
        before = _LINE_OPENING.match(line)
        first = self._mention.match(line, before.end() if before else 0)
        if not first or not _SET_APART.match(line, first.end()) or _NEGATED.match(line, first.end()):
            return None
        second = self._mention.search(line, first.end())
        if second and _LIST_JOINT.fullmatch(line[first.end() : second.start()][:24]):
            return None
        return self.whole(first[0])

    def mentioned(self, text: str, *, surely: bool = False) -> set[str]:
        """The labels that the text names, without negating them or asking about them."""
        spellings: set[str] = set()
        for found in self._mention.finditer(text):
            start, end = found.span()
            if found[0] not in spellings and not (
                _NEGATION.search(text, max(0, start - 32), start)
                or _NEGATED.match(text, end)
                or _QUESTION.match(text, end)
                or (
                    surely
                    and (
                        _DOUBT_BEFORE.search(text, max(0, start - 48), start) or _DOUBT_AFTER.match(text, end)
                    )
                )
            ):
                spellings.add(found[0])
        return set(filter(None, map(self.whole, spellings)))

    def without_labels(self, text: str) -> str:
        return self._mention.sub("", text)


def _without_other_numbers(reply: str) -> str:
    """Where labels are numbers, the 5 of "4 out of 5" and those of a numbered list are not labels."""
    unnumbered, items = _NUMBERING.subn("", reply)
    return _SCALE.sub("", unnumbered if items > 1 else reply)


def _pattern(label: str) -> str:
    label = _POINT_ZERO.sub(r"\1", as_typed(label))
    if label.lstrip("-").isdecimal():
        return label + r"(?:\.0)?"
    if label.casefold() in ("no", "other"):
        return _NOT_BEFORE_NOUN + label
    if len(label) == 1:  # the label "A" is not the word "a"
        return f"(?-i:{re.escape(label)})"
    return r"(?:\\?_|[ -])".join(map(re.escape, _SEPARATORS.split(label)))


label_reader = lru_cache(maxsize=32)(LabelReader)
