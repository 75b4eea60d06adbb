"""The files that a cell needs on a worker, which shares no disk with the study."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path, PurePosixPath

from evo_mas.config.task_file import Config
from evo_mas.deploy.bulk import bulk_files
from evo_mas.errors import InputError
from evo_mas.search.context import SearchContext
from evo_mas.studies.references import locate, named_files
from evo_mas.tasks.columns import layout_of
from evo_mas.tasks.readers import read_source
from evo_mas.tasks.values import as_list, look_up


def needed_files(setup: SearchContext) -> set[Path]:
    config = setup.config
    tables = {name: dict(getattr(config, name)) for name in ("task", "search", "cepo", "constraints")}
    files = set(_images(setup))
    for path in named_files(tables, config.folder):
        if path.is_dir():  # an export
            files.update(path.glob("*.json"), bulk_files(path))
        elif path.suffix == ".py":  # code may import its neighbours
            files.update(path.parent.glob("*.py"))
        else:  # a team's file needs its rows and its pool
            files.update([path], bulk_files(path.parent) if path.suffix == ".json" else ())
    return files


def further_files(patterns: Iterable[str], folder: Path) -> set[Path]:
    files = set()
    for name in patterns:
        path = locate(folder, name)
        if not path.exists():
            raise InputError(f"ship: there is no file or folder {path}")
        files.update([file for file in path.rglob("*") if file.is_file()] if path.is_dir() else [path])
    return files


def pack(files: Iterable[Path]) -> dict[str, bytes]:
    return {portable(file): file.read_bytes() for file in files}


def unpack(files: Mapping[str, bytes], folder: str, config: Config, root: Path) -> Config:
    """Lays the files out under `root` as they were at home, so that every relative name still holds."""
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)
    (root / folder).mkdir(parents=True, exist_ok=True)
    return config.model_copy(update={"folder": root / folder})


def portable(path: Path) -> str:
    return str(PurePosixPath(*path.parts[1:]))


def _images(setup: SearchContext) -> Iterator[Path]:
    settings, fields = setup.config.task, setup.task.interface.image_fields
    if not fields:
        return
    # Every record, as the worker reads them all before it splits them.
    for source in settings.data.values() if isinstance(settings.data, Mapping) else [settings.data]:
        for table in read_source(source, setup.config.folder, layout_of(settings)):
            for image in (i for r in table.records for field in fields for i in as_list(look_up(r, field))):
                name = image.get("bytes") or image.get("path") if isinstance(image, Mapping) else image
                if isinstance(name, str | Path) and not str(name).strip().startswith("data:"):
                    yield locate(table.folder, str(name).strip())
