"""The exported prompts of a user's own system."""

import json
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from evo_mas.errors import InputError
from genomes.document import Measured, Provenance
from genomes.genome import PromptSet


@dataclass(frozen=True)
class PromptFile:
    prompts: PromptSet
    measured: Measured | None = None
    provenance: Provenance = field(default_factory=Provenance)

    @property
    def shaped_by(self) -> frozenset[str]:
        return frozenset(self.provenance.rows)

    def fitted(self, own: PromptSet) -> "PromptFile":
        """In the order of the system's own prompts, which also say which of them are no agent's."""
        texts, names = dict(self.prompts.prompts), [name for name, _ in own.prompts]
        if set(texts) != set(names):
            raise InputError(
                f"the file's prompts are {', '.join(texts)}, but the system's are {', '.join(names)}"
            )
        prompts = tuple((name, texts[name]) for name in names)
        return replace(self, prompts=replace(own, prompts=prompts, coordinator=self.prompts.coordinator))


class _Document(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)

    id: str | None = None
    coordinator: str = ""
    prompts: dict[str, str]
    not_agents: tuple[str, ...] = ()
    measured: Measured | None = None
    provenance: Provenance | None = None


def parse_prompt_file(data: Any) -> PromptFile:
    try:
        document = _Document.model_validate(data)
    except ValidationError as error:
        mistake = error.errors()[0]
        raise InputError(f"{'.'.join(map(str, mistake['loc']))[:200]}: {mistake['msg']}") from None
    prompts = PromptSet(tuple(document.prompts.items()), document.coordinator, document.not_agents)
    measured = document.measured if document.id == prompts.id else None
    return PromptFile(prompts, measured, document.provenance or Provenance())


def render_prompt_file(file: PromptFile) -> bytes:
    """Each prompt stays one string, since the user's own code reads it."""
    prompts = file.prompts
    document = _Document(
        id=prompts.id,
        coordinator=prompts.coordinator,
        prompts=dict(prompts.prompts),
        not_agents=prompts.not_agents,
        measured=file.measured,
        provenance=file.provenance,
    )
    return json_bytes(document.model_dump(mode="json"))


def json_bytes(value: object) -> bytes:
    return json.dumps(value, indent=2, ensure_ascii=False).encode(errors="backslashreplace") + b"\n"
