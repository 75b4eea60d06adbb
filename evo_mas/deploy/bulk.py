"""What an export keeps apart from its teams' files: the hashes of rows, and the pool to retrieve from.

Each file is named by its content, so a team that is copied elsewhere never picks up another run's.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

from evo_mas import limits
from evo_mas.deploy.prompt_file import PromptFile
from evo_mas.errors import InputError
from evo_mas.files import located, read_bytes
from genomes.file import GenomeFile
from genomes.genome import WorkedExample, content_id
from genomes.retrieval import Pool

File = TypeVar("File", GenomeFile, PromptFile)
_NAME = re.compile(r"data/\w[\w.-]*")


def set_apart(file: File, bulk: dict[str, bytes]) -> File:
    """The file without its bulk, which goes into `bulk` by name."""
    rows = file.provenance.rows
    name = f"data/rows-{content_id(rows)}.txt"
    bulk[name] = "".join(f"{row}\n" for row in rows).encode()
    names = {"rows": (), "rows_file": name}
    if isinstance(file, GenomeFile) and file.pool is not None:
        names["pool_file"] = name = _pool_name(file.pool)
        if name not in bulk:
            bulk[name] = _pool_bytes(file.pool.examples)
    return replace(file, provenance=file.provenance.model_copy(update=names))


def bulk_files(folder: Path) -> list[Path]:
    return [*folder.glob("data/rows-*.txt"), *folder.glob("data/pool-*.jsonl")]


class BulkReader:
    """Reads each file once for all the teams of a folder. A missing one is named where it is needed."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._rows: dict[str, tuple[str, ...]] = {}
        self._pools: dict[str, Pool] = {}

    def with_rows(self, file: File) -> File:
        name: str = file.provenance.rows_file
        if not self._exists(name):
            return file
        if name not in self._rows:
            self._rows[name] = tuple(self._read(name).decode(errors="replace").split())
        rows = (*file.provenance.rows, *self._rows[name])
        return replace(file, provenance=file.provenance.model_copy(update={"rows": rows, "rows_file": ""}))

    def with_pool(self, file: GenomeFile) -> GenomeFile:
        name = file.provenance.pool_file
        if not self._exists(name):
            return file
        if name not in self._pools:
            self._pools[name] = self._read_pool(name)
        unedited = _pool_name(self._pools[name]) == name
        return replace(file, pool=self._pools[name], measured=file.measured if unedited else None)

    def _exists(self, name: str) -> bool:
        if name and not _NAME.fullmatch(name):  # a team's file may come from anyone
            raise InputError(f"a team's rows and pool are kept in the folder data/, not in {name[:80]!r}")
        return bool(name) and (self._folder / name).exists()

    def _read(self, name: str) -> bytes:
        with located(self._folder / name):
            return read_bytes(self._folder / name, limits.DATA_FILE_BYTES)

    def _read_pool(self, name: str) -> Pool:
        examples, reader = [], TypeAdapter(WorkedExample)
        for number, line in enumerate(self._read(name).splitlines(), 1):
            try:
                examples += [reader.validate_json(line)] if line.strip() else []
            except ValidationError:
                raise InputError(
                    f'{self._folder / name}: line {number} is not an object with an "input" and an "output"'
                ) from None
        return Pool(examples)


def _pool_name(pool: Pool) -> str:
    return f"data/pool-{pool.id}.jsonl"


def _pool_bytes(examples: Sequence[WorkedExample]) -> bytes:
    lines = (json.dumps(asdict(example), ensure_ascii=False) for example in examples)
    return "".join(f"{line}\n" for line in lines).encode(errors="replace")
