"""Hosted models' recorded replies, by model and question. It can only replay, so it ignores prompts.

python -m experiments.replay_service FILE serves one over HTTP.
"""

import argparse
import gzip
import json
from pathlib import Path

from experiments.simulator import wire
from experiments.simulator.reading import count_tokens
from experiments.simulator.server import Server
from experiments.simulator.wire import Json

# Assumed USD per million input and output tokens. The files hold no token counts, nor o1-mini's thinking.
PRICES = {
    "gpt-4o-2024-08-06": (2.5, 10.0),
    "gpt-4o-mini-2024-07-18": (0.15, 0.6),
    "gemini-1.5-flash": (0.075, 0.3),
    "Meta-Llama-3.1-8B-Instruct": (0.18, 0.18),
    "o1-mini-2024-09-12": (3.0, 12.0),
    "Qwen2.5-7B-Instruct": (0.3, 0.3),
}
NO_RECORD = "There is no recorded reply to this."
_KEY_CHARS = 20  # no question is shorter


class Replay:
    """A transport, like `Simulator`. Each line has a `question`, its `answer` and `replies` by model."""

    def __init__(self, path: Path) -> None:
        with gzip.open(path, "rt", encoding="utf-8") as file:
            self.records = [json.loads(line) for line in file]
        self.models = list(self.records[0]["replies"])
        self.calls = 0
        self.tokens = 0
        self._by_opening: dict[str, list[tuple[str, Json]]] = {}
        for record in sorted(self.records, key=lambda record: -len(record["question"])):
            question = _squeezed(record["question"])
            self._by_opening.setdefault(question[:_KEY_CHARS], []).append((question, record["replies"]))

    async def __call__(self, body: Json) -> Json:
        return self.complete(body)

    def complete(self, body: Json) -> Json:
        texts = [wire.text_of(message) for message in body["messages"]]
        asked = _squeezed(texts[-1])
        known = self._by_opening.get(asked[:_KEY_CHARS], [])
        replies = next((replies for question, replies in known if asked.startswith(question)), {})
        message = {"content": replies.get(body["model"], NO_RECORD)}
        response = wire.completion(body, message, sum(map(count_tokens, texts)))
        self.calls += 1
        self.tokens += response["usage"]["total_tokens"]
        return response


def _squeezed(text: str) -> str:
    return " ".join(text.split())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--port", type=int, default=0)
    args = parser.parse_args()
    with Server(Replay(args.file), port=args.port) as server:
        server.announce_and_wait()


if __name__ == "__main__":
    main()
