"""The paper's operators, and a researcher's own, as proposals."""

from collections.abc import Callable
from dataclasses import replace

from evo_mas.config.search import OwnOperator
from evo_mas.config.task_file import Config
from evo_mas.errors import InputError
from evo_mas.search.coevolve.operator_context import Operator, Proposal, Workbench
from evo_mas.user_code import load_function
from genomes.genome import Genome, GenomeError
from landscape.control import FailureMode
from operators.breeding import breed
from operators.injection import inject
from operators.repair import repaired

OwnFunction = Callable[..., Genome]


def given(team: Genome) -> Operator:
    async def propose(bench: Workbench) -> Proposal:
        return Proposal(team)

    return propose


def breeding(*, prompts: bool, topology: bool) -> Operator:
    async def propose(bench: Workbench) -> Proposal:
        uses = bench.session.settings.uses
        # In the efficient protocol, worked examples come from failures and not by chance.
        paper = bench.session.settings.protocol == "paper"
        child, applied = await breed(
            (bench.parent.team, bench.mate.team),
            bench.rates,
            bench.space if paper else replace(bench.space, examples=()),
            bench.rng,
            bench.ask,
            crossover=uses("crossover"),
            mutation=uses("mutation"),
            prompts=prompts and bool(bench.free_agents(bench.parent.team)),
            topology=topology,
        )
        crossed = {"crossover", "inherit_examples"} & set(applied)
        return Proposal(child, donor=bench.mate if crossed else None, name="+".join(dict.fromkeys(applied)))

    return propose


def injection(mode: FailureMode) -> Operator:
    async def propose(bench: Workbench) -> Proposal:
        archive = bench.archive
        teams, points = [member.team for member in archive.members], list(archive.points.values())
        return Proposal(bench.session.rules.restore(inject(mode, teams, points, bench.space, bench.rng)))

    return propose


def own_operators(config: Config) -> dict[str, tuple[Operator, bool]]:
    """By name: the operator, and whether it is a crossover."""
    search = config.search
    listed = [(own, False) for own in search.mutations] + [(own, True) for own in search.crossovers]
    operators: dict[str, tuple[Operator, bool]] = {}
    for number, (own, crossover) in enumerate(listed, start=1):
        function = _loaded(own, config)
        name = f"own: {_name(function)}"
        operators[f"{name} {number}" if name in operators else name] = (_own(function, crossover), crossover)
    return operators


def _own(function: OwnFunction, crossover: bool) -> Operator:
    async def propose(bench: Workbench) -> Proposal:
        parents = (bench.parent.team, bench.mate.team)[: 1 + crossover]
        try:
            child = function(*parents, bench.space, bench.rng)
            if not isinstance(child, Genome):
                raise InputError(f"{_name(function)} returned a {type(child).__name__}, not a Genome")
            return Proposal(repaired(child, bench.space), donor=bench.mate if crossover else None)
        except GenomeError as error:
            return Proposal(None, str(error))

    return propose


def _loaded(own: OwnOperator, config: Config) -> OwnFunction:
    return load_function(own, config.folder) if isinstance(own, str) else own


def _name(function: OwnFunction) -> str:
    return getattr(function, "__name__", type(function).__name__)
