"""A tool, bound to its code."""

from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

from genomes.interface import ToolSpec


class Tool(NamedTuple):
    spec: ToolSpec
    run: Callable[[dict[str, Any]], Awaitable[str]]  # from the arguments to what the model is told
    version: str  # stored results hold only while this stays the same


class ToolError(Exception):
    """A failure whose message is meant for the model."""
