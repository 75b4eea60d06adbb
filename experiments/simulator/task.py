"""A world as a task that the product can run."""

import csv
import inspect
import tempfile
from functools import lru_cache
from pathlib import Path
from typing import Any

import tomli_w

from evo_mas.config.task_file import load_config
from evo_mas.tasks.task import Task, load_task
from experiments.simulator.tickets import DESCRIPTION, make_rows
from experiments.simulator.tools import TOOLS
from experiments.simulator.worlds import LARGE, SMALL, World

SPLIT = {"train": 100, "dev": 100, "audit": 200}
PRICES = {LARGE: {"input": 1.0, "output": 4.0}, SMALL: {"input": 0.2, "output": 0.8}}
NO_ENDPOINT = "http://127.0.0.1:9/v1"  # never contacted: a transport replaces HTTP


def write_task(
    world: World,
    folder: Path,
    *,
    url: str = NO_ENDPOINT,
    split: dict[str, int] = SPLIT,
    seed: int = 0,
    mixed: bool = False,
    **tables: dict[str, Any],
) -> dict[str, Any]:
    """Write `tickets.csv` and `task.toml`, and return the same settings as a dict.

    `seed` draws the rows, `mixed` lists both models with prices, and `tables` such as `search` and
    `budget` are merged in.
    """
    folder.mkdir(parents=True, exist_ok=True)
    data = (folder / "tickets.csv").resolve()
    with data.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, ["text", "label"])
        writer.writeheader()
        writer.writerows(make_rows(world, sum(split.values()), seed))
    columns = {"data": str(data), "input": "text", "answer": "label"}
    config: dict[str, Any] = {
        "task": {"description": DESCRIPTION, **columns, "metric": "label", "split": split},
        "model": {"name": LARGE, "base_url": url},
    }
    if world.on_record:
        config["task"]["tools"] = [f"{inspect.getfile(tool)}:{tool.__name__}" for tool in TOOLS]
    for name, table in tables.items():
        config[name] = config.get(name, {}) | table
    if mixed:
        config["model"] = [config["model"] | {"name": name, "prices": PRICES[name]} for name in PRICES]
    (folder / "task.toml").write_text(tomli_w.dumps(config), encoding="utf-8")
    return config


@lru_cache(maxsize=64)
def loaded_task(world: World, seed: int = 0, **split: int) -> Task:
    """The rows and splits that a run of `write_task` has."""
    with tempfile.TemporaryDirectory() as scratch:
        config = load_config(write_task(world, Path(scratch), seed=seed, split=split or SPLIT))
        return load_task(config.task, config.folder)
