"""A small whole run against the simulated service, whose replies depend only on the request."""

import asyncio
import os
import sys

import evo_mas
from evo_mas.cli import app
from experiments.simulator.service import Simulator
from experiments.simulator.task import write_task
from experiments.simulator.worlds import TUNING

WORLD = TUNING["knowledge"]
CONCURRENCY = 4
SPLIT = {"train": 12, "dev": 12, "audit": 12}
UNCAPPED = {"generations": None}


class Trial:
    def __init__(self, folder, mode):
        self.folder, self.mode = folder, mode
        self.task, self.out = folder / "task.toml", folder / "run"
        self.service = Simulator(WORLD, fresh=False)
        self.configure()

    def configure(self, *, search=(), model=(), split=SPLIT, **options):
        search = {"mode": self.mode, "generations": 2, "max_agents": 3, **dict(search)}
        return write_task(
            WORLD,
            self.folder,
            split=split,
            search={name: value for name, value in search.items() if value is not None},
            model={"concurrency": CONCURRENCY, **dict(model)},
            **options,
        )

    def run(self, transport=None, report=False):
        return evo_mas.run(self.task, self.out, transport=transport or self.service, report=report)

    def command(self, monkeypatch, *words):
        """The exit code of `evo-mas WORDS`, by default of the run, which then goes over HTTP."""
        words = words or ("run", self.task, "--out", self.out)
        monkeypatch.setattr(sys, "argv", ["evo-mas", *map(str, words)])
        try:
            app.main()
        except SystemExit as stop:
            return stop.code or 0
        return 0


def run_until_signal(task, out, calls, signal):
    """For a process of its own: signals itself while its `calls`th call is in flight."""
    service = Simulator(WORLD, fresh=False)

    async def transport(body):
        reply = service.complete(body)
        with open(out.with_suffix(".bill"), "a") as bill:
            print(reply["usage"]["total_tokens"], file=bill)
        if service.calls == calls:
            os.kill(os.getpid(), signal)
        await asyncio.sleep(0)
        return reply

    evo_mas.run(task, out, transport=transport, report=False)
