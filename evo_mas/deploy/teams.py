"""Find the teams that a user names: a named team, a genome file or an export folder."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from evo_mas.database import DATABASE_FILE
from evo_mas.errors import InputError
from genomes.file import GenomeFile, read_genome_file
from genomes.interface import TaskInterface
from genomes.named import NAMED_TEAMS, named_team

# The files of an export folder that go by their part, in the order in which they are preferred.
RECOMMENDED, CHOSEN, SELECTED, BASELINE = PARTS = ("recommended", "chosen", "selected", "baseline")


def resolve_teams(
    specs: Sequence[str], folder: Path, interface: TaskInterface, remap: Mapping[str, str] = {}
) -> list[GenomeFile]:
    """Every distinct team behind `specs`, in order, with models renamed as `remap` says."""
    files = [file for spec in specs for file in find_teams(spec, folder, interface).values()]
    check_remap(remap, files)
    distinct: dict[str, GenomeFile] = {}
    for file in (file.remapped(remap) for file in files):
        first = distinct.setdefault(file.genome.id, file)
        if first.provenance.rows != file.provenance.rows:  # two runs found the same team
            distinct[file.genome.id] = _with_rows(first, file.provenance.rows)
    return list(distinct.values())


def find_teams(spec: str | Path, folder: Path, interface: TaskInterface | None) -> dict[str, GenomeFile]:
    """The teams behind one spec by name, the default first. One team may go by several names."""
    path = folder / Path(spec).expanduser()
    if isinstance(spec, str) and spec in NAMED_TEAMS:
        interface = interface or TaskInterface()
        return {spec: GenomeFile(named_team(spec, interface.description, interface), interface)}
    if path.is_dir():
        return {file.stem: read_genome_file(file, interface) for file in _team_files(path)}
    if not path.exists():
        raise InputError(f"{path} is not a file, a folder or a named team ({', '.join(NAMED_TEAMS)})")
    return {path.stem: read_genome_file(path, interface)}


def check_remap(old_names: Iterable[str], files: Sequence[GenomeFile]) -> None:
    known = dict.fromkeys(name for file in files for name in file.model_names)
    if unknown := [name for name in old_names if name and name not in known]:
        raise InputError(
            f"cannot remap {unknown[0]!r}: the teams' models are {', '.join(known) or 'unnamed'}"
        )


def _team_files(folder: Path) -> list[Path]:
    if (folder / DATABASE_FILE).exists():
        raise InputError(f"{folder} is a run; get its teams with: evo-mas export {folder} --out DIR")
    # Hidden files are not teams: macOS leaves "._name.json" beside files that it copies.
    files = sorted(file for file in folder.glob("*.json") if not file.name.startswith("."))
    if not files:
        raise InputError(f"{folder} holds no genome files")
    return sorted(files, key=lambda file: PARTS.index(file.stem) if file.stem in PARTS else len(PARTS))


def _with_rows(file: GenomeFile, rows: Sequence[str]) -> GenomeFile:
    provenance = file.provenance.model_copy(update={"rows": tuple(sorted({*file.provenance.rows, *rows}))})
    return replace(file, provenance=provenance)
