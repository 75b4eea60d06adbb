"""What a part of the search adds: the search with it, less the search without it (simulated)."""

from itertools import product
from statistics import fmean
from typing import get_args

from evo_mas.config.search import Part
from experiments.benchmark.command import LEARNABLE_KINDS, make_bench, make_parser
from experiments.benchmark.files import table
from experiments.benchmark.summary import Estimate, difference, short
from experiments.benchmark.trial import Result

Runs = dict[tuple[str, str], list[Result]]  # by world and the part switched off, then seed
NOTHING = ""


def gain(runs: Runs, part: str, measure: str) -> Estimate:
    """A seed's mean over the worlds is one observation."""

    def means(off: str) -> list[float]:
        worlds = (seeds for (_, lacks), seeds in runs.items() if lacks == off)
        return [fmean(run[measure] for run in seed) for seed in zip(*worlds, strict=True)]

    return difference(means(NOTHING), means(part))


def main(argv: list[str] | None = None) -> None:
    parser = make_parser(__doc__, LEARNABLE_KINDS, seeds=20)
    parser.add_argument("--budget", type=int, default=500_000, help="tokens")
    parser.add_argument("--parts", nargs="+", choices=get_args(Part), default=["crossover", "control"])
    args = parser.parse_args(argv)
    bench = make_bench(args)
    runs = bench.over_seeds(
        {
            (kind, part): bench.ours(bench.worlds[kind], args.budget, **({"without": [part]} if part else {}))
            for kind, part in product(bench.worlds, [NOTHING, *args.parts])
        }
    )
    rows = []
    for part in args.parts:
        volume = gain(runs, part, "hypervolume")
        shown = "yes" if volume.mean > volume.margin else "no"
        rows.append([f"`{part}`", f"{gain(runs, part, 'accuracy'):+}", f"{volume:+}", shown])
    print(f"Simulated, {short(args.budget)} tokens, {len(bench.worlds)} worlds, {bench.seeds} seeds.\n")
    print(table(["Part", "Accuracy added", "Hypervolume added", "Beyond noise"], rows))


if __name__ == "__main__":
    main()
