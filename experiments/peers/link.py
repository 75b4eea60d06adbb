"""A peer's side of the pipe to the host: one JSON message a line. Imports nothing of the product."""

import json
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any

Json = dict[str, Any]
STEPS = "Think step by step."
CHECK = "Verify the proposed answer and correct it if it is wrong."


class Host:
    """`rows` are the train rows and then the dev rows, each with `text` and `label`."""

    def __init__(self, job: Json, exchange: Callable[[Json], Json]) -> None:
        self.description: str = job["description"]
        self.rows: list[Json] = job["rows"]
        self.train, self.dev = range(job["train"]), range(job["train"], len(self.rows))
        self.budget, self.seed, self.spent = job["budget"], job["seed"], 0
        self.places = {row["text"]: place for place, row in enumerate(self.rows)}
        self._exchange = exchange

    @property
    def exhausted(self) -> bool:
        return bool(self.spent >= self.budget)

    def run(self, team: Json, rows: Iterable[int], sample: str = "") -> list[Json]:
        """For each row: `reply`, `answer`, `score`, and `steps` as an input and output by role."""
        return list(self._ask({"team": team, "rows": list(rows), "sample": sample}))

    def chat(self, text: str, system: str = "", max_tokens: int = 1024) -> str:
        """Without a cap, a small model can ramble to the end of its context."""
        turns = [("system", system)] * bool(system) + [("user", text)]
        messages = [{"role": role, "content": said} for role, said in turns]
        return str(self._ask({"messages": messages, "max_tokens": max_tokens}))

    def _ask(self, request: Json) -> Any:
        response = self._exchange(request)
        self.spent = response["spent"]
        return response["result"]


def agent(role: str, prompt: str, examples: Sequence[Sequence[str]] = (), vote: bool = False) -> Json:
    return {"role": role, "prompt": prompt, "examples": examples, "vote": vote}


def chain(*agents: Json) -> Json:
    return {"agents": agents, "edges": [(node - 1, node) for node in range(1, len(agents))]}


def serve(*methods: Callable[..., Any]) -> None:
    """Do the host's jobs until it closes the pipe."""
    pipe = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # what the peer prints is not a message

    def exchange(message: Json) -> Json:
        print(json.dumps(message), file=pipe, flush=True)
        return dict(json.loads(sys.stdin.readline() or sys.exit()))

    job = exchange({"done": None})
    while True:
        method = next(method for method in methods if method.__name__ == job["method"])
        job = exchange({"done": method(Host(job, exchange), **job["settings"])})
