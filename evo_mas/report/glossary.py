"""What an operator's name means, in the words of its own definition."""

from functools import cache
from inspect import getdoc, getmodule

from operators.optimizers.pe2 import PE2
from operators.optimizers.registry import OPTIMIZERS
from operators.registry import SUMMARIES, built_in


def operator_meaning(name: str) -> str:
    """Empty for a user's own operator. A team made by several has their names joined by "+"."""
    return " ".join(filter(None, map(_meanings().get, name.split("+"))))


@cache
def _meanings() -> dict[str, str]:
    optimizers = {
        name: (getdoc(getmodule(make)) or "").partition("\n")[0] for name, make in OPTIMIZERS.items()
    }
    return optimizers | SUMMARIES | {operator.name: operator.summary for operator in built_in(PE2())}
