"""Bytes and text from a user's file, within a size limit."""

import gzip
import logging
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from evo_mas import limits
from evo_mas.errors import InputError
from evo_mas.spelling import suggest

log = logging.getLogger(__name__)

# Unicode, and what Excel and Notepad save in each region.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-32", "cp874", "cp932", "cp949", "gb18030", "big5"),
    *(f"cp{page}" for page in range(1250, 1258)),
)
_ASCII = bytes([*b"\t\n\r", *range(32, 127)])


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


def read_text(
    path: Path,
    limit: int = limits.TASK_FILE_BYTES,
    *,
    encoding: str | None = None,
    among: Sequence[str] = _ENCODINGS,
) -> str:
    """With line ends as `\\n`. Without an `encoding`, it is detected `among` those given."""
    content = read_bytes(path, limit)
    used = encoding or _detected(content, among)
    try:
        text = content.decode(used).removeprefix("\ufeff")
    except UnicodeError:
        raise InputError(f"this is not text in {used}. Save it as UTF-8, or set `encoding`.") from None
    if "\0" in text[:8]:
        raise InputError("this is not text. Save it as UTF-8.")
    if not (encoding or used.startswith(("utf", "ascii"))):
        log.warning("%s is not UTF-8 and was read as %s. If that garbles it, set `encoding`.", path, used)
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _detected(content: bytes, among: Sequence[str]) -> str:
    with suppress(UnicodeError):
        if "\0" not in content.decode():  # UTF-16 can pass for UTF-8, but for its zeros
            return "utf-8"
    try:
        import chardet
    except ImportError:  # an exported team's requirements leave it out
        return "utf-8"
    # The detector weighs only the start of what it is given, and ASCII tells it nothing.
    telling = content[max(0, len(content) - len(content.lstrip(_ASCII)) - 100) :]
    found = chardet.detect(telling, max_bytes=len(content), include_encodings=among, compat_names=False)
    return found["encoding"] or "utf-8"  # it finds none beside control characters
