"""Calls a second beside dspy.Evaluate, and how full a run keeps an endpoint. Simulated service."""

import argparse
import statistics
import tempfile
from pathlib import Path
from typing import Any

from experiments.benchmark.files import table
from experiments.benchmark.summary import short
from experiments.peers import environments
from experiments.peers.host import Setup
from experiments.processes import Cost, evo_mas_run, service_stats, simulated_service
from experiments.simulator.task import write_task
from experiments.simulator.tickets import DESCRIPTION, make_rows
from experiments.simulator.worlds import LARGE, TUNING

WORLD = "topology"
SLOTS = 64
DSPY_CALLS = 1500
LEAST_RATIO = 3
LEAST_BUSY = {(32, 300_000): 0.7, (64, 3_000_000): 0.85}  # by slots and tokens


def our_run(slots: int, budget: dict[str, int], *service_options: str) -> tuple[Cost, Any]:
    """The whole command's cost, and the service's figures."""
    with tempfile.TemporaryDirectory() as name, simulated_service(WORLD, *service_options) as url:
        folder = Path(name)
        write_task(TUNING[WORLD], folder, url=url, model={"concurrency": slots}, budget=budget)
        return evo_mas_run(folder / "task.toml", folder / "run"), service_stats(url)


def dspy_rate(threads: int) -> float:
    """Times only the evaluation, after a warm-up, with DSPy's cache off: each choice favours DSPy."""
    job = {
        "description": DESCRIPTION,
        "rows": make_rows(TUNING[WORLD], DSPY_CALLS),
        "train": 0,
        "budget": 0,
        "seed": 0,
    }
    with simulated_service(WORLD) as url:
        setup = Setup("dspy", "seconds", {"url": url, "model": LARGE, "threads": threads})
        return DSPY_CALLS / float(
            environments.process(setup.environment).exchange(job | setup._asdict())["done"]
        )


def rate_row(calls: int, repeats: int) -> list[str]:
    runs = [our_run(SLOTS, {"calls": calls}) for _ in range(repeats)]
    ours = statistics.median(stats["calls"] / cost.seconds for cost, stats in runs)
    theirs = statistics.median(max(map(dspy_rate, (4, 16, SLOTS))) for _ in range(repeats))
    measure = f"Calls a second over {runs[0][1]['calls']:,} calls, against `dspy.Evaluate`"
    return [measure, f"{ours:,.0f} against {theirs:,.0f}: {ours / theirs:.1f} times", f"{LEAST_RATIO} times"]


def busy_row(slots: int, tokens: int) -> list[str]:
    _, stats = our_run(slots, {"tokens": tokens}, "--latency", "0.2", "--slots", str(slots))
    measure = f"Use of {slots} slots at {short(tokens)} tokens, with replies of 100 to 300 ms"
    return [measure, f"{stats['busy']:.0%}", f"{LEAST_BUSY[slots, tokens]:.0%}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=100_000, help="the run's budget; it may end sooner")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", choices=["rate", "busy"])
    args = parser.parse_args()
    rows = [] if args.only == "busy" else [rate_row(args.calls, args.repeats)]
    rows += [] if args.only == "rate" else [busy_row(*case) for case in LEAST_BUSY]
    print(table(["Simulated service", "Measured", "Target"], rows))


if __name__ == "__main__":
    main()
