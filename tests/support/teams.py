"""A small exported team and its task, for the deployment tests."""

import asyncio
import csv
import json
import os
import subprocess
import sys
from contextlib import asynccontextmanager, suppress
from dataclasses import replace

import evo_mas
from evo_mas.tasks.metrics.registry import make_metric
from genomes.file import GenomeFile, write_genome_file
from genomes.genome import Agent, Genome, WorkedExample
from genomes.interface import Decoding, TaskInterface
from tests.support.endpoint import completion, last_message

LABELS = ("billing", "delivery")
INTERFACE = TaskInterface(
    description="Route a message.",
    fields=("text",),
    answer_format=make_metric("label", labels=LABELS).answer_format,
    extractor="label",
    labels=LABELS,
)
SOLO = Genome.build([Agent("router", "Route it.")])
# Branches of unequal length, twins and a vote: every way in which two runtimes could differ.
PANEL = Genome.build(
    [
        Agent("reader", "Restate {it}."),
        Agent("router", "Route it.", (WorkedExample("Where is my box?", "delivery", "row-1"),)),
        Agent("guesser", "Guess."),
        Agent("guesser", "Guess."),
        Agent("vote", vote=True),
    ],
    [(0, 1), (1, 4), (2, 4), (3, 4)],
    "Work together.",
)


def save_team(path, genome=SOLO, **changes):
    file = GenomeFile(genome, INTERFACE, {"small": Decoding(0.25, 40, {"top_p": 0.5})})
    path.parent.mkdir(exist_ok=True)
    write_genome_file(path, replace(file, **changes))
    return path


def route(body):
    """A model that is always right."""
    return "billing" if "invoice" in last_message(body) else "delivery"


def labelled(count):
    """Sorted by label."""
    kinds = [("invoice", "billing")] * (count // 2) + [("parcel", "delivery")] * (count - count // 2)
    return [{"text": f"About {word} {number}", "label": label} for number, (word, label) in enumerate(kinds)]


def save_rows(path, rows):
    with path.open("w", newline="", encoding="utf-8") as stream:
        writer = csv.DictWriter(stream, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return path


def save_task(folder, url, rows=20, model="small", more=""):
    save_rows(folder / "rows.csv", labelled(rows))
    (folder / "task.toml").write_text(
        '[task]\ndescription = "Route a message."\ndata = "rows.csv"\nmetric = "label"\n'
        f'[model]\nname = "{model}"\nbase_url = "{url}"\n{more}\n'
    )
    return folder / "task.toml"


def command(*arguments):
    return [sys.executable, "-m", "evo_mas", *map(str, arguments)]


def evo_mas_command(*arguments, stdin="", **environment):
    return subprocess.run(
        command(*arguments), input=stdin, capture_output=True, text=True, env=os.environ | environment
    )


@asynccontextmanager
async def served(path, **options):
    """The base URL of `serve` on a free loopback port."""
    address = asyncio.get_running_loop().create_future()
    server = asyncio.create_task(
        evo_mas.aserve(path, port=0, ready=lambda url, _: address.set_result(url), **options)
    )
    await asyncio.wait([address, server], return_when=asyncio.FIRST_COMPLETED)
    try:
        yield address.result() if address.done() else server.result()
    finally:
        server.cancel()
        with suppress(asyncio.CancelledError):
            await server


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.01)


def tool_calls(*calls, **extra):
    """A completion that calls these (name, arguments) pairs."""
    entries = [
        {
            "id": f"call_{n}",
            "type": "function",
            "function": {"name": name, "arguments": json.dumps(arguments)},
        }
        for n, (name, arguments) in enumerate(calls)
    ]
    return completion(None, finish="tool_calls", tool_calls=entries, **extra)
