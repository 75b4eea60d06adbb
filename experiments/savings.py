"""What each saving contributes: the search with it, less the search without it, at one budget (simulated)."""

from functools import partial
from statistics import fmean
from typing import get_args

from evo_mas.config.search import Saving
from experiments.benchmark.command import make_bench, make_parser
from experiments.benchmark.files import publish, table
from experiments.benchmark.plots import effects
from experiments.benchmark.summary import Estimate, difference, estimate, figures
from experiments.benchmark.trial import MEASURES, Result, run_product

NOTHING = "nothing"
OVERALL = "all worlds"
Runs = dict[str, list[Result]]  # by what is switched off, then seed


def contributions(worlds: dict[str, Runs], measure: str) -> dict[str, dict[str, Estimate]]:
    values = {kind: {off: figures(r, measure) for off, r in runs.items()} for kind, runs in worlds.items()}
    # A seed's mean over the worlds is one observation.
    values[OVERALL] = {
        off: [fmean(seed) for seed in zip(*(world[off] for world in values.values()), strict=True)]
        for off in next(iter(worlds.values()))
    }
    return {
        kind: {off: difference(world[NOTHING], world[off]) for off in world if off != NOTHING}
        for kind, world in values.items()
    }


def contribution_table(worlds: dict[str, Runs], measure: str) -> str:
    gains = contributions(worlds, measure)
    whole = ["Every saving on", *(f"{estimate(figures(r[NOTHING], measure))}" for r in worlds.values()), ""]
    rows = [[f"`{off}` adds", *(f"{world[off]:+}" for world in gains.values())] for off in gains[OVERALL]]
    return table([MEASURES[measure], *gains], [whole, *rows])


def main(argv: list[str] | None = None) -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--budget", type=int, default=1_000_000, help="tokens")
    parser.add_argument("--savings", nargs="+", choices=get_args(Saving), default=get_args(Saving))
    args = parser.parse_args(argv)
    bench = make_bench(args)
    variants = {NOTHING: []} | {saving: [saving] for saving in args.savings}
    worlds = {
        kind: bench.over_seeds(
            {
                name: partial(run_product, world, budget=args.budget, without=off)
                for name, off in variants.items()
            }
        )
        for kind, world in bench.worlds.items()
    }
    heading = f"Simulated, {args.budget:,} tokens, {bench.seeds} seeds, paired 95% intervals."
    tables = (contribution_table(worlds, measure) for measure in MEASURES)
    publish(bench.results, "savings", worlds, "\n\n".join((heading, *tables)))
    label = f"True accuracy that a saving adds at {args.budget:,} tokens"
    effects(bench.images / "savings.png", contributions(worlds, "accuracy"), label)


if __name__ == "__main__":
    main()
