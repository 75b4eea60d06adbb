"""Kill `evo-mas run` at random moments, resume it, and compare with an unbroken run. Simulated service.

python -m experiments.kills
"""

import argparse
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import evo_mas
from evo_mas.store.run import Run
from experiments.simulator.server import Server
from experiments.simulator.service import Simulator
from experiments.simulator.task import write_task
from experiments.simulator.worlds import TUNING

WORLD = TUNING["knowledge"]
CONCURRENCY = 24  # enough for jobs to overtake one another
SPLIT = {"train": 30, "dev": 40, "audit": 40}


def result_of(run: Run) -> dict[str, Any]:
    """All that a run decided and measured, without its clock times and its bill."""
    return {
        "record": run.record.model_dump(exclude={"settings", "task_file"}),
        "teams": {
            id_: team.model_dump(exclude={"seconds", "p95_seconds"}) for id_, team in run.teams.items()
        },
        "generations": run.generations,
        "proposals": run.proposals,
        "audits": run.audits,
    }


def start(task: Path, out: Path) -> subprocess.Popen[str]:
    command = [sys.executable, "-m", "evo_mas", "run", str(task), "--out", str(out)]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)


def finish(process: subprocess.Popen[str]) -> None:
    _, log = process.communicate()
    if process.returncode:
        raise SystemExit(f"evo-mas run ended with {process.returncode}:\n{log}")


def killed(process: subprocess.Popen[str], server: Server, requests: int, seconds: float) -> bool:
    """Kills it `seconds` after it has sent `requests` more. False if it finishes first."""
    due = server.requests + requests
    while server.requests < due and process.poll() is None:
        time.sleep(0.002)
    try:
        process.wait(seconds)
    except subprocess.TimeoutExpired:
        process.kill()
        process.communicate()
        return True
    finish(process)
    return False


def check_mode(mode: str, kills: int, rng: random.Random, folder: Path) -> bool:
    simulator = Simulator(WORLD, fresh=False)
    with Server(simulator, latency=0.002) as server:
        tables = {
            "search": {"mode": mode, "generations": 5},
            "model": {"concurrency": CONCURRENCY},
            "cepo": {"coordinator_iterations": 1, "executor_iterations": 2},
        }
        write_task(WORLD, folder, url=server.url, split=SPLIT, **tables)  # type: ignore[arg-type]
        task, began = folder / "task.toml", time.monotonic()
        finish(start(task, folder / "unbroken"))
        seconds, calls = time.monotonic() - began, simulator.calls
        expected = result_of(evo_mas.open_run(folder / "unbroken"))
        passed, done = True, 0
        while done < kills:
            out, before, here = folder / f"after-{done}-{rng.random()}", simulator.calls, 0
            while done + here < kills:
                # One in four goes by the clock alone, to land in start-up, replay or the report.
                by_clock = rng.random() < 0.25
                moment = (
                    (0, rng.uniform(0, seconds))
                    if by_clock
                    else (rng.randint(1, calls // 3), rng.random() / 20)
                )
                if not killed(start(task, out), server, *moment):
                    break
                here += 1
            finish(start(task, out))
            run, billed = evo_mas.open_run(out), simulator.calls - before
            same = result_of(run) == expected
            passed &= same and billed - calls <= here * CONCURRENCY and run.spent.calls >= billed
            done += here
            print(
                f"{mode}: {here} kills, identical {same}, {billed - calls} of {calls} calls paid twice "
                f"(limit {here * CONCURRENCY}), billed {billed}, booked {run.spent.calls}",
                flush=True,
            )
    return passed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=25, help="in each mode")
    parser.add_argument("--modes", nargs="+", default=["coevolve", "cepo"])
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    rng = random.Random(args.seed)
    with tempfile.TemporaryDirectory() as folder:
        passed = [check_mode(mode, args.kills, rng, Path(folder) / mode) for mode in args.modes]
    sys.exit(0 if all(passed) else 1)


if __name__ == "__main__":
    main()
