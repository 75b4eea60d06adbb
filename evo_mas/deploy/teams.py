"""Find the teams that a user names: a named team, a team's file, an export folder or a run."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from evo_mas.database import DATABASE_FILE
from evo_mas.deploy.bulk import BulkReader, File
from evo_mas.deploy.prompt_file import PromptFile, parse_prompt_file
from evo_mas.deploy.views import refresh_views
from evo_mas.errors import InputError
from evo_mas.files import located
from genomes.bounded_json import parse_json
from genomes.file import GenomeFile, holds_prompts, parse_genome_file, reading
from genomes.genome import PromptSet
from genomes.interface import TaskInterface
from genomes.named import NAMED_TEAMS, named_team

if TYPE_CHECKING:
    from evo_mas.store.run import Run

# The files of an export folder that go by their part, in the order in which they are preferred.
RECOMMENDED, CHOSEN, SELECTED, BASELINE = PARTS = ("recommended", "chosen", "selected", "baseline")

TeamSource: TypeAlias = "str | PathLike[str] | Run"
TeamFile: TypeAlias = GenomeFile | PromptFile


def resolve_teams(
    specs: Sequence[str], folder: Path, interface: TaskInterface, remap: Mapping[str, str] = {}
) -> list[GenomeFile]:
    """Every distinct team behind `specs`, in order, with models renamed as `remap` says."""
    files = [file for spec in specs for file in find_teams(spec, folder, interface).values()]
    check_remap(remap, files)
    return _seeds(file.remapped(remap) for file in files)


def resolve_prompts(specs: Sequence[str], folder: Path, own: PromptSet) -> list[PromptFile]:
    """Every distinct set of prompts behind `specs`, in order, for the system whose own prompts are `own`."""
    files = []
    for spec in specs:
        for file in find_files(spec, folder, None).values():
            if not isinstance(file, PromptFile):
                raise InputError(f"{spec} is a team of agents, not the prompts of your own system")
            with located(spec):
                files.append(file.fitted(own))
    return _seeds(files)


def find_teams(spec: TeamSource, folder: Path, interface: TaskInterface | None) -> dict[str, GenomeFile]:
    """As `find_files`, where only a genome will do."""
    files = find_files(spec, folder, interface)
    genomes = {name: file for name, file in files.items() if isinstance(file, GenomeFile)}
    if len(genomes) < len(files):
        raise InputError(
            f"{getattr(spec, 'folder', spec)} holds the prompts of your own system, which your code runs. "
            "`eval` and `start` take them, where the task names that system."
        )
    return genomes


def find_files(spec: TeamSource, folder: Path, interface: TaskInterface | None) -> dict[str, TeamFile]:
    """The teams behind one spec by name, the default first. One team may go by several names."""
    if isinstance(spec, str) and spec in NAMED_TEAMS:
        interface = interface or TaskInterface()
        return {spec: GenomeFile(named_team(spec, interface.description, interface), interface)}
    if run := find_run(spec, folder):
        from evo_mas.deploy.run_teams import run_files, run_parts

        return run_files(run, run_parts(run))
    assert isinstance(spec, str | PathLike)
    path = folder / Path(spec).expanduser()
    if not path.exists():
        raise InputError(f"{path} is not a file, a folder or a named team ({', '.join(NAMED_TEAMS)})")
    bulk = BulkReader(path if path.is_dir() else path.parent)
    return {file.stem: _read(file, interface, bulk) for file in _team_files(path)}


def find_run(spec: TeamSource, folder: Path = Path()) -> Run | None:
    if isinstance(spec, str | PathLike):
        spec = folder / Path(spec).expanduser()
        if not (spec / DATABASE_FILE).exists():
            return None
    from evo_mas.store.run import Run, open_run  # an export answers without the store's records

    if not isinstance(spec, Path | Run):
        raise InputError(f"a team is given by a path, a name or a run, not by a {type(spec).__name__}")
    return spec if isinstance(spec, Run) else open_run(spec)


def team_id(file: TeamFile) -> str:
    return file.genome.id if isinstance(file, GenomeFile) else file.prompts.id


def check_remap(old_names: Iterable[str], files: Sequence[GenomeFile]) -> None:
    known = dict.fromkeys(name for file in files for name in file.model_names)
    if unknown := [name for name in old_names if name and name not in known]:
        raise InputError(
            f"cannot remap {unknown[0]!r}: the teams' models are {', '.join(known) or 'unnamed'}"
        )


def _team_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    # Hidden files are not teams: macOS leaves "._name.json" beside files that it copies.
    files = sorted(file for file in path.glob("*.json") if not file.name.startswith("."))
    if not files:
        raise InputError(f"{path} holds no genome files")
    return sorted(files, key=lambda file: PARTS.index(file.stem) if file.stem in PARTS else len(PARTS))


def _read(path: Path, interface: TaskInterface | None, bulk: BulkReader) -> TeamFile:
    with reading(path) as content, located(path):
        if b'"prompts"' in content and holds_prompts(data := parse_json(content)):
            return bulk.with_rows(parse_prompt_file(data))
        file = bulk.with_pool(bulk.with_rows(parse_genome_file(content, interface)))
    refresh_views(path, file)
    return file


def _seeds(files: Iterable[File]) -> list[File]:
    """Each team once, with every row that shaped it: two runs may have found the same team."""
    distinct: dict[str, File] = {}
    file: File
    for file in files:
        if missing := file.provenance.rows_file:
            raise InputError(
                f"the start team {team_id(file)} needs {missing} beside its file, to keep the rows that "
                "shaped it out of the audit. Copy that from its export or, if the data is all new, "
                'delete "rows_file" from the team.'
            )
        first: File = distinct.setdefault(team_id(file), file)
        if first.provenance.rows != file.provenance.rows:
            rows = tuple(sorted({*first.provenance.rows, *file.provenance.rows}))
            provenance = first.provenance.model_copy(update={"rows": rows})
            distinct[team_id(file)] = replace(first, provenance=provenance)
    return list(distinct.values())
