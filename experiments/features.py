"""Whether a search finds conditional teams, the one useful tool, and teams that hold a floor (simulated)."""

from statistics import fmean
from typing import Any

from experiments.benchmark.command import Bench, make_bench, make_parser
from experiments.benchmark.files import table
from experiments.benchmark.summary import difference, figures, short, verdict
from experiments.benchmark.trial import Result, search_world, within_tokens
from experiments.simulator.tickets import RARE
from experiments.simulator.tools import order_record
from experiments.simulator.truth import truth
from experiments.simulator.worlds import World

TOKEN_SHARE = 0.6
FLOOR = 0.6
RARE_SPLIT = {"train": 200, "dev": 400, "audit": 600}  # enough rows of the rare queue to measure its recall


def conditions(bench: Bench, world: World, budget: int) -> list[list[str]]:
    """The rivals are the search's most accurate team with conditions off, and the best built by hand."""
    runs = bench.over_seeds(
        {"on": bench.ours(world, budget), "off": bench.ours(world, budget, without=["conditions"])}
    )
    by_hand = max((t for t in bench.references(world) if not t["conditional"]), key=lambda t: t["accuracy"])
    searched = [max(run["front"], key=lambda team: team["dev"]) for run in runs["off"]]

    def row(name: str, rivals: list[Any], ours: list[Result]) -> list[str]:
        picks = (within_tokens(run, TOKEN_SHARE * t["tokens"]) for run, t in zip(ours, rivals, strict=True))
        gap = difference([team["accuracy"] if team else 0.0 for team in picks], figures(rivals, "accuracy"))
        return [
            f"Gap at {TOKEN_SHARE:.0%} of the tokens of the best unconditional team, {name}",
            f"{gap:+}: {verdict(gap)}",
        ]

    return [row("searched", searched, runs["on"]), row("hand-built", [by_hand] * bench.seeds, runs["on"])]


def tools_kept(world: World, seed: int, budget: int) -> list[str]:
    run, _ = search_world(world, seed, budget)
    return sorted(run.selected.team.tools)


def tool_choice(bench: Bench, world: World, budget: int) -> list[list[str]]:
    (kept,) = bench.over_seeds({"": bench.ours(world, budget, tools_kept)}).values()
    return [
        [
            "The selected team keeps the needed tool alone",
            f"{kept.count([order_record.__name__])} of {len(kept)}",
        ]
    ]


def under_floor(world: World, seed: int, budget: int, floor: float) -> dict[str, Any]:
    task = {"floors": {f"recall:{RARE}": floor}} if floor else {}
    run, _ = search_world(world, seed, budget, split=RARE_SPLIT, task=task)
    audited = run.audit.teams[run.selected.id]
    true = truth(world, run.selected.team, seed, 4000, **RARE_SPLIT)
    return true._asdict() | {"id": run.selected.id, "passed": all(check.held for check in audited.floors)}


def rare_class(bench: Bench, world: World, budget: int) -> list[list[str]]:
    trials = {floor: bench.ours(world, budget, under_floor, floor=floor) for floor in (0.0, FLOOR)}
    free, bound = bench.over_seeds(trials).values()
    changed = sum(a["id"] != b["id"] for a, b in zip(free, bound, strict=True))
    short_of = [run for run in bound if run["rare_recall"] < FLOOR]
    recalls = " to ".join(f"{fmean(figures(runs, 'rare_recall')):.2f}" for runs in (free, bound))
    return [
        [
            f"A recall floor of {FLOOR} changes the selected team",
            f"{changed} of {len(bound)}; true recall {recalls}",
        ],
        [
            "Teams truly under the floor; of those, the audit says so",
            f"{len(short_of)}; {figures(short_of, 'passed').count(False)}",
        ],
    ]


CHECKS = {"topology": conditions, "tools": tool_choice, "rare": rare_class}


def main(argv: list[str] | None = None) -> None:
    parser = make_parser(__doc__, list(CHECKS))
    parser.add_argument("--budget", type=int, default=2_000_000, help="tokens")
    args = parser.parse_args(argv)
    bench = make_bench(args)
    rows = [
        [kind, *row]
        for kind, world in bench.worlds.items()
        for row in CHECKS.get(kind, conditions)(bench, world, args.budget)
    ]
    print(f"Simulated, {short(args.budget)} tokens, {bench.seeds} seeds.\n")
    print(table(["World", "Check", "Result"], rows))


if __name__ == "__main__":
    main()
