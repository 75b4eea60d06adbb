"""CEPO's controls at one budget: optimizers with and without it, guidance, and schedules (simulated)."""

import tempfile
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

import evo_mas
from experiments.benchmark.command import make_bench, make_parser
from experiments.benchmark.files import RESULTS, publish, table
from experiments.benchmark.summary import difference, estimate, figures
from experiments.benchmark.trial import Result, Scored, judge
from experiments.simulator.service import Simulator
from experiments.simulator.task import write_task
from experiments.simulator.tickets import DESCRIPTION
from experiments.simulator.truth import INTERFACE, true_accuracy
from experiments.simulator.worlds import World
from genomes.file import GenomeFile, write_genome_file
from genomes.genome import Agent, Genome
from operators.optimizers.registry import OPTIMIZERS

START = Genome.build(
    [
        Agent("drafter", f"{DESCRIPTION} Propose a queue."),
        Agent("decider", f"{DESCRIPTION} Settle the queue."),
    ],
    [(0, 1)],
)
PAPER = {"targets": "first", "coordinator_iterations": 3, "executor_iterations": 3}
ALONE = {"coordinator": False, "guidance": "none", "executor_iterations": 6}  # CEPO's six iterations
DEFAULT = "pe2 + CEPO"
Variant = tuple[str, dict[str, Any], str]  # the optimizer, the [cepo] table, and what it is compared with
VARIANTS: dict[str, Variant] = {
    **{
        label: variant
        for name in OPTIMIZERS
        for label, variant in ((name, (name, ALONE, "")), (f"{name} + CEPO", (name, {}, name)))
    },
    # The coordinator reaches both agents, so this control asks whether that is all that it adds.
    "pe2 on both agents": ("pe2", ALONE | {"targets": "all", "executor_iterations": 3}, DEFAULT),
    "swapped guidance": ("pe2", {"guidance": "swapped"}, DEFAULT),
    "coordinator guidance for both": ("pe2", {"guidance": "coordinator"}, DEFAULT),
    "executor guidance for both": ("pe2", {"guidance": "executor"}, DEFAULT),
    "sequential, executor first": ("pe2", {"first": "executor"}, DEFAULT),
    "alternating, coordinator first": ("pe2", {"schedule": "alternating"}, DEFAULT),
    "alternating, executor first": ("pe2", {"schedule": "alternating", "first": "executor"}, DEFAULT),
}


def run_variant(world: World, variant: Variant, budget: int, seed: int) -> Result:
    simulator, (optimizer, cepo, _) = Simulator(world, seed), variant
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_genome_file(folder / "start.json", GenomeFile(START, INTERFACE))
        search = {"mode": "cepo", "prompt_optimizer": optimizer, "start": [str(folder / "start.json")]}
        task = write_task(
            world,
            folder,
            seed=seed,
            search=search | {"seed": seed},
            cepo=PAPER | cepo,
            budget={"tokens": budget},
        )
        run = evo_mas.run(task, folder / "run", transport=simulator, report=False)
    return judge(simulator, [selected := Scored(run.selected.team, run.selected.accuracy)], selected)


def world_table(kind: str, world: World, runs: dict[str, list[Result]]) -> str:
    rows = [["start", f"{true_accuracy(world, START):.3f}", "", "", ""]]
    for name, (_, _, control) in VARIANTS.items():
        accuracy = figures(runs[name], "accuracy")
        gap = f"{difference(accuracy, figures(runs[control], 'accuracy')):+} on {control}" if control else ""
        tokens, spent = (f"{fmean(figures(runs[name], measure)):,.0f}" for measure in ("tokens", "spent"))
        rows.append([name, f"{estimate(accuracy)}", gap, tokens, spent])
    return table([f"World: {kind}", "True accuracy", "Difference", "Tokens a question", "Spent"], rows)


def main(argv: list[str] | None = None) -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--budget", type=int, default=1_000_000, help="tokens")
    # The worlds in which prompts have most to learn.
    parser.set_defaults(kinds=["knowledge", "interaction"], seeds=20)
    args = parser.parse_args(argv)
    bench = make_bench(args)
    results = {
        kind: bench.over_seeds(
            {name: partial(run_variant, world, v, args.budget) for name, v in VARIANTS.items()}
        )
        for kind, world in bench.worlds.items()
    }
    heading = f"Simulated, {args.budget:,} tokens, {bench.seeds} seeds, paired 95% intervals."
    tables = (world_table(kind, bench.worlds[kind], runs) for kind, runs in results.items())
    folder = RESULTS if args.worlds == "report" else bench.results
    publish(folder, "cepo", results, "\n\n".join((heading, *tables)))


if __name__ == "__main__":
    main()
