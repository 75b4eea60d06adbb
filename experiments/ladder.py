"""What doubling the budget buys, and how near the search comes to teams built by hand (simulated)."""

from itertools import pairwise, product
from statistics import fmean

from evo_mas.config.models import ModelSettings
from experiments.benchmark.command import LEARNABLE_KINDS, Bench, make_bench, make_parser
from experiments.benchmark.files import table
from experiments.benchmark.reference import best_within
from experiments.benchmark.summary import difference, estimate, figures, short
from experiments.benchmark.trial import Result

BUDGETS = [125_000 * 2**step for step in range(6)]
CONCURRENCIES = [32, 8, 128]
MEASURES = ("accuracy", "hypervolume")
MOST_BEHIND = {500_000: 0.05, 2_000_000: 0.02}  # the best hand-built team of the same cost
Runs = dict[tuple[str, int, int], list[Result]]  # by world, concurrency and budget, then seed


def ladder_table(runs: Runs) -> str:
    """Means over the worlds. A fall is one world's loss beyond noise at one doubling."""
    kinds, concurrencies, budgets = (list(dict.fromkeys(axis)) for axis in zip(*runs, strict=True))
    rows = []
    for measure, slots in product(MEASURES, concurrencies):
        values = {(kind, b): figures(runs[kind, slots, b], measure) for kind, b in product(kinds, budgets)}
        falls = [
            f"{kind} at {short(high)}"
            for kind, (low, high) in product(kinds, pairwise(budgets))
            if difference(values[kind, high], values[kind, low]).below_zero
        ]
        means = (f"{fmean(fmean(values[kind, budget]) for kind in kinds):.3f}" for budget in budgets)
        rows.append([measure, str(slots), *means, ", ".join(falls) or "none"])
    return table(["True", "Concurrency", *map(short, budgets), "Falls"], rows)


def reference_table(bench: Bench, runs: Runs, slots: int, budgets: list[int]) -> str:
    rows = []
    for budget in budgets:
        gaps = {}
        for kind, world in bench.worlds.items():
            teams = bench.references(world)
            gaps[kind] = estimate(
                run["accuracy"] - best_within(teams, run["tokens"])["accuracy"]
                for run in runs[kind, slots, budget]
            )
        missed = [f"{kind} {gap.mean:+.3f}" for kind, gap in gaps.items() if gap.mean < -MOST_BEHIND[budget]]
        mean = fmean(gap.mean for gap in gaps.values())
        rows.append(
            [short(budget), f"{mean:+.3f}", f"{-MOST_BEHIND[budget]:+.2f}", ", ".join(missed) or "none"]
        )
    return table(["Budget", "Mean gap to hand-built", "Target", "Worlds that miss it"], rows)


def _settings(slots: int) -> dict[str, int]:
    """None for the default, whose runs the other benchmarks share."""
    return {} if slots == ModelSettings.model_fields["concurrency"].default else {"concurrency": slots}


def main(argv: list[str] | None = None) -> None:
    parser = make_parser(__doc__, LEARNABLE_KINDS, seeds=20)
    parser.add_argument("--budgets", type=int, nargs="+", default=BUDGETS)
    parser.add_argument("--concurrency", type=int, nargs="+", default=CONCURRENCIES)
    args = parser.parse_args(argv)
    bench = make_bench(args)
    runs = bench.over_seeds(
        {
            (kind, slots, budget): bench.ours(bench.worlds[kind], budget, **_settings(slots))
            for kind, slots, budget in product(bench.worlds, args.concurrency, sorted(args.budgets))
        }
    )
    print(f"Simulated, {len(bench.worlds)} worlds, {bench.seeds} seeds.\n\n{ladder_table(runs)}")
    if judged := [budget for budget in MOST_BEHIND if budget in args.budgets]:
        print(f"\n{reference_table(bench, runs, args.concurrency[0], judged)}")


if __name__ == "__main__":
    main()
