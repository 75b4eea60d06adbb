"""Read and write genome files. A file is data: it names models, never endpoints, keys or code."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from genomes.bounded_json import MAX_BYTES, parse_json
from genomes.document import VERSION, AgentEntry, GenomeDocument, Measured, MessageEntry, Provenance
from genomes.genome import Agent, Edge, Genome, GenomeError, TemplateMessage
from genomes.interface import Decoding, TaskInterface
from genomes.layout import as_lines, from_lines, laid_out
from genomes.portable import private_entries
from genomes.retrieval import Pool
from genomes.template import agent_placeholders

_VERSION_1_MAX_TOKENS = 2048  # what a model that names none gets in that format
_UNKNOWN_KEY = ("extra_forbidden", "unexpected_keyword_argument")


@dataclass(frozen=True)
class GenomeFile:
    genome: Genome
    interface: TaskInterface = field(default_factory=TaskInterface)
    models: dict[str, Decoding] = field(default_factory=dict)  # the first is the default
    measured: Measured | None = None
    provenance: Provenance = field(default_factory=Provenance)
    pool: Pool | None = None  # never in the file itself: `provenance.pool_file` says where it is kept

    def remapped(self, remap: Mapping[str, str]) -> "GenomeFile":
        """The team on other models. A remapped model loses its settings, and the team its figures."""
        changes = {old: new for old, new in remap.items() if old != new and old in self.model_names}
        if not changes:
            return self
        agents = [replace(agent, model=changes.get(agent.model, agent.model)) for agent in self.genome.agents]
        genome = Genome.build(agents, self.genome.edges, self.genome.coordinator)
        models = {changes.get(n, n): Decoding() if n in changes else d for n, d in self.models.items()}
        return replace(self, genome=genome, models=models, measured=None)

    @property
    def model_names(self) -> tuple[str, ...]:
        named = (agent.model for agent in self.genome.agents if agent.model)
        return tuple(dict.fromkeys([*self.models, *named]))

    @property
    def shaped_by(self) -> frozenset[str]:
        """The rows that the team was searched on, learnt from, or shows as examples."""
        examples = (example.row for agent in self.genome.agents for example in agent.examples)
        taught = (row for agent in self.genome.agents for lesson in agent.lessons for row in lesson.rows)
        return frozenset(
            {*self.provenance.rows, *examples, *taught, *(self.pool.by_row if self.pool else ())}
        )


def read_genome_file(path: str | Path, interface: TaskInterface | None = None) -> GenomeFile:
    """`interface` stands in where a hand-written file gives none."""
    with reading(path) as content:
        return parse_genome_file(content, interface)


@contextmanager
def reading(path: str | Path) -> Iterator[bytes]:
    """Gives the file's bytes, and names it in any error that they lead to."""
    try:
        with open(path, "rb") as stream:
            yield stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise GenomeError(f"cannot read {path}: {error.strerror}") from None
    except GenomeError as error:
        raise GenomeError(f"{path}: {error}") from None


def parse_genome_file(content: bytes, interface: TaskInterface | None = None) -> GenomeFile:
    document = _validate(parse_json(content))
    genome = Genome.build([*map(_agent, document.agents)], _edges(document), from_lines(document.coordinator))
    measured = document.measured if document.id == genome.id else None
    interface = document.interface or interface or TaskInterface()
    _check_models(document.models)
    if document.interface:
        check_fields(genome, interface)
    models = document.models
    if document.version == 1:
        models = {n: replace(d, max_tokens=d.max_tokens or _VERSION_1_MAX_TOKENS) for n, d in models.items()}
    return GenomeFile(genome, interface, models, measured, document.provenance)


def holds_prompts(data: Any) -> bool:
    """Whether the JSON is the exported prompts of a user's own system, and so no genome."""
    return isinstance(data, dict) and "prompts" in data and "agents" not in data


def write_genome_file(path: str | Path, file: GenomeFile) -> None:
    Path(path).write_bytes(render_genome_file(file))


def render_genome_file(file: GenomeFile) -> bytes:
    genome = file.genome
    document = GenomeDocument(
        version=VERSION,
        id=genome.id,
        coordinator=as_lines(genome.coordinator),
        agents=tuple(map(_entry, genome.names, genome.agents)),
        edges=tuple((genome.names[source], genome.names[target]) for source, target in genome.edges),
        interface=file.interface,
        models={name: _portable(decoding) for name, decoding in file.models.items()},
        measured=file.measured,
        provenance=file.provenance,
    )
    content = document.model_dump(mode="json", exclude_defaults=True)
    if file.measured:  # a figure of 0 is still a figure
        content["measured"] = file.measured.model_dump(mode="json")
    return laid_out(content).encode() + b"\n"


def check_fields(genome: Genome, interface: TaskInterface) -> None:
    """Refuse an agent that asks for an input field which the task lacks."""
    known = (*interface.fields, *interface.image_fields)
    for name, agent in zip(genome.names, genome.agents, strict=True):
        if unknown := sorted(set(agent.sees or ()).difference(known)):
            raise GenomeError(f"agent {name!r} sees {unknown[0]!r}, but the inputs are: {', '.join(known)}")
        if unknown := [field for field in agent_placeholders(agent) if field not in interface.fields]:
            raise GenomeError(
                f"agent {name!r} has the placeholder {unknown[0]!r}, but the text inputs are: "
                f"{', '.join(interface.fields)}"
            )


def _agent(entry: AgentEntry) -> Agent:
    template = tuple(
        TemplateMessage(each.role, None if each.content is None else from_lines(each.content), each.name)
        for each in entry.template
    )
    genes = {gene.name: getattr(entry, gene.name) for gene in fields(Agent)}
    return replace(Agent(**genes), prompt=from_lines(entry.prompt), template=template)


def _entry(name: str, agent: Agent) -> AgentEntry:
    template = tuple(
        MessageEntry.model_validate(asdict(each) | {"content": each.content and as_lines(each.content)})
        for each in agent.template
    )
    genes = {gene.name: getattr(agent, gene.name) for gene in fields(Agent)}
    own = {
        "name": None if name == agent.role else name,
        "prompt": as_lines(agent.prompt),
        "template": template,
    }
    return AgentEntry.model_validate(genes | own)


def _validate(data: Any) -> GenomeDocument:
    if not isinstance(data, dict):
        raise GenomeError('a genome file is a JSON object with a list of "agents"')
    # Checked first, so that a newer file is not reported as a list of unknown keys.
    if isinstance(version := data.get("version"), int) and version > VERSION:
        raise GenomeError(
            f"format version {version} is newer than this evo-mas reads ({VERSION}); upgrade evo-mas"
        )
    if holds_prompts(data):
        raise GenomeError("these are the prompts of your own system, not a team that evo-mas can run")
    try:
        # From JSON again: only there does strict mode take a list for a tuple, an object for a dataclass.
        return GenomeDocument.model_validate_json(json.dumps(data), strict=True)
    except ValidationError as error:
        raise GenomeError(_first_mistake(error)) from None


def _first_mistake(error: ValidationError) -> str:
    """Names the place but not the value, which might be a key pasted into the wrong file."""
    mistakes = error.errors(include_url=False, include_input=False, include_context=False)
    # A misspelt key is also a missing one, and the misspelling is the cause.
    first = min(mistakes, key=lambda mistake: mistake["type"] not in _UNKNOWN_KEY)
    place = ".".join(map(str, first["loc"]))[:200]
    if first["type"] in _UNKNOWN_KEY:
        return f"unknown key {place!r}"
    return f"{place}: {first['msg']}" if place else first["msg"]


def _edges(document: GenomeDocument) -> list[Edge]:
    names = [entry.name or entry.role for entry in document.agents]
    for name in {name: None for edge in document.edges for name in edge}:
        if name not in names:
            raise GenomeError(f"an edge names the unknown agent {name[:80]!r}; agents: {', '.join(names)}")
        if names.count(name) > 1:
            raise GenomeError(f'two agents are called {name!r}; give each its own "name"')
    return [(names.index(source), names.index(target)) for source, target in document.edges]


def _check_models(models: Mapping[str, Decoding]) -> None:
    for name, decoding in models.items():
        if (decoding.max_tokens is not None and decoding.max_tokens < 1) or (decoding.temperature or 0) < 0:
            raise GenomeError(f"model {name!r} needs a positive max_tokens and no negative temperature")
        if private := list(private_entries(decoding.extra_body)):
            raise GenomeError(
                f"extra_body.{private[0][:80]} of model {name!r} belongs in a task file: "
                "a genome file holds no endpoint or key, and cannot override the request"
            )


def _portable(decoding: Decoding) -> Decoding:
    private = private_entries(decoding.extra_body)
    return replace(decoding, extra_body={k: v for k, v in decoding.extra_body.items() if k not in private})
