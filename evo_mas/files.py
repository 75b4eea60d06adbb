"""Bytes and text from a user's file, within a size limit."""

import gzip
import logging
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from evo_mas import limits
from evo_mas.errors import InputError
from evo_mas.spelling import suggest

log = logging.getLogger(__name__)


@contextmanager
def located(place: object) -> Iterator[None]:
    """Says where an InputError raised inside it came from."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{place}: {error}") from None


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        if not path.exists():
            neighbours = (neighbour.name for neighbour in path.parent.glob("*"))
            raise InputError(f"there is no such file.{suggest(path.name, neighbours)}")
        if not path.is_file():
            raise InputError("this is not a file")
        limits.check_limit(path.stat().st_size, limit, "bytes")
        if path.suffix.lower() != ".gz":
            return path.read_bytes()
        with gzip.open(path) as packed:
            content = packed.read(limit + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"cannot be read: {getattr(error, 'strerror', None) or error}") from None
    limits.check_limit(len(content), limit, "bytes once unpacked")
    return content


def read_text(path: Path, limit: int = limits.TASK_FILE_BYTES) -> str:
    """Unicode, or else what Windows saves by default in the West, with line ends as `\\n`."""
    from bs4.dammit import UnicodeDammit

    if not (content := read_bytes(path, limit)):
        return ""
    decoded = UnicodeDammit(content, user_encodings=["utf-8", "cp1252"])
    text = decoded.unicode_markup or ""
    if decoded.contains_replacement_characters or "\0" in text[:8]:
        raise InputError("this is not text. Save it as UTF-8.")
    if not str(decoded.original_encoding).startswith("utf"):
        log.warning("%s is not UTF-8 and was read as %s.", path, decoded.original_encoding)
    return text.replace("\r\n", "\n").replace("\r", "\n")
