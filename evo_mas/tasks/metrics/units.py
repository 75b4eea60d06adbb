"""Tell 2 cm from 2 m. Units are never converted, and an answer may leave its unit out."""

import re
from itertools import product

from evo_mas.tasks.metrics.languages import alternatives, table
from evo_mas.tasks.metrics.statements import LONGEST_STATEMENT, conclusion, last_line, without_latex_text

Unit = frozenset[tuple[str, int]]  # its factors, with their powers
_UNITS = {spelling: unit for unit, spellings in table("units").items() for spelling in (unit, *spellings)}
_POWERS = {"square": "2", "sq": "2", "squared": "2", "\u00b2": "2", "cubic": "3", "cubed": "3", "\u00b3": "3"}
_FACTOR = re.compile(
    rf"(?P<per>/ ?|per )?(?:(?P<before>square|sq|cubic)\.? ?)?(?P<unit>{alternatives(_UNITS)})s?(?![a-z])"
    r"(?: ?(?P<after>squared|cubed|[\u00b2\u00b3])|\^(?P<power>-?\d))?"
)
_AFTER_NUMBER = re.compile(r"(?:\d|\\pi) ?((?:[a-z/\u00b2\u00b3 ]|\^-?\d|(?<=sq)\.){1,40})(?![\w^])")
_DEGREES = re.compile(r"deg(?:rees?)? (?=[cfk])")  # of temperature
_LAYOUT = re.compile(r"\\[,;! ]|[{}~*$]|(?<=[ap])\.(?=m)|(?:\^\{?\\circ|\u00b0)")


def other_unit(reply: str, gold: str) -> bool:
    """Whether both name a unit, and not the same one."""
    wanted = _units(gold) if any(map(str.isalpha, gold)) else set()
    given = _units(reply) if wanted else set()
    return bool(wanted and given) and not any(_same(*pair) for pair in product(wanted, given))


def _same(one: Unit, other: Unit) -> bool:
    """ "2mg" and "2 m g" may be one product of variables."""
    letters = [sorted("".join(name for name, _ in unit)) for unit in (one, other)]
    return one == other or (len(one) != len(other) and letters[0] == letters[1])


def _units(text: str) -> set[Unit]:
    stated = (conclusion(text) or last_line(text))[-LONGEST_STATEMENT:]
    plain = " ".join(_LAYOUT.sub("", without_latex_text(stated)).lower().split())
    plain = _DEGREES.sub("", plain)
    known = (words for words in _AFTER_NUMBER.findall(plain) if not _FACTOR.sub("", words).strip())
    return {frozenset(map(_factor, _FACTOR.finditer(words))) for words in known if words.strip()}


def _factor(found: re.Match[str]) -> tuple[str, int]:
    power = int(found["power"] or _POWERS.get(found["before"] or found["after"], 1))
    return _UNITS[found["unit"]], -power if found["per"] else power
