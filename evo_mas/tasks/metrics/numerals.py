"""Numbers as people write them, and as plain decimals, fractions in lowest terms or percentages."""

import re
import unicodedata
from decimal import Context, Decimal, Inexact
from fractions import Fraction

from evo_mas.tasks.metrics.languages import EDGE, alternatives, any_of, phrases, table
from evo_mas.tasks.metrics.statements import without_latex_text
from evo_mas.tasks.metrics.typography import as_typed

_LONGEST_NUMBER = 200
_SCALES = {word: int(scale) for word, scale in table("scales").items()}
SCALE = f"(?!{alternatives(phrases('not_scales'))}){alternatives(_SCALES)}{EDGE}"
NUMBER = re.compile(
    r"""(?=[-\d.])(?P<minus>(?<![A-Za-z\d\u00c0-\u052f_)%])-)?(?<![A-Za-z\d^_])(?<!\^\{)
    (?:(?:(?P<whole>\d++)\ (?=\d{1,2}/\d))?
        (?P<digits>(?:\d{1,3}(?:(?:,\d\d){0,3}(?:,\d{3}(?!\d))++)|\d++)(?:\.\d++)?|(?<![\w.])\.\d++))
    (?:\ ?/\ ?(?P<below>\d++(?:\.\d++)?)
      |(?:e|\ ?(?:x|\*|\u00d7|\\times|\\cdot)\ ?10\^[{(]?)(?P<power>[-+]?\d{1,2})(?!\d))?
    (?:\ ?(?P<percent>%|per\ ?cent\b)
      |(?P<scales>(?:\ ?SCALE(?:\ ?\d{1,4}(?=\ ?SCALE)|\d{3,4}(?![\d.]))?){1,6}))?""".replace("SCALE", SCALE),
    re.VERBOSE | re.IGNORECASE,
)
_SCALED_PART = re.compile(rf"(\d+)|{alternatives(_SCALES)}")
_FRACTION = re.compile(r"\\[dt]?frac ?(?:\{(-?[\d.,]{1,40})\}|(\d)) ?(?:\{([\d.]{1,40})\}|(\d))")
_CURRENCY = "[$\u20ac\u00a3\u00a5\u20b9]"
_NOISE = re.compile(rf"\b[A-Z]{{1,2}}\$(?=\d)|\\?{_CURRENCY}|\\[!,]|\\(?=%)|\{{(?=,\}})|(?<=\{{,)\}}|\*\*|__")
_SPACED_GROUPS = re.compile(r"(?<![\w.,/])[1-9]\d{0,2}(?:(?:\\? |')\d{3}(?![\d/]))+")  # 1 200 and 1'200
_RAISED = re.compile("[\u207b\u2070\u00b9\u00b2\u00b3\u2074-\u2079]+")
_FRACTION_SIGN = re.compile("[\u00bc-\u00be\u2150-\u215e]")
_MARKS = str.maketrans("\u2044\u066b\u066c", "/.,")  # the fraction slash, and the Arabic separators
_MINUS_WORD = re.compile(rf"(?<![\d%)])(?<![\d%)] ){any_of('minus')} ?(?=\d)", re.IGNORECASE)
# Without a currency, "5m" is metres and "300 K" is kelvin.
_SHORT = re.compile(
    rf"((?:{_CURRENCY}|usd|eur|gbp) ?\d[\d.,]{{0,20}}) ?(k|mm?|b)(?![\w/^])|(\d)(?-i:( ?k|[KMB]))(?![\w/^])",
    re.IGNORECASE,
)
_SHORT_SCALES = {"k": "thousand", "m": "million", "b": "billion"}
_MARKED = re.compile(r"(?<![\d.,])\d++(?:[.,]\d++)++")
_GROUPED_BY_POINTS = re.compile(r"[1-9]\d{0,2}(?:\.\d{3})+(?:\.\d{3}|,\d+)")
AMBIGUOUS = re.compile(r"(?<![\d.,])[1-9]\d{0,2}[.,]\d{3}(?![.,]?\d)")


def whole_number(text: str) -> str | None:
    """The number, if `text` is one number and nothing else."""
    found = NUMBER.fullmatch(undressed(text).strip().removeprefix("+")) if len(text) < 500 else None
    return canonical(found) if found else None


def same_number(answer: str, gold: str) -> bool:
    """Compare two numbers as this module writes them. 50% is both 50 and 0.5, but never 0.5%."""
    if answer == gold:
        return True
    ours, theirs = Fraction(answer.rstrip("%")), Fraction(gold.rstrip("%"))
    pairs = [(ours, theirs)]
    if answer.endswith("%") != gold.endswith("%"):
        pairs.append((ours / 100, theirs) if answer.endswith("%") else (ours, theirs / 100))
    return any(_close(*pair) or _rounds_to(*pair) or _rounds_to(*pair[::-1]) for pair in pairs)


def undressed(text: str) -> str:
    if not text.isascii():
        text = _RAISED.sub(lambda power: "^" + unicodedata.normalize("NFKC", power[0]), text)
        text = _FRACTION_SIGN.sub(lambda sign: " " + unicodedata.normalize("NFKC", sign[0]), text)
        text = as_typed(text).translate(_MARKS)
    text = _MINUS_WORD.sub("-", _NOISE.sub("", without_latex_text(text)))
    text = _SPACED_GROUPS.sub(lambda number: re.sub(r"\D", "", number[0]), text)
    if "frac" in text:
        text = _FRACTION.sub(lambda part: f" {part[1] or part[2]}/{part[3] or part[4]}", text)
    return text.replace("  ", " ").replace("- ", "-", text.lstrip().startswith("-"))


def in_plain_notation(text: str, decimal: str | None) -> str:
    """Undressed, with decimal points, and with "5k" spelt out. `decimal` is the writer's mark, if known."""

    def spelt(short: re.Match[str]) -> str:
        return f"{short[1] or short[3]} {_SHORT_SCALES[(short[2] or short[4]).strip()[0].lower()]}"

    def marked(found: re.Match[str]) -> str:
        number = found[0]
        if AMBIGUOUS.fullmatch(number):
            has_comma = decimal == "," and not number.endswith(",000")
        else:  # in English, "3,4" is a list
            lone_comma = decimal != "." and number.count(",") == 1 and "." not in number
            has_comma = lone_comma or bool(_GROUPED_BY_POINTS.fullmatch(number))
        return number.replace(".", "").replace(",", ".") if has_comma else number

    return _MARKED.sub(marked, undressed(_SHORT.sub(spelt, text)))


def canonical(found: re.Match[str]) -> str | None:
    if len(found[0]) > _LONGEST_NUMBER or not (below := Fraction(found["below"] or 1)):
        return None
    value = int(found["whole"] or 0) + Fraction(found["digits"].replace(",", "")) / below
    value *= Fraction(10) ** int(found["power"] or 0)
    if found["scales"]:
        value = _scaled(value, found["scales"])
    if found["minus"]:
        value = -value
    return (_decimal(value) or str(value)) + ("%" if found["percent"] else "")


def _scaled(first: Fraction, rest: str) -> Fraction:
    """A scale multiplies all before it that has a smaller one, as in "2 million 5 hundred thousand"."""
    terms = [(1, first)]
    for part in _SCALED_PART.finditer(rest.lower()):
        if part[1]:
            terms.append((1, Fraction(part[1])))
        else:
            scale = _SCALES[part[0]]
            smaller = sum((value for size, value in terms if size < scale), Fraction())
            terms = [*(term for term in terms if term[0] >= scale), (scale, smaller * scale)]
    return sum((value for _, value in terms), Fraction())


def _close(one: Fraction, other: Fraction) -> bool:
    """Equal but for the noise of floating point."""
    both_whole = one.denominator == other.denominator == 1
    return one == other or (not both_whole and abs(one - other) * 10**12 <= abs(other))


def _rounds_to(exact: Fraction, rounded: Fraction) -> bool:
    """A fraction with no finite decimal may be rounded, to three significant digits or more."""
    written = _decimal(rounded)
    if written is None or "." not in written or _decimal(exact) is not None:
        return False
    significant = len(written.replace(".", "").lstrip("-0"))
    return significant >= 3 and round(exact, len(written.partition(".")[2])) == rounded


def _decimal(value: Fraction) -> str | None:
    try:
        exact = Context(prec=2 * _LONGEST_NUMBER, traps=[Inexact])
        return f"{exact.divide(Decimal(value.numerator), Decimal(value.denominator)):f}"
    except Inexact:
        return None
