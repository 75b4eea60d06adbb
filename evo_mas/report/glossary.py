"""What an operator's name means, in the words of its own module."""

from inspect import getdoc, getmodule

from operators.optimizers.registry import OPTIMIZERS


def operator_meaning(name: str) -> str:
    """Empty for a user's own operator."""
    if name not in OPTIMIZERS:
        return ""
    return (getdoc(getmodule(OPTIMIZERS[name])) or "").partition("\n")[0]
