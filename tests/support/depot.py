"""Whole searches in a scripted world of parcels, where lessons, examples and a larger model each help."""

import asyncio
import random
import re
import zlib

import evo_mas
from tests.support.endpoint import metered
from tests.support.parcels import BINS, DESCRIPTION, current_prompt

MARKS = ("yesterday", "overnight", "damaged", "insured", "fragile", "oversized", "express", "returned")
MODEL = {"name": "small", "base_url": "http://127.0.0.1:9/v1", "max_tokens": 300}
WITHOUT_ROWS = ["no_call", "retrieval", "examples"]


def rule(colour):
    return f"Paper that is {colour} means {BINS[colour]}."


class Depot:
    """A transport. `write` makes a lesson for a colour, and `order` seeds the order of replies."""

    def __init__(self, write=rule, order=None, slips=0):
        self.write, self.slips, self.asked, self.bodies = write, slips, [], []
        self._delays = None if order is None else random.Random(order)

    async def __call__(self, body):
        self.bodies.append(body)
        for _ in range(self._delays.randrange(20) if self._delays else 0):
            await asyncio.sleep(0)
        return metered(body, self._reply(body))

    def _reply(self, body):
        text = "\n".join(message["content"] for message in body["messages"])
        colours, luck = re.findall(r"in (\w+) paper", text), zlib.crc32(text.encode()) % 100
        if "<current_prompt>" in text:
            self.asked.append(text)
            lesson = self.write(colours[0]) if colours else f"Take care, as note {luck} says."
            whole = f"<prompt>{current_prompt(text)}\n{lesson}</prompt>"
            return f"<add>{lesson}</add>" if "<add>" in text else whole
        colour = colours[-1] if colours else "red"
        knows = body["model"] == "large" or colours.count(colour) > 1
        taught = re.findall(r"All paper means (\w+)", text) or re.findall(rf"{colour} means (\w+)", text)
        return "west" if luck < self.slips else [BINS[colour] if knows else "north", *taught][-1]


def depot_task(rows=120, calls=800, task=(), **tables):
    colours = list(BINS) * rows
    data = [
        {
            "text": f"parcel {n} {' '.join(random.Random(n).sample(MARKS, 3))} came in {colours[n]} paper",
            "label": BINS[colours[n]],
        }
        for n in range(rows)
    ]
    split = {"train": rows // 2, "dev": rows // 4, "audit": rows // 4}
    table = {"description": DESCRIPTION, "data": data, "metric": "label", "split": split, **dict(task)}
    return {"task": table, "model": MODEL} | ({"budget": {"calls": calls}} if calls else {}) | tables


def search(folder, transport=None, **options):
    return evo_mas.run(depot_task(**options), folder, transport=transport or Depot(), report=False)


def agents(run):
    return [agent for record in run.teams.values() for agent in record.team.agents]
