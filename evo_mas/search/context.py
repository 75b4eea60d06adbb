"""What a search reads and never changes."""

import zlib
from dataclasses import dataclass, field

import numpy as np

from evo_mas.config.search import SearchSettings
from evo_mas.config.task_file import Config
from evo_mas.runtime.tools.toolbox import Toolbox
from evo_mas.tasks.task import Task
from genomes.genome import Candidate
from operators.admissibility import Rules


@dataclass(frozen=True)
class SearchContext:
    """A run's inputs, loaded and checked."""

    config: Config
    task: Task
    starts: tuple[Candidate, ...]  # the baseline first
    rules: Rules
    inherited_rows: frozenset[str]  # those that shaped teams from elsewhere
    tools: Toolbox = field(default_factory=lambda: Toolbox(()))
    stage: int = 0  # its index in the run
    system_version: str = ""  # of a user's own system

    @property
    def settings(self) -> SearchSettings:
        return self.config.search

    @property
    def references(self) -> tuple[Candidate, ...]:
        """With the user's prompt as the baseline, the first `start` team may be the one that is deployed."""
        return self.starts[1:2] if self.task.prompt is not None else ()

    @property
    def noisy(self) -> bool:
        return self.config.noisy

    def rng(self, *labels: int | str) -> np.random.Generator:
        """A stream of its own for each use, so that no draw depends on the order of others."""
        numbers = [zlib.crc32(label.encode()) if isinstance(label, str) else label for label in labels]
        return np.random.default_rng([self.settings.seed, self.stage, *numbers])
