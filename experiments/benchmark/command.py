"""The options and the plumbing that the simulated benchmarks share."""

import argparse
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from joblib import Parallel, delayed

from experiments.benchmark.files import RESULTS, cached, product_version
from experiments.benchmark.reference import Reference, references
from experiments.benchmark.trial import run_product
from experiments.simulator.worlds import TUNING, WORLDS, World

Key = TypeVar("Key", bound=Hashable)
BASIC_KINDS = ("knowledge", "topology", "interaction", "single", "flat")
LEARNABLE_KINDS = tuple(kind for kind in TUNING if kind != "flat")


@dataclass(frozen=True)
class Bench:
    worlds: dict[str, World]
    seeds: int
    jobs: int
    results: Path

    def over_seeds(self, trials: Mapping[Key, Callable[[int], Any]]) -> dict[Key, list[Any]]:
        """Each trial's result for every seed. All trials finish one seed before the next starts."""
        calls = (delayed(trial)(seed) for seed in range(self.seeds) for trial in trials.values())
        done = Parallel(self.jobs)(calls)
        return {key: done[place :: len(trials)] for place, key in enumerate(trials)}

    def ours(
        self, world: World, budget: int, trial: Callable[..., Any] = run_product, **settings: Any
    ) -> Callable[[int], Any]:
        """`trial(world, seed, budget, **settings)` for a seed, computed once for this product."""
        return partial(_ours, self.results / "evo-mas" / product_version(), trial, world, budget, settings)

    def references(self, world: World) -> list[Reference]:
        key = (world, product_version())
        return list(cached(self.results / "hand-built", world.kind, key, partial(references, world)))


def make_parser(
    description: str | None, kinds: Sequence[str] = BASIC_KINDS, seeds: int = 10
) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--worlds", choices=WORLDS, default="tuning")
    parser.add_argument("--kinds", choices=TUNING, nargs="+", default=kinds)
    parser.add_argument("--seeds", type=_at_least_two, default=seeds)
    parser.add_argument("--jobs", type=int, default=1, help="runs at once")
    parser.add_argument("--results", type=Path, default=RESULTS, help="keeps every finished run")
    return parser


def make_bench(args: argparse.Namespace) -> Bench:
    worlds = {kind: WORLDS[args.worlds][kind] for kind in args.kinds}
    return Bench(worlds, args.seeds, args.jobs, args.results / args.worlds)


def _ours(folder: Path, trial: Any, world: World, budget: int, settings: dict[str, Any], seed: int) -> Any:
    key = (trial.__name__, world, sorted(settings.items()))
    return cached(
        folder, f"{world.kind}-{seed}-{budget}", key, partial(trial, world, seed, budget, **settings)
    )


def _at_least_two(text: str) -> int:
    if int(text) < 2:
        raise argparse.ArgumentTypeError("an interval needs at least 2 seeds")
    return int(text)
