"""Does trouble cost a search its result, and does `diagnose` give the right advice? Simulated service.

python -m experiments.robustness --seeds 10 --budgets 300000 2000000
"""

import argparse
import random
import tempfile
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

from joblib import Parallel, delayed

import evo_mas
from evo_mas.budget.limits import SLACK
from evo_mas.store.run import Run
from experiments.kills import finish, killed, start
from experiments.simulator.server import Faults, Server
from experiments.simulator.service import Simulator
from experiments.simulator.task import write_task
from experiments.simulator.truth import true_accuracy
from experiments.simulator.worlds import WORLDS, World

TROUBLES = ("faults", "kills", "clock")
FAULTS = Faults(rate_limit=0.1, server_error=0.1, broken_body=0.1)
KILLS = 4
SLOTS = 32
LATENCY = 0.3  # seconds, under a time limit
ROUNDS = 100  # of replies in turn that the limit allows, as in a minute at 0.6 seconds
USUAL_CALL = 400  # tokens
LARGE_GAIN = 0.15

Result = dict[str, Any]


def tables(seed: int, **budget: float) -> dict[str, Any]:
    return {"seed": seed, "search": {"seed": seed}, "model": {"concurrency": SLOTS}, "budget": budget}


def clean_run(world: World, seed: int, tokens: int, folder: Path) -> Run:
    task = write_task(world, folder, **tables(seed, tokens=tokens))
    return evo_mas.run(task, folder / "run", transport=Simulator(world, seed), progress=False, report=False)


def troubled_run(trouble: str, world: World, seed: int, tokens: int, folder: Path) -> tuple[Run, int]:
    """With the tokens that the service served."""
    simulator, budget = Simulator(world, seed), dict[str, float](tokens=tokens)
    if trouble == "clock":
        budget["minutes"] = ROUNDS * LATENCY / 60
    latency = {"clock": LATENCY, "kills": 0.02}.get(trouble, 0.0)
    with Server(simulator, latency=latency, faults=FAULTS if trouble == "faults" else None) as server:
        write_task(world, folder, url=server.url, **tables(seed, **budget))
        task, out, rng = folder / "task.toml", folder / "run", random.Random(seed)
        for _ in range(KILLS if trouble == "kills" else 0):
            killed(start(task, out), server, rng.randint(1, tokens // USUAL_CALL // KILLS), 0.001)
        finish(start(task, out))
    return evo_mas.open_run(out), simulator.tokens


def accuracy(run: Run, team: str, world: World, seed: int) -> float:
    return true_accuracy(world, run.teams[team].team, seed)


def compare(trouble: str, world: World, seed: int, tokens: int) -> Result:
    with tempfile.TemporaryDirectory() as folder:
        troubled, served = troubled_run(trouble, world, seed, tokens, Path(folder, "troubled"))
        clean = clean_run(world, seed, int(served / (1 - SLACK)), Path(folder, "clean"))
    return {
        "troubled": accuracy(troubled, troubled.record.selected, world, seed),
        "clean": accuracy(clean, clean.record.selected, world, seed),
        "served": served / tokens,
        "alone": troubled.record.front == [troubled.record.baseline],
        "over": troubled.spent.tokens > tokens,
    }


def diagnosis(world: World, seed: int, tokens: int) -> Result:
    with tempfile.TemporaryDirectory() as folder:
        task = write_task(world, Path(folder), **tables(seed, tokens=tokens))
        found = evo_mas.diagnose(task, Path(folder, "diagnosis"), transport=Simulator(world, seed))
        run = clean_run(world, seed, tokens, Path(folder, "search"))
    baseline = accuracy(run, run.record.baseline, world, seed)
    return {
        "search gain": accuracy(run, run.record.selected, world, seed) - baseline,
        "headroom": found.headroom.worthwhile,
        "false": found.headroom.worthwhile
        and true_accuracy(world, found.headroom.best.team, seed) <= baseline,
        "keep": found.advice == "keep the baseline",
        "share": found.spent.tokens / tokens,
    }


def column(results: list[Result], name: str) -> list[float]:
    return [result[name] for result in results]


def trouble_line(results: list[Result]) -> str:
    gaps = [100 * (result["troubled"] - result["clean"]) for result in results]
    error = stdev(gaps) / len(gaps) ** 0.5 if len(gaps) > 1 else float("nan")
    return (
        f"true accuracy {fmean(column(results, 'troubled')):.1%}, {fmean(gaps):+.1f} ± {error:.1f} points "
        f"against a clean run; served {fmean(column(results, 'served')):.0%} of the budget; "
        f"{sum(column(results, 'alone'))} of {len(results)} ended with the baseline alone, "
        f"{sum(column(results, 'over'))} overspent"
    )


def diagnosis_line(results: list[Result]) -> str:
    gain = fmean(column(results, "search gain"))
    return (
        f"a search gains {100 * gain:.1f} points{' (large)' * (gain >= LARGE_GAIN)}; headroom found in "
        f"{sum(column(results, 'headroom'))} of {len(results)}, {sum(column(results, 'false'))} false; "
        f"{sum(column(results, 'keep'))} said keep the baseline; "
        f"spent at most {max(column(results, 'share')):.0%}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--budgets", type=int, nargs="+", default=[300_000, 2_000_000], help="tokens")
    parser.add_argument(
        "--checks", nargs="+", choices=[*TROUBLES, "diagnose"], default=[*TROUBLES, "diagnose"]
    )
    parser.add_argument("--set", choices=list(WORLDS), default="report", help="of worlds")
    parser.add_argument("--world", default="knowledge", help="for the troubled runs")
    parser.add_argument("--diagnosed", nargs="+", help="worlds to diagnose, at the largest budget [all]")
    parser.add_argument("--jobs", type=int, default=1)
    args = parser.parse_args()
    worlds, seeds, parallel = WORLDS[args.set], range(args.seeds), Parallel(args.jobs)
    print(f"Simulated; {args.seeds} seeds; {args.set} worlds.")
    for tokens in args.budgets:
        for trouble in (check for check in args.checks if check in TROUBLES):
            results = parallel(delayed(compare)(trouble, worlds[args.world], seed, tokens) for seed in seeds)
            print(f"{trouble}, {tokens:,} tokens: {trouble_line(results)}", flush=True)
    for name in (args.diagnosed or worlds) if "diagnose" in args.checks else ():
        results = parallel(delayed(diagnosis)(worlds[name], seed, max(args.budgets)) for seed in seeds)
        print(f"diagnose, {name}: {diagnosis_line(results)}", flush=True)


if __name__ == "__main__":
    main()
