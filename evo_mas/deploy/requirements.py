"""The packages that an exported team needs in order to answer: far fewer than a search does."""

import re
from collections.abc import Iterable
from importlib.metadata import requires

from evo_mas.config.models import LOCAL_PREFIX
from genomes.file import GenomeFile

ANSWERING = ("aiohttp", "filelock", "httpx2", "jsonschema", "openai", "orjson", "pydantic", "referencing")


def requirements(files: Iterable[GenomeFile]) -> bytes:
    """With the version ranges that evo-mas itself declares."""
    declared = [line.partition(";") for line in requires("evo-mas") or []]
    ranges = {_name(requirement): requirement.strip() for requirement, _, _ in reversed(declared)}
    names = set(ANSWERING)
    for file in files:
        if any(agent.retrieve or agent.lessons_shown for agent in file.genome.agents):
            names.add("numpy")
        if file.interface.image_fields:
            names.add("pillow")
        if file.genome.callers and any(name.startswith(LOCAL_PREFIX) for name in file.model_names):
            names.update(_name(requirement) for requirement, _, marker in declared if "local" in marker)
    lines = [
        "# Install these, and then evo-mas itself with --no-deps.",
        *(ranges.get(n, n) for n in sorted(names)),
    ]
    return "".join(f"{line}\n" for line in lines).encode()


def _name(requirement: str) -> str:
    return re.split(r"[^\w.-]", requirement, maxsplit=1)[0]
