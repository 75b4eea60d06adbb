"""Images as data URLs, each held once however many rows show it."""

import base64
import binascii
import io
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from evo_mas import limits
from evo_mas.errors import InputError
from evo_mas.files import located, read_bytes

_FORMATS = ("PNG", "JPEG", "WEBP", "GIF")  # what OpenAI-compatible services take


class ImageCache:
    def __init__(self) -> None:
        self._by_path: dict[Path, str] = {}
        self._urls: dict[str, str] = {}
        self._bytes = 0

    def url(self, image: Any, folder: Path | None) -> str:
        """`image` is a path, a data URL, bytes or a Pillow image. With no `folder`, no file is opened."""
        if isinstance(image, Mapping):  # as Hugging Face data sets store one
            image = image.get("bytes") or image.get("path")
        if isinstance(image, bytes):
            return self._keep(image)
        if hasattr(image, "getbands"):
            image.save(encoded := io.BytesIO(), "PNG")
            return self._keep(encoded.getvalue())
        if not isinstance(image, str | Path):
            raise InputError(f"an image is a path, a data URL or bytes, not {type(image).__name__}")
        name = str(image).strip()
        if name.startswith("data:"):
            return self._keep(_decode(name))
        if folder is None:
            raise InputError("send an image as a data URL (data:image/png;base64,...)")
        if name.startswith(("http://", "https://")):
            raise InputError("images are not fetched from the web. Download them and give their paths.")
        return self._open(folder / name.replace("\\", "/"))

    def _open(self, path: Path) -> str:
        if path not in self._by_path:
            with located(repr(str(path)[-200:])):
                self._by_path[path] = self._keep(read_bytes(path, limits.IMAGE_BYTES))
        return self._by_path[path]

    def _keep(self, content: bytes) -> str:
        limits.check_limit(len(content), limits.IMAGE_BYTES, "bytes for one image")
        url = f"data:{_media_type(content)};base64,{base64.b64encode(content).decode()}"
        if url not in self._urls:
            self._bytes += len(content)
            if self._bytes > limits.ALL_IMAGE_BYTES:
                raise TooManyImages(
                    f"the images are over the limit of {limits.ALL_IMAGE_BYTES:,} bytes in all"
                )
        return self._urls.setdefault(url, url)


class TooManyImages(InputError):
    """No single row is at fault, so reading stops at once."""


def _decode(url: str) -> bytes:
    try:
        return base64.b64decode(url.partition(";base64,")[2])
    except (binascii.Error, ValueError):
        raise InputError("an image's data URL is not valid base64") from None


def _media_type(content: bytes) -> str:
    from PIL import Image

    try:
        with (
            warnings.catch_warnings(action="ignore"),
            Image.open(io.BytesIO(content), formats=_FORMATS) as image,
        ):
            pixels, kind = image.width * image.height, image.format
            image.verify()
    except Image.DecompressionBombError:
        pixels, kind = limits.IMAGE_PIXELS + 1, None
    except (OSError, SyntaxError, ValueError):
        raise InputError("this is not a whole PNG, JPEG, WebP or GIF image") from None
    limits.check_limit(pixels, limits.IMAGE_PIXELS, "pixels for one image")
    return "image/jpeg" if kind == "MPO" else f"image/{str(kind).lower()}"  # phones save JPEGs as MPO
