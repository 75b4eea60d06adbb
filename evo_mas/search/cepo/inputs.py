"""What the [cepo] table names: guidance, a coordinator, an optimizer and target agents."""

from copy import deepcopy
from pathlib import Path

from evo_mas.config.cepo import CepoSettings
from evo_mas.config.task_file import Config
from evo_mas.errors import InputError
from evo_mas.files import located, read_text
from evo_mas.user_code import load_function
from genomes.file import read_genome_file
from genomes.genome import Candidate
from operators.admissibility import COORDINATOR_TOKENS, Rules, cautious_token_count
from operators.guidance import Layer, default_guidance
from operators.optimizers.protocol import PromptOptimizer
from operators.optimizers.registry import OPTIMIZERS
from operators.prompts import executors, is_called


def check_inputs(config: Config, start: Candidate | None, rules: Rules) -> None:
    """Refuses bad settings before anything is paid for. A team to polish is not known yet: None."""
    load_guidance(config)
    load_coordinator(config)
    load_optimizer(config)
    if start is None or isinstance(config.cepo.targets, str):
        return
    for target in config.cepo.targets:
        matches = [name for name in executors(start) if is_called(start, name, target)]
        if not matches:
            raise InputError(
                f"cepo.targets names {target!r}, but the agents are: {', '.join(executors(start))}"
            )
        if all(rules.is_frozen(start, name) for name in matches):
            raise InputError(f"{target!r} is in both cepo.targets and constraints.frozen")


def choose_targets(settings: CepoSettings, team: Candidate, rules: Rules) -> list[str]:
    """In the order in which the agents work."""
    free = [name for name in executors(team) if not rules.is_frozen(team, name)]
    if isinstance(settings.targets, str):
        return {"first": free[:1], "all": free, "none": []}[settings.targets]
    return [name for name in free if any(is_called(team, name, target) for target in settings.targets)]


def load_guidance(config: Config) -> dict[Layer, str]:
    """The guidance that each layer's updates get."""
    settings = config.cepo
    files: dict[Layer, Path | None] = {
        "coordinator": settings.coordinator_guidance,
        "executor": settings.executor_guidance,
    }
    shared, own = (
        _read(config.folder / path, f"{layer}_guidance") if path else default_guidance(layer)
        for layer, path in files.items()
    )
    assignments = {
        "aligned": (shared, own),
        "swapped": (own, shared),
        "coordinator": (shared, shared),
        "executor": (own, own),
        "none": ("", ""),
    }
    return dict(zip(files, assignments[settings.guidance], strict=True))


def load_coordinator(config: Config) -> str | None:
    """A coordinator from another task, if one is named."""
    if config.cepo.coordinator_from is None:
        return None
    if not config.cepo.coordinator:
        raise InputError("cepo.coordinator_from is set, but cepo.coordinator is false")
    path = config.folder / config.cepo.coordinator_from
    is_genome = path.suffix == ".json"
    text = read_genome_file(path).genome.coordinator if is_genome else _read(path, "coordinator_from")
    if not text:
        raise InputError(f"cepo.coordinator_from: the team in {path} has no coordinator")
    if cautious_token_count(text) >= COORDINATOR_TOKENS:
        raise InputError(f"cepo.coordinator_from: a coordinator must stay under {COORDINATOR_TOKENS} tokens")
    return text


def load_optimizer(config: Config) -> tuple[str, PromptOptimizer]:
    """Its name, and an instance with no history: a resume has to replay from the same state."""
    chosen = config.search.prompt_optimizer
    if isinstance(chosen, str):
        if chosen in OPTIMIZERS:
            return chosen, OPTIMIZERS[chosen]()
        if ":" not in chosen:
            raise InputError(
                f'search.prompt_optimizer is {chosen!r}; use {", ".join(OPTIMIZERS)} or "file.py:Class"'
            )
        chosen = load_function(chosen, config.folder)
    optimizer = chosen() if isinstance(chosen, type) else deepcopy(chosen)
    if not isinstance(optimizer, PromptOptimizer):
        raise InputError("search.prompt_optimizer needs a method `async def improve(self, problem)`")
    return type(optimizer).__name__, optimizer


def _read(path: Path, setting: str) -> str:
    with located(path):
        text = read_text(path).strip()
    if not text:
        raise InputError(f"cepo.{setting}: {path} is empty")
    return text
