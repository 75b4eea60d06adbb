"""Where results go, and the cache that lets a benchmark stop and go on."""

import hashlib
import json
import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from genomes.genome import content_id

ROOT = Path(__file__).parents[2]
CACHE = ROOT / "experiments" / "cache"
RESULTS = Path(os.environ.get("EVO_MAS_RESULTS", ROOT / "experiments" / "results"))
_PRODUCT = ("evo_mas", "operators", "landscape", "genomes")


@cache
def product_version() -> str:
    """Changes with the product's source. Our results are kept under it, so none outlives its code."""
    paths = sorted(
        path for name in _PRODUCT for path in (ROOT / name).rglob("*") if path.suffix in (".py", ".txt")
    )
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()[:12]


def result_path(folder: Path, name: str, key: object) -> Path:
    return folder / f"{name}-{content_id(repr(key))}.json"


def cached(folder: Path, name: str, key: object, compute: Callable[[], Any]) -> Any:
    """The JSON that `compute` returned for this name and key, the first time that it was asked for."""
    path = result_path(folder, name, key)
    if not path.exists():
        text = json.dumps(compute())
        folder.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(f".{os.getpid()}.partial")
        partial.write_text(text, encoding="utf-8")
        partial.replace(path)
    return json.loads(path.read_text(encoding="utf-8"))


def table(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (header, ["---"] * len(header), *rows))


def publish(folder: Path, name: str, results: object, markdown: str) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{name}.json").write_text(json.dumps(results) + "\n", encoding="utf-8")
    (folder / f"{name}.md").write_text(markdown + "\n", encoding="utf-8")
    print(markdown)
