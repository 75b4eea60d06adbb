"""Our search at a quarter and an eighth of the tokens, against the best peer in each world (simulated)."""

from dataclasses import replace
from functools import partial
from itertools import product, takewhile
from pathlib import Path
from statistics import fmean

from experiments.benchmark.command import LEARNABLE_KINDS, Bench, make_bench, make_parser
from experiments.benchmark.files import cached, result_path, table
from experiments.benchmark.summary import difference, figures, short, verdict
from experiments.benchmark.trial import Result, within_tokens
from experiments.peers.simulated import SETUPS, run_peer
from experiments.simulator.worlds import World

Runs = dict[str, list[Result]]  # by set-up, then seed


def peer_trial(folder: Path, world: World, name: str, budget: int, seed: int) -> Result:
    compute = partial(run_peer, world, seed, budget, SETUPS[name])
    return Result(**cached(*_place(folder, world, name, budget, seed), compute))


def stored_runs(bench: Bench, world: World, names: list[str], budget: int) -> Runs:
    """The first seeds, as far as every set-up has finished them."""

    def finished(seed: int) -> bool:
        return all(result_path(*_place(bench.results, world, name, budget, seed)).exists() for name in names)

    seeds = list(takewhile(finished, range(bench.seeds)))
    return {name: [peer_trial(bench.results, world, name, budget, seed) for seed in seeds] for name in names}


def best_setups(runs: Runs) -> Runs:
    """For each peer, the set-up with the best mean true accuracy: a hindsight that no user has."""
    ranked = sorted(runs, key=lambda name: _mean(runs[name]))
    best = {name.split()[0]: runs[name] for name in ranked}
    return {peer: best[peer] for peer in dict.fromkeys(name.split()[0] for name in runs)}


def world_row(peers: Runs, ours: dict[int, list[Result]]) -> list[str]:
    """Gaps are to the best peer, for our pick among the teams that use no more than its team did."""
    rival, largest = max(peers.values(), key=_mean), ours[max(ours)]
    gaps = []
    for runs in ours.values():
        picks = (within_tokens(own, peer["tokens"]) for own, peer in zip(runs, rival, strict=True))
        gaps.append(
            difference([team["accuracy"] if team else 0.0 for team in picks], figures(rival, "accuracy"))
        )
    cells = [f"{_mean(runs):.2f} ({_mean(runs, 'tokens'):.0f})" for runs in (*peers.values(), largest)]
    return [*cells, *(f"{gap:+}" for gap in gaps), verdict(gaps[-1])]


def _mean(runs: list[Result], measure: str = "accuracy") -> float:
    return fmean(figures(runs, measure))


def _place(folder: Path, world: World, name: str, budget: int, seed: int) -> tuple[Path, str, object]:
    return folder / name.split()[0], f"{world.kind}-{seed}-{budget}", (world, tuple(SETUPS[name]))


def main(argv: list[str] | None = None) -> None:
    parser = make_parser(__doc__, LEARNABLE_KINDS, seeds=20)
    parser.add_argument("--budget", type=int, default=2_000_000, help="the peers' tokens")
    parser.add_argument("--peers", nargs="+", help="only the set-ups whose names start so")
    stages = parser.add_mutually_exclusive_group()
    stages.add_argument("--fill", action="store_true", help="only run the peers")
    stages.add_argument(
        "--stored", action="store_true", help="run no peer; use the seeds that they have finished"
    )
    args = parser.parse_args(argv)
    bench, names = make_bench(args), [name for name in SETUPS if name.startswith(tuple(args.peers or [""]))]
    if not args.stored:
        cells = product(bench.worlds.values(), names)
        bench.over_seeds({cell: partial(peer_trial, bench.results, *cell, args.budget) for cell in cells})
    if args.fill:
        return
    stored = {kind: stored_runs(bench, world, names, args.budget) for kind, world in bench.worlds.items()}
    seeds = min(len(runs[names[0]]) for runs in stored.values())
    if seeds < 2:
        parser.error("the peers have not finished two seeds of every world; run them with --fill")
    bench, budgets, rows = replace(bench, seeds=seeds), (args.budget // 8, args.budget // 4), []
    for kind, world in bench.worlds.items():
        peers = best_setups({name: runs[:seeds] for name, runs in stored[kind].items()})
        rows.append([kind, *world_row(peers, bench.over_seeds({b: bench.ours(world, b) for b in budgets}))])
    header = ["World", *(f"{peer}, {short(args.budget)}" for peer in peers), f"evo-mas, {short(budgets[-1])}"]
    print(f"Simulated, {seeds} seeds.\n")
    print(table([*header, *(f"Gap at {short(budget)}" for budget in budgets), "Target"], rows))


if __name__ == "__main__":
    main()
