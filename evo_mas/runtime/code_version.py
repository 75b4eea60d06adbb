"""Tells an edit to a user's system or tool, after which its stored results no longer hold."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from evo_mas.user_code import source_hash
from genomes.genome import content_id


def code_version(function: Callable[..., Any]) -> str:
    """Of the file that defines it, behind any decorators. What that file imports is not seen."""
    function = inspect.unwrap(function)
    if isinstance(function, partial):
        return code_version(function.func)
    if not (inspect.isroutine(function) or inspect.isclass(function)):
        function = type(function).__call__
    source = ""
    with suppress(OSError, TypeError):
        source = inspect.getsource(function)  # a notebook's cell has no file
    return content_id([source_hash(function), source])
