"""Whether a real model learns from its own rewrites, with examples and retrieval off. GEPA runs beside it."""

import csv
from pathlib import Path
from typing import Any

from experiments.benchmark.files import table
from experiments.benchmark.held_out import Trial, by_seed, model_parser, model_trials
from experiments.intents import TASKS as INTENTS
from experiments.peers.simulated import gepa

MODEL = "local:ibm-granite/granite-3.3-2b-instruct"
WITHOUT = ["examples", "retrieval", "no_call"]
WORDS = ("walnut", "harbor", "violet", "copper", "meadow", "falcon", "lantern")  # unrelated to any intent


def renamed_snips(data: Path) -> dict[str, Any]:
    """No prior knowledge gives these labels, so all that a team scores above chance was learnt."""
    snips = INTENTS["snips"]
    with (data / snips.file).open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    names = dict(zip(sorted({row["label"] for row in rows}), WORDS, strict=True))
    renamed = [row | {"label": names[row["label"]]} for row in rows]
    return {
        "description": snips.description,
        "data": renamed,
        "metric": "label",
        "split": snips.split | {"audit": 150},
    }


def dates(data: Path) -> dict[str, Any]:
    """BIG-Bench Hard's date understanding: reasoning, where the other task is classification."""
    return {
        "description": "Work out the date.",
        "data": str(data.resolve() / "bbh" / "date_understanding.json"),
        "split": {"train": 75, "dev": 75, "audit": 100},
    }


TASKS = {"renamed-snips": renamed_snips, "dates": dates}


def task_rows(trials: list[Trial], methods: list[str]) -> list[list[str]]:
    found = {}
    if "evo-mas" in methods:
        runs = [trial.ours(whole_front=False) for trial in trials]
        found["baseline"] = [runs[0]["baseline"]]
        found[f"evo-mas: {', '.join(run['verdict'] for run in runs)}"] = [run["selected"] for run in runs]
    if "GEPA" in methods:
        # A grammar is what lets a small model give a label, but it leaves no room to work out a date.
        peers = [
            trial.peer(gepa(1, 3, 1, 25), constrained=trial.task.interface.extractor == "label")
            for trial in trials
        ]
        found[f"GEPA, up to {max(run['spent'] for run in peers):,} calls"] = peers
    return [
        [trials[0].name, method, by_seed(teams, "accuracy", ".1%"), by_seed(teams, "tokens", ".0f")]
        for method, teams in found.items()
    ]


def main(argv: list[str] | None = None) -> None:
    args = model_parser(__doc__, list(TASKS), 1, MODEL, 600, ["GEPA"]).parse_args(argv)
    rows = []
    for name in args.tasks:
        rows += task_rows(model_trials(args, name, TASKS[name](args.data), without=WITHOUT), args.methods)
    print(table(["Task", "Team", "Held-out accuracy", "Tokens a question"], rows))


if __name__ == "__main__":
    main()
