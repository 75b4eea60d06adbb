"""A tiny scripted world: an agent sorts a parcel right only if its prompt holds the rule for that colour."""

import re
import zlib

from tests.support.endpoint import metered

BINS = {"red": "north", "green": "south", "blue": "east", "amber": "west", "grey": "north", "pink": "south"}
DESCRIPTION = "Sort a parcel into its bin."


def parcel_task(rows=72, **tables):
    colours = list(BINS)
    data = [
        {"text": f"parcel {n} came in {colours[n % 6]} paper", "label": BINS[colours[n % 6]]}
        for n in range(rows)
    ]
    third = rows // 3
    config = {
        "task": {
            "description": DESCRIPTION,
            "data": data,
            "metric": "label",
            "split": {"train": third, "dev": third, "audit": third},
        },
        "model": {"name": "sorter", "base_url": "http://127.0.0.1:9/v1", "temperature": 0, "max_tokens": 300},
        "search": {"mode": "cepo"},
    }
    for name, table in tables.items():
        config[name] = config.get(name, {}) | table
    return config


def sort(prompt, question):
    colour = re.search(r"in (\w+) paper", question)
    rule = colour and re.search(rf"{colour[1]} means (\w+)", prompt)
    return rule[1] if rule else "north"


def current_prompt(text):
    return re.search(r"<current_prompt>\n(.*?)\n?</current_prompt>", text, re.DOTALL)[1]


def respond(body):
    """As an agent, as the optimizer (which learns one rule a call) or as a judge."""
    messages = [message["content"] for message in body["messages"]]
    text = "\n".join(messages)
    if "<output_a>" in text:
        right = BINS[re.search(r"in (\w+) paper", text)[1]]
        first, second = (right in re.search(rf"<output_{x}>(.*?)</", text, re.DOTALL)[1] for x in "ab")
        return f"<verdict>{'tie' if first == second else 'A' if first else 'B'}</verdict>"
    if "<current_prompt>" not in text:
        passed_on = re.findall(r"\]\n(south|east|west)", messages[-1])
        return passed_on[0] if passed_on else sort(messages[0], messages[-1])
    if "<prompt>" not in messages[-1]:
        return "<reason>A rule for one colour is missing.</reason>"
    prompt = current_prompt(text)
    unknown = [c for c in re.findall(r"in (\w+) paper", text) if sort(prompt, f"in {c} paper") != BINS[c]]
    filler = f"Work with care, as note {zlib.crc32(text.encode()) % 1000} says."
    lesson = f"Paper that is {unknown[0]} means {BINS[unknown[0]]}." if unknown else filler
    return f"<add>{lesson}</add>" if "<add>" in messages[-1] else f"<prompt>{prompt}\n{lesson}</prompt>"


class Parcels:
    """A transport that keeps its requests."""

    def __init__(self, script=respond):
        self.script, self.requests = script, []

    async def __call__(self, body):
        self.requests.append(body)
        return metered(body, self.script(body))

    @property
    def optimizer_requests(self):
        texts = ("\n".join(message["content"] for message in body["messages"]) for body in self.requests)
        return [text for text in texts if "<current_prompt>" in text]
