"""Co-evolve the prompts and the communication graph of a team of LLM agents."""

from importlib import import_module
from typing import Any

__version__ = "0.2.0"

# Names load on first use, so that deploying a team never imports the search stack.
_HOMES = {
    "Agent": "genomes.genome",
    "Genome": "genomes.genome",
    "Lesson": "genomes.genome",
    "Condition": "genomes.genome",
    "GenomeError": "genomes.genome",
    "WorkedExample": "genomes.genome",
    "SearchSpace": "operators.space",
    "repair": "operators.repair",
    "System": "evo_mas.runtime.system.system",
    "Client": "evo_mas.runtime.system.client",
    "AsyncClient": "evo_mas.runtime.system.client",
    "Question": "evo_mas.tasks.rows",
    "Step": "genomes.trace",
    "Trace": "genomes.trace",
    "Problem": "operators.optimizers.protocol",
    "PromptOptimizer": "operators.optimizers.protocol",
    "InputError": "evo_mas.errors",
    "Paused": "evo_mas.errors",
    "Rows": "evo_mas.store.row_results",
    "Run": "evo_mas.store.run",
    "open_run": "evo_mas.report.notebook",
    "Progress": "evo_mas.search.journal",
    "init": "evo_mas.tasks.proposal",
    "run": "evo_mas.runs.run",
    "arun": "evo_mas.runs.run",
    "diagnose": "evo_mas.runs.diagnose",
    "adiagnose": "evo_mas.runs.diagnose",
    "replacement_bound": "landscape.bounds",
    "estimate": "evo_mas.runs.estimate",
    "score": "evo_mas.tasks.metrics.scoring",
    "ascore": "evo_mas.tasks.metrics.scoring",
    "export": "evo_mas.deploy.export",
    "aexport": "evo_mas.deploy.export",
    "eval": "evo_mas.deploy.evaluation",
    "aeval": "evo_mas.deploy.evaluation",
    "load": "evo_mas.deploy.library",
    "LoadedTeam": "evo_mas.deploy.library",
    "ask": "evo_mas.deploy.library",
    "aask": "evo_mas.deploy.library",
    "Answer": "evo_mas.deploy.answer",
    "ask_file": "evo_mas.deploy.batch",
    "aask_file": "evo_mas.deploy.batch",
    "serve": "evo_mas.deploy.server",
    "aserve": "evo_mas.deploy.server",
    "study": "evo_mas.studies.running",
    "astudy": "evo_mas.studies.running",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'evo_mas' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
