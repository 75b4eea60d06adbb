"""Small studies over HTTP, against a simulated service whose replies depend only on the request."""

import tomli_w

from experiments.simulator.server import Server
from experiments.simulator.service import Simulator
from experiments.simulator.task import write_task
from experiments.simulator.worlds import LARGE, TUNING

WORLD = TUNING["knowledge"]
SPLIT = {"train": 12, "dev": 12, "audit": 16}
SEARCH = {"search": {"generations": 1, "max_agents": 2, "without": ["no_call", "constrained_answers"]}}


def service(**options):
    return Server(Simulator(WORLD, fresh=False), **options)


def write_study(folder, url, *, concurrency=8, **tables):
    """A study of one task, `tickets`. A second, in the folder `other`, is there to be listed."""
    for seed, name in enumerate(("tickets", "other")):
        task = write_task(WORLD, folder / name, url=url, split=SPLIT, seed=seed)
        task["task"]["data"] = "tickets.csv"
        (folder / name / "task.toml").write_text(tomli_w.dumps(task))
    model = {"name": LARGE, "base_url": url, "concurrency": concurrency, "max_tokens": 300}
    model |= tables.pop("model", {})
    study = {"tasks": {"tickets": "tickets/task.toml"}, "model": model, **tables}
    (folder / "study.toml").write_text(tomli_w.dumps(study))
    return folder / "study.toml"
