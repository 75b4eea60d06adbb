"""Numbers and long texts as every message, table and page writes them."""

from evo_mas.usage import Usage


def usage_text(usage: Usage) -> str:
    money = f" ({dollars(usage.usd)})" if usage.usd else ""
    return f"{count(round(usage.calls), 'call')} and {count(round(usage.tokens), 'token')}{money}"


def dollars(usd: float) -> str:
    return f"${usd:,.2f}" if usd >= 0.1 else f"${usd:.4f}"


def per_thousand(usd: float) -> str:
    """The price of 1,000 questions, from that of one."""
    price = 1000 * usd
    return f"${price:,.{2 if price >= 1 else 3 if price >= 0.01 else 5}f}" if usd else "$0"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def points(difference: float) -> str:
    """A difference of accuracies in signed percentage points."""
    return f"{100 * difference:+z.1f}"


def span(interval: tuple[float, float]) -> str:
    return f"{interval[0]:.1%} to {interval[1]:.1%}"


def p_text(p_value: float) -> str:
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"


def clipped(text: str, length: int = 80, mark: str = "...") -> str:
    return text if len(text) <= length else text[: length - len(mark)] + mark


def encodable(text: str) -> str:
    """A cut can leave half an emoji, which could be neither stored nor sent."""
    return text if text.isascii() else text.encode(errors="replace").decode()
