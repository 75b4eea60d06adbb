"""What an operator's name means, in the words of its own definition."""

from functools import cache
from inspect import getdoc, getmodule

from evo_mas.store.run import Run
from operators.optimizers.registry import OPTIMIZERS


def operator_meaning(run: Run, name: str) -> str:
    """Empty for a user's own operator. A team made by several has their names joined by "+"."""
    return " ".join(
        filter(None, (run.record.operators.get(one) or _optimizer(one) for one in name.split("+")))
    )


@cache
def _optimizer(name: str) -> str:
    described = getdoc(getmodule(OPTIMIZERS[name])) if name in OPTIMIZERS else None
    return (described or "").partition("\n")[0]
