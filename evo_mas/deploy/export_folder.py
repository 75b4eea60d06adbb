"""An export's folder, in which only what an export put there is ever replaced."""

import hashlib
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from uuid import uuid4

from evo_mas.errors import InputError

MANIFEST = ".evo-mas-export"  # the digest of every file that we wrote
_FOLDERS = ("", "data", "diagrams", "messages", "schema")


class ExportFolder:
    """Files go by their path inside the folder."""

    def __init__(self, path: Path) -> None:
        self._path = path

    @property
    def is_export(self) -> bool:
        return (self._path / MANIFEST).is_file()

    def read(self, name: str) -> bytes | None:
        """With line ends as they were before a checkout on Windows."""
        path = self._path / name
        if not path.is_file():
            return None
        return path.read_bytes() if name.endswith(".csv") else path.read_bytes().replace(b"\r\n", b"\n")

    def wrote(self, name: str) -> bool:
        return (content := self.read(name)) is not None and _digest(name, content) in self._digests

    def owns(self, name: str) -> bool:
        return self.wrote(name) or not (self._path / name).exists()

    def fill(self, files: Mapping[str, bytes]) -> list[str]:
        """Holds `files` afterwards, and what the user added or edited. Gives the names that changed."""
        if not self.is_export and self._path.exists() and any(self._path.iterdir()):
            raise InputError(f"{self._path} is not empty and is not an earlier export; choose another folder")
        changes: dict[str, bytes | None] = {n: new for n, new in files.items() if self.read(n) != new}
        if edited := [name for name in changes if not self.owns(name)]:
            raise InputError(
                f"{self._path / edited[0]} was edited or added since the last export; move it away first"
            )
        others = [name for name in self._names() if name not in files]
        own_teams = b"".join(self.read(n) or b"" for n in others if n.endswith(".json") and not self.wrote(n))
        kept = {name: self.read(name) or b"" for name in others if self.wrote(name)}
        # A team that the user added may still need an earlier export's rows or pool.
        changes |= {
            name: None for name in kept if not (name.startswith("data/") and name.encode() in own_teams)
        }
        self.update(changes)
        self._record({_digest(n, content) for n, content in {**kept, **files}.items() if changes.get(n, 1)})
        return sorted(changes)

    def update(self, changes: Mapping[str, bytes | None]) -> None:
        """None removes a file. The digests go first, so that an interrupted export is still ours."""
        self._record(self._digests | {_digest(n, new) for n, new in changes.items() if new is not None})
        for name, content in changes.items():
            if content is None:
                (self._path / name).unlink(missing_ok=True)
            else:
                self._write(name, content)

    @cached_property
    def _digests(self) -> set[bytes]:
        return set((self.read(MANIFEST) or b"").split())

    def _record(self, digests: set[bytes]) -> None:
        if digests != self._digests:
            self._write(MANIFEST, b"".join(digest + b"\n" for digest in sorted(digests)))
            self._digests = digests

    def _write(self, name: str, content: bytes) -> None:
        path, draft = self._path / name, self._path / f"{MANIFEST}.{uuid4().hex}"
        if not path.parent.resolve().is_relative_to(self._path.resolve()):
            raise PermissionError(0, f"{path.parent} is a link that leads out of the export")
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_bytes(content)
            draft.replace(path)  # a server that is starting never reads half a file
        finally:
            draft.unlink(missing_ok=True)

    def _names(self) -> list[str]:
        paths = (path for folder in _FOLDERS for path in (self._path / folder).glob("*") if path.is_file())
        return [path.relative_to(self._path).as_posix() for path in paths]


def _digest(name: str, content: bytes) -> bytes:
    return hashlib.sha256(name.encode() + b"\0" + content).hexdigest().encode()
