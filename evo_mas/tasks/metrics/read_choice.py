"""Read the letter of an option."""

import re
import string
from collections.abc import Mapping
from functools import lru_cache

from evo_mas.tasks.metrics.endings import after_retraction, conclusive_part
from evo_mas.tasks.metrics.languages import LETTER, any_of
from evo_mas.tasks.metrics.read_text import comparable
from evo_mas.tasks.metrics.statements import (
    LONGEST_STATEMENT,
    last_line,
    last_stated,
    statements,
    without_latex_text,
    without_polite_ending,
)
from evo_mas.tasks.metrics.typography import as_typed
from evo_mas.tasks.rows import Question

Options = Mapping[str, str]  # comparable text by letter; empty when the question shows none

_ANY_LETTER = dict.fromkeys(string.ascii_uppercase, "")
_LIST_ITEM = re.compile(r"(?:- )?(?:Option )?\(?([A-Z])(?:[).:]|$)")
_DISCUSSED = re.compile(r"(?:\([A-Z]\)|(?:Option|Choice) \(?[A-Z]\)?) [a-z]")  # "(A) fails, since ..."
_OPTION_LINE = re.compile(r"^ {0,4}\(?([A-Z])[).:] ?(.*)", re.MULTILINE)
_DECORATION = re.compile(r"\\[()\[\]]|\\boxed|[*_`$\"{}\u2705]")
_JOINT = any_of("or", "and")
_FILLER = rf"(?i:(?:l')?{any_of('filler', 'option', 'answer')}[,:]? ?){{0,4}}"
_LEADING = re.compile(
    rf"[\s:'#>-]{{0,9}}{_FILLER}"
    rf"(?:[(\[<\u3010] ?([A-Za-z]) ?[)\]>\u3011]"
    rf"|([A-Z])(?![{LETTER}_'/^+-]|\.[{LETTER}]| ?=)|([a-z])(?:\)|\.?$))"
)
_A_WORD = re.compile(rf" (?!{any_of('because', 'is')}|{_JOINT} \(?[A-Z]|or\b|and\b)[a-z]")
_ANOTHER = re.compile(
    rf"[).]?(?:(?: ?(?:[,/&\u3001]|{_JOINT})){{1,2}} ?\(?| ?\(|(?<![.)]) (?=[A-Z](?: [A-Z])*$))"
    rf"([A-Z])(?:[),/\u3001]|[.\u3002]?$| ?{_JOINT}| [A-Z]\b)"
)
_ANOTHER_WITH_TEXT = re.compile(r"[^(]*? (?:and|or) (?:\(([A-Z])\)|([A-Z])[.)] \w)")
_NAMED = re.compile(
    rf"(?<![{LETTER}_])\(([A-Z])\)|\b(?i:option|choice) ([A-Z])\b|(?:^|(?:is|'s|:) )([A-Z])(?:\)|\.?$)"
)
_CHOSEN = re.compile(
    r"\b(?:(?:correct|best|right|closest|final) (?:option|choice|statement)[*_ ]{0,3}(?:is\b(?! not\b):?|:)"
    rf"|I(?: would|'d| will|'ll)? (?:choose|pick|select|go with)\b)|{any_of('chooses')}",
    re.IGNORECASE,
)
_CLAUSE_END = re.compile(r"\. (?=\S)|(?<![Aa]nything),? but ")
_NONE = re.compile(r"\W*none of\b", re.IGNORECASE)
_REJECTED = re.compile(rf"{any_of('rejected')}|n't", re.IGNORECASE)
_IS_REJECTED = re.compile(
    rf"(?: ?{any_of('is', 'option')} ?|(?![ .)])){any_of('rejected')}"
)  # after a letter
_IS_AFFIRMED = re.compile(f"{any_of('option')}?{any_of('affirmed')}")
_TENTATIVE = re.compile(any_of("tentative"), re.IGNORECASE)
_EXPLAINS = re.compile(rf"{_REJECTED.pattern}|\b(?:both|because|since)\b|\w\w\. [A-Z]", re.IGNORECASE)


def options_of(question: Question | None) -> Options:
    for text in reversed(tuple(question.texts.values())) if question else ():
        if options := _options_in(text):
            return options
    return {}


@lru_cache(maxsize=8192)
def _options_in(text: str) -> Options:
    options: dict[str, str] = {}
    for letter, option in _OPTION_LINE.findall(text):
        if letter == "A":  # the last list is the one to choose from
            options = {}
        if ord(letter) - ord("A") == len(options):
            options[letter] = comparable(option)
    return options if len(options) > 1 else {}


def read_choice(reply: str, options: Options) -> str | None:
    reply, letters = as_typed(reply), options or _ANY_LETTER
    before, _, ending = reply.rpartition("Answer: ")
    if ending in letters and before[-1:] in "\n ":
        return ending
    reply = after_retraction(reply)

    def read(statement: str) -> str | None:
        return _in_statement(_plain(statement), options)

    letter = last_stated(reply, read)
    if letter is None:
        letter = next(filter(None, map(read, statements(reply, _CHOSEN))), None) or _unstated(reply, options)
    return letter if letter in letters else None


def letter_of_text(text: str, options: Options) -> str | None:
    wanted = comparable(text)
    letters = [letter for letter, option in options.items() if option == wanted]
    return letters[0] if len(letters) == 1 else None


def _plain(text: str) -> str:
    return _DECORATION.sub("", without_latex_text(text[:LONGEST_STATEMENT])).strip()


def _in_statement(text: str, options: Options) -> str | None:
    """A letter; "" if the statement hedges between several; None if it names none."""
    if len(text) > 3 and (letter := letter_of_text(text, options)):
        return letter
    letter = _leading(text, options)
    if letter is None:
        return letter_of_text(text, options) or ("" if _NONE.match(text) else _only_named(text))
    return letter


def _leading(text: str, options: Options) -> str | None:
    found = _LEADING.match(text)
    if not found:
        return None
    letter, rest = (found[1] or found[2] or found[3]).upper(), text[found.end() :]
    if options.get(letter) == comparable(rest.lstrip("). :")) != "":
        return letter
    if (found[2] in ("A", "I") and _A_WORD.match(rest)) or _IS_REJECTED.match(rest):
        return None
    return "" if _names_another(rest, letter) else letter


def _names_another(rest: str, letter: str) -> bool:
    """Whether the text after a letter goes on ", C" or " Rods and (G) Cones"."""
    if another := _ANOTHER.match(rest):
        return another[1] != letter
    another = _ANOTHER_WITH_TEXT.match(rest)
    return bool(another and letter not in another.groups() and not _EXPLAINS.search(rest))


def _only_named(text: str) -> str | None:
    """The one option that the text names, or that its last clause concludes on."""
    for scope in (text, _CLAUSE_END.split(text)[-1]):
        named = {"".join(groups) for groups in _NAMED.findall(scope)}
        if len(named) == 1 and not _REJECTED.search(scope):
            return named.pop()
    return None


def _unstated(reply: str, options: Options) -> str | None:
    """With no statement, only the last or first line can be the answer, and not if it is one of a list."""
    reply = reply.strip()
    lines = [_plain(line) for line in reply.splitlines()[-200:] if line.strip()]
    is_list = len({found[1] for line in lines if (found := _LIST_ITEM.match(line))}) > 1
    last = _plain(last_line(reply)[-LONGEST_STATEMENT:])
    if is_list and _LIST_ITEM.match(last) and (len(last) > 3 or all(map(_LIST_ITEM.match, lines))):
        return None
    if _DISCUSSED.match(last) and not letter_of_text(last.partition(") ")[2], options):
        return _only_named(last) if _concludes(reply, last, options) else None
    letter = letter_of_text(last, options) or _heading(last, options)
    if letter is None and _concludes(reply, last, options):
        letter = "" if _NONE.match(last) else _only_named(last)
    if letter is None and not is_list and not _DISCUSSED.match(first := _plain(reply.partition("\n")[0])):
        return _heading(first, options)
    return letter


def _heading(line: str, options: Options) -> str | None:
    """The letter that opens a line. In a script without spaces, one that runs on into words is discussed."""
    line = without_polite_ending(line)
    found = _LEADING.match(line)
    rest = line[found.end() :] if found and found[2] else ""
    return None if rest[:1].isalpha() and not _IS_AFFIRMED.match(rest) else _leading(line, options)


def _concludes(reply: str, last: str, options: Options) -> bool:
    """Whether an option that the last line names is more than a step on the way."""
    conclusive = conclusive_part(reply)
    if not conclusive or _TENTATIVE.search(_CLAUSE_END.split(last)[-1].rpartition(", the ")[2]):
        return False
    ends_on_option = any(text and comparable(last).endswith(text) for text in options.values())
    return conclusive == reply or ends_on_option or bool(_NAMED.search(_plain(conclusive)))
