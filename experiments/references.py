"""The reference solutions of HumanEval and MBPP, loaded as published and scored by the `code` metric.

python -m experiments.references --data FOLDER
"""

import argparse
from pathlib import Path

from evo_mas.config.task import TaskSettings
from evo_mas.sync import gather, run_sync
from evo_mas.tasks.task import load_rows
from experiments.agreement import no_model

FILES = ("humaneval/HumanEval.jsonl.gz", "mbpp/sanitized-mbpp.json", "mbpp/mbpp.jsonl")


def measure(folder: Path, name: str) -> None:
    _, metric, rows = load_rows(TaskSettings(description="Write Python.", data=name, metric="code"), folder)
    metric.check()
    scores = run_sync(gather(*(metric.score(row.gold["solution"], row, no_model) for row in rows)))
    print(f"{name}: {sum(score.value for score in scores):.0f} of {len(rows)} pass", flush=True)
    for row, score in zip(rows, scores, strict=True):
        if not score.value:
            print(f"  row {row.line}: {score.feedback!r}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds humaneval/ and mbpp/")
    folder = parser.parse_args().data
    for name in FILES:
        measure(folder, name)


if __name__ == "__main__":
    main()
