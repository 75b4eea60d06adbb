"""Benchmarks on public data: a method's teams, scored on every audit row outside its budget."""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import Any, TypedDict

import evo_mas
from evo_mas.config.task_file import Config, load_config
from evo_mas.models.gateway import Gateway
from evo_mas.models.replicas import Transport
from evo_mas.runtime.team import Team
from evo_mas.sync import run_sync
from evo_mas.tasks.task import Task, load_task
from experiments.benchmark.files import RESULTS, cached, product_version, result_path
from experiments.peers.host import Host, Setup
from genomes.genome import Genome


class HeldOut(TypedDict, total=False):
    accuracy: float
    tokens: float  # a question
    usd: float
    dev: float  # our front's teams have these too
    dev_tokens: float
    dev_usd: float
    callers: int
    spent: float  # a peer's calls


@dataclass(frozen=True)
class Trial:
    """One task, model and seed. Each result is computed once, and an interrupted search goes on."""

    name: str
    settings: dict[str, Any]  # a task file's tables
    results: Path
    transport: Transport | None = None

    @cached_property
    def config(self) -> Config:
        return load_config(self.settings)

    @cached_property
    def task(self) -> Task:
        return load_task(self.config.task, self.config.folder)

    def ours(self, *, whole_front: bool = True) -> dict[str, Any]:
        """The `verdict`, the `calls` spent, and the `baseline`, the `selected` team and the `front`."""
        place = self._place(f"evo-mas/{product_version()}", whole_front)

        def search() -> dict[str, Any]:
            folder = result_path(*place).with_suffix("")
            run = evo_mas.run(self.config, folder, transport=self.transport)
            baseline, front = run.teams[run.record.baseline], run.front if whole_front else []
            records = {record.id: record for record in (baseline, run.selected, *front)}
            scored = {
                record.id: self._score([record.team])
                | {"dev": record.accuracy, "dev_tokens": record.tokens, "dev_usd": record.usd}
                | {"callers": len(record.team.callers)}
                for record in records.values()
            }
            teams = {"baseline": scored[baseline.id], "selected": scored[run.selected.id]}
            found = {"verdict": run.audit.verdict, "calls": run.spent.calls}
            return found | teams | {"front": [scored[record.id] for record in front]}

        return dict(cached(*place, search))

    def fixed(self, genome: Genome) -> HeldOut:
        place = self._place(f"hand-built/{product_version()}", genome.id)
        return HeldOut(**cached(*place, lambda: self._score([genome])))

    def peer(self, setup: Setup, *, constrained: bool = True) -> HeldOut:
        """It gets as many calls as we do. It may return a team for each row."""

        async def optimize() -> tuple[list[Genome], int]:
            async with Gateway(self.config.models, transport=self.transport) as gateway:
                host = Host(self.task, gateway.call, "calls", constrained)
                found = await host.optimize(setup, self.config.budget.calls, self.config.search.seed)
            return [host.genome(team) for team in (found if isinstance(found, list) else [found])], host.spent

        def compute() -> HeldOut:
            genomes, spent = run_sync(optimize())
            return self._score(genomes) | {"spent": spent}

        return HeldOut(**cached(*self._place(setup.environment, tuple(setup)), compute))

    def _place(self, method: str, key: object) -> tuple[Path, str, object]:
        # The rows stand for the task's path, which differs between machines.
        settings = self.settings | {"task": (self.task.data_hash, self.task.interface.description)}
        return self.results / "public" / method, f"{self.name}-{self.config.search.seed}", (settings, key)

    def _score(self, genomes: Sequence[Genome]) -> HeldOut:
        task = self.task
        teams = [Team(genome, task.interface, task.pool) for genome in genomes]

        async def score() -> list[tuple[float, float, float]]:
            figures = []
            async with Gateway(self.config.models, transport=self.transport) as gateway:
                for place, row in enumerate(task.audit):
                    trace = await teams[place % len(teams)].run(row.question, gateway.call)
                    scored = await task.metric.score(trace.reply, row, gateway.call)
                    figures.append((scored.value, trace.tokens, trace.usd))
            return figures

        accuracy, tokens, usd = map(fmean, zip(*run_sync(score()), strict=True))
        return HeldOut(accuracy=accuracy, tokens=tokens, usd=usd)


def make_parser(description: str | None, tasks: Sequence[str], seeds: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, required=True, help="the public data's folder")
    parser.add_argument("--tasks", nargs="+", choices=tasks, default=tasks)
    parser.add_argument("--seeds", type=int, default=seeds)
    parser.add_argument("--results", type=Path, default=RESULTS, help="keeps every run")
    return parser


def model_parser(
    description: str | None, tasks: Sequence[str], seeds: int, model: str, calls: int, peers: Sequence[str]
) -> argparse.ArgumentParser:
    parser, methods = make_parser(description, tasks, seeds), ["evo-mas", *peers]
    parser.add_argument("--model", default=model)
    parser.add_argument("--calls", type=int, default=calls)
    parser.add_argument("--methods", nargs="+", choices=methods, default=methods)
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the rows, for a quick try")
    return parser


def model_trials(args: argparse.Namespace, name: str, task: dict[str, Any], **search: Any) -> list[Trial]:
    """One for each seed, from the options of `model_parser`."""
    split = {part: int(rows * args.scale) for part, rows in task["split"].items()}
    tables = {"task": task | {"split": split}, "model": {"name": args.model}, "budget": {"calls": args.calls}}
    return [
        Trial(name, tables | {"search": search | {"seed": seed}}, args.results) for seed in range(args.seeds)
    ]


def best_on_dev(teams: Sequence[HeldOut], cost: str, limit: float) -> HeldOut | None:
    """A user's pick under a ceiling, which held-out rows have no part in."""
    affordable = (team for team in teams if team[f"dev_{cost}"] <= limit)
    return max(affordable, key=lambda team: team["dev"], default=None)


def by_seed(teams: Sequence[HeldOut | None], measure: str, form: str) -> str:
    return ", ".join(f"{team[measure]:{form}}" if team else "none" for team in teams)
