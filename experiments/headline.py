"""Our search at a quarter and an eighth of the tokens, against the best peer in each world (simulated)."""

from functools import partial
from itertools import product
from pathlib import Path
from statistics import fmean

from experiments.benchmark.command import LEARNABLE_KINDS, make_bench, make_parser
from experiments.benchmark.files import cached, table
from experiments.benchmark.summary import difference, figures, short, verdict
from experiments.benchmark.trial import Result, within_tokens
from experiments.peers.simulated import SETUPS, run_peer
from experiments.simulator.worlds import World

Runs = dict[str, list[Result]]  # by set-up, then seed


def peer_trial(results: Path, world: World, name: str, budget: int, seed: int) -> Result:
    folder, key = results / name.split()[0], (world, tuple(SETUPS[name]))
    compute = partial(run_peer, world, seed, budget, SETUPS[name])
    return Result(**cached(folder, f"{world.kind}-{seed}-{budget}", key, compute))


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


def main(argv: list[str] | None = None) -> None:
    parser = make_parser(__doc__, LEARNABLE_KINDS, seeds=20)
    parser.add_argument("--budget", type=int, default=2_000_000, help="the peers' tokens")
    parser.add_argument("--peers", nargs="+", help="only the set-ups whose names start so")
    parser.add_argument("--fill", action="store_true", help="only run the peers")
    args = parser.parse_args(argv)
    bench, names = make_bench(args), [name for name in SETUPS if name.startswith(tuple(args.peers or [""]))]
    if not names:
        parser.error(f"the peers' set-ups are: {'; '.join(SETUPS)}")
    cells = product(bench.worlds.values(), names)
    runs = bench.over_seeds({cell: partial(peer_trial, bench.results, *cell, args.budget) for cell in cells})
    if args.fill:
        return
    budgets, rows = (args.budget // 8, args.budget // 4), []
    for kind, world in bench.worlds.items():
        peers = best_setups({name: runs[world, name] for name in names})
        rows.append([kind, *world_row(peers, bench.over_seeds({b: bench.ours(world, b) for b in budgets}))])
    header = ["World", *(f"{peer}, {short(args.budget)}" for peer in peers), f"evo-mas, {short(budgets[-1])}"]
    print(f"Simulated, {bench.seeds} seeds.\n")
    print(table([*header, *(f"Gap at {short(budget)}" for budget in budgets), "Target"], rows))


if __name__ == "__main__":
    main()
