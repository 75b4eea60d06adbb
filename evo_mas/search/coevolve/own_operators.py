"""A user's mutations and crossovers, as operators."""

from collections.abc import Callable
from typing import Any

from evo_mas.config.task_file import Config
from evo_mas.errors import InputError
from evo_mas.user_code import load_function
from genomes.genome import Genome
from operators.registry import Family, Operator, from_function


def own_operators(config: Config) -> list[Operator]:
    kinds: list[tuple[Any, Family, int]] = [(own, "topology", 1) for own in config.search.mutations]
    kinds += [(own, "crossover", 2) for own in config.search.crossovers]
    operators: dict[str, Operator] = {}
    for number, (own, family, parents) in enumerate(kinds, start=1):
        function = load_function(own, config.folder) if isinstance(own, str) else own
        called = getattr(function, "__name__", type(function).__name__)
        name = f"own: {called} {number}" if f"own: {called}" in operators else f"own: {called}"
        propose = from_function(_checked(function, called), parents)
        operators[name] = Operator(name, "Your own operator.", propose, family, inherits=False, opens=1)
    return list(operators.values())


def _checked(function: Callable[..., object], name: str) -> Callable[..., Genome]:
    def call(*arguments: object) -> Genome:
        child = function(*arguments)
        if not isinstance(child, Genome):
            raise InputError(f"{name} returned a {type(child).__name__}, not a Genome")
        return child

    return call
