"""Time loading, checking and splitting a generated label task in each format.

python -m experiments.loading
"""

import argparse
import random
import statistics
import tempfile
import time
from pathlib import Path

import pandas as pd  # type: ignore[import-untyped]

from evo_mas.config.task import TaskSettings
from evo_mas.tasks.task import load_task
from experiments.benchmark.files import table

WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "parquet": lambda frame, path: frame.to_parquet(path),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
}


def generated(rows: int) -> pd.DataFrame:
    rng = random.Random(0)
    words = ["".join(rng.choices("abcdefghijklmnop", k=rng.randint(2, 9))) for _ in range(5000)]
    return pd.DataFrame(
        {"text": " ".join(rng.choices(words, k=20)), "label": f"queue_{rng.randrange(20)}"}
        for _ in range(rows)
    )


def timed(path: Path) -> tuple[float, float]:
    wall, cpu = time.perf_counter(), time.process_time()
    load_task(TaskSettings(data=path, metric="label"), Path())
    return time.perf_counter() - wall, time.process_time() - cpu


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    frame = generated(arguments.rows)
    lines = []
    with tempfile.TemporaryDirectory() as scratch:
        for ending, write in WRITERS.items():
            write(frame, path := Path(scratch) / f"rows.{ending}")
            wall, cpu = map(
                statistics.median, zip(*(timed(path) for _ in range(arguments.repeats)), strict=True)
            )
            lines.append([ending, f"{path.stat().st_size / 1e6:.0f}", f"{wall:.1f}", f"{cpu:.1f}"])
    print(table(["Format", "MB", "Seconds", "CPU seconds"], lines))


if __name__ == "__main__":
    main()
