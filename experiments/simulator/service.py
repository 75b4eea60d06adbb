"""The simulated service in process: a chat-completion request in, its response out."""

import hashlib
import json
import random
import struct
import zlib

from experiments.simulator import optimizer, wire
from experiments.simulator.behaviour import ANSWER_MARK, Situation, chances, confidence, manner_of, reasoning
from experiments.simulator.reading import Turn, count_tokens, read, rules_in
from experiments.simulator.sentences import sentences
from experiments.simulator.tickets import TICKET, Ticket, ticket
from experiments.simulator.tools import order_record
from experiments.simulator.wire import Json
from experiments.simulator.worlds import LARGE, SMALL, World

# The chance of calling a tool on offer.
CALLS_NEEDED, CALLS_RECORD_ANYWAY, CALLS_OTHER = 0.9, 0.3, 0.15
_TWO_DRAWS = struct.Struct("<2I4x").unpack


class Simulator:
    """Pass one as a gateway's `transport`. `calls` and `tokens` are what it has billed.

    With `fresh`, the nth repeat of a request draws the nth sample for it, whatever else was asked
    in between. Without, a reply is a pure function of the seed and the request.
    """

    models = (LARGE, SMALL)

    def __init__(self, world: World, seed: int = 0, *, fresh: bool = True) -> None:
        self.world = world
        self.seed = seed
        self.calls = 0
        self.tokens = 0
        self._salt = f"{world.seed} {seed}".encode()
        self._repeats: dict[int, int] | None = {} if fresh else None

    async def __call__(self, body: Json) -> Json:
        return self.complete(body)

    def complete(self, body: Json) -> Json:
        turns = [(message["role"], wire.text_of(message)) for message in body["messages"]]
        prompt_tokens = sum(count_tokens(text) for _, text in turns)
        if body.get("tools"):
            prompt_tokens += count_tokens(json.dumps(body["tools"]))
        if optimizer.is_asked(turns):
            message, logprobs = self._optimize(body, [text for _, text in turns]), None
        else:
            message, logprobs = self._answer(body, turns)
        response = wire.completion(body, message, prompt_tokens, logprobs)
        self.calls += 1
        self.tokens += response["usage"]["total_tokens"]
        return response

    def choose(self, row: Ticket, odds: dict[str, float], draw: float) -> str:
        """The right queue comes first, so that equal draws favour the better prompt."""
        for label in (row.gold, *(label for label in odds if label != row.gold)):
            if (draw := draw - odds[label]) < 0:
                break
        return label

    def _optimize(self, body: Json, texts: list[str]) -> Json:
        model, schema = body.get("model", ""), wire.reply_schema(body)
        rng = random.Random(self._draw("\n".join([model, *texts])))
        text = optimizer.respond(self.world, model, texts, rng)
        return {"content": json.dumps(wire.fill(schema, text)) if schema else text}

    def _answer(self, body: Json, turns: list[Turn]) -> tuple[Json, Json | None]:
        """The question is the last ticket of the last user message."""
        last = max((place for place, (role, _) in enumerate(turns) if role == "user"), default=len(turns) - 1)
        message, results = turns[last][1], [text for role, text in turns[last:] if role == "tool"]
        if found := list(TICKET.finditer(message)):
            row, start = ticket(self.world, int(found[-1][1]), found[-1][2]), found[-1].start()
        else:  # any other text stands for an arbitrary ticket
            row, start = ticket(self.world, zlib.crc32(message.encode(errors="replace")), "amber kettle"), 0
        reading = read((*turns[:last], ("user", message[:start]), *turns[last + 1 :]))
        model, schema, notes = body.get("model", ""), wire.reply_schema(body), message[start:]
        draws = self._draw(f"{model} {bool(schema)} {reading.digest.hex()} {notes}")
        offered = not results and body.get("tool_choice") != "none" and body.get("tools")
        if offered and (calls := _tool_calls(offered, row, random.Random(draws))):
            return {"content": None, "tool_calls": calls}, None
        manner = manner_of(reading.skills, constrained=schema is not None and not wire.reasons_first(schema))
        later = rules_in(sentences(notes.partition("\n")[2]))
        has_record = any(order_record(row.number) in result for result in results)
        rules = reading.rules | later if later else reading.rules
        odds = chances(self.world, row, Situation(model, reading, rules, manner, notes, has_record))
        pick, noise = _TWO_DRAWS(draws)
        label, said = self.choose(row, odds, pick / 2**32), reasoning(manner, row)
        text = json.dumps(wire.fill(schema, label, said)) if schema else f"{said}{ANSWER_MARK}{label}"
        if not body.get("logprobs") or label not in text:
            return {"content": text}, None
        sure, rest = confidence(odds[label], noise), sum(odds.values()) - odds[label] + 1e-9
        others = {other: (1 - sure) * (chance + 1e-10) / rest for other, chance in odds.items()}
        return {"content": text}, wire.log_probabilities(text, label, others | {label: sure})

    def _draw(self, request: str) -> bytes:
        digest = hashlib.blake2b(self._salt + request.encode(errors="replace"), digest_size=12)
        if self._repeats is not None:
            key = int.from_bytes(digest.digest()[:7])
            repeat = self._repeats[key] = self._repeats.get(key, 0) + 1
            digest.update(b"%d" % repeat)
        return digest.digest()


def _tool_calls(tools: list[Json], row: Ticket, rng: random.Random) -> list[Json]:
    record = CALLS_NEEDED if row.on_record else CALLS_RECORD_ANYWAY
    names = [tool["function"]["name"] for tool in tools]
    arguments = json.dumps({"ticket": row.number})
    return [
        {"id": f"call_{name}", "type": "function", "function": {"name": name, "arguments": arguments}}
        for name in names
        if rng.random() < (record if name == order_record.__name__ else CALLS_OTHER)
    ]
