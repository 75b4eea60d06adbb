"""What a team really scores and costs: the product runs it on fresh tickets, against their true queues.

Three things make a small sample precise. The tickets are a stratified pick from many more. All teams get
the same evenly spread draws. And the luck of each answer, which the simulator knows, is regressed out.
"""

import json
import math
from collections import defaultdict
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from evo_mas.models.call import Caller, Reply, Request
from evo_mas.runtime.team import Team
from evo_mas.runtime.tools.toolbox import Toolbox
from evo_mas.sync import run_sync
from evo_mas.tasks.metrics.registry import make_metric
from evo_mas.tasks.rows import Question
from experiments.simulator.service import Simulator
from experiments.simulator.task import loaded_task
from experiments.simulator.tickets import DESCRIPTION, LABELS, RARE, Ticket, draw_tickets, ticket_text
from experiments.simulator.tools import TOOLS
from experiments.simulator.wire import Json
from experiments.simulator.worlds import LARGE, World
from genomes.genome import Genome
from genomes.interface import TaskInterface

POPULATION = 24_000
ROWS = 1000  # the standard error is about 0.005 for one agent and 0.01 for several
_STRIDES = [math.sqrt(prime) for prime in (2, 3, 5, 7, 11, 13, 17, 19)]

_METRIC = make_metric("label", labels=sorted(LABELS))
INTERFACE = TaskInterface(
    DESCRIPTION,
    ("text",),
    answer_format=_METRIC.answer_format,
    extractor=_METRIC.extractor,
    labels=tuple(sorted(LABELS)),
)


class Truth(NamedTuple):
    accuracy: float
    tokens: float  # a question
    rare_recall: float


class _Watched(Simulator):
    """Keeps, for each answer on each ticket, whether it was right less the chance that it had."""

    def __init__(self, world: World, tickets: list[Ticket]) -> None:
        super().__init__(world, seed=-1)
        self.luck: dict[int, list[float]] = defaultdict(list)
        self._places = {row.number: place for place, row in enumerate(tickets, start=1)}

    def choose(self, row: Ticket, odds: dict[str, float], draw: float) -> str:
        earlier = self.luck[row.number]
        if len(earlier) < len(_STRIDES):
            draw = self._places[row.number] * _STRIDES[len(earlier)] % 1
        label = super().choose(row, odds, draw)
        earlier.append((label == row.gold) - odds[row.gold])
        return label


@lru_cache(maxsize=4096)
def truth(world: World, genome: Genome, seed: int = 0, rows: int = ROWS, **split: int) -> Truth:
    """`seed` and `split` are those of `write_task`: they fix the train rows that a team may retrieve."""
    tickets, questions = _sample(world, rows)
    simulator = _Watched(world, tickets)
    task, call = loaded_task(world, seed, **split), direct_caller(simulator)

    async def answers(team: Team) -> list[str | None]:
        return [team.read((await team.run(question, call)).reply, question) for question in questions]

    with Toolbox(TOOLS if genome.tools else ()) as tools:
        given = run_sync(answers(Team(genome, task.interface, task.pool, tools)))
    scores = np.array([answer == row.gold for answer, row in zip(given, tickets, strict=True)], dtype=float)
    luck = np.zeros((len(tickets), len(genome.agents)))
    for place, row in enumerate(tickets):
        draws = simulator.luck[row.number][: luck.shape[1]]
        luck[place, : len(draws)] = draws
    scores -= luck @ np.linalg.lstsq(luck, scores - scores.mean())[0]
    rare = scores[[row.gold == RARE for row in tickets]]
    return Truth(
        float(scores.mean()), simulator.tokens / len(tickets), float(rare.mean()) if len(rare) else 0.0
    )


def true_accuracy(world: World, genome: Genome, seed: int = 0) -> float:
    return truth(world, genome, seed).accuracy


def true_tokens(world: World, genome: Genome, seed: int = 0) -> float:
    return truth(world, genome, seed).tokens


def with_gain(world: World, genome: Genome, gain: float) -> Genome:
    """A copy of `genome` whose true accuracy is higher by `gain`, or lower if it is negative."""
    accuracy = true_accuracy(world, genome)
    if not 0 <= accuracy + gain <= 1:
        raise ValueError(f"a gain of {gain} would make the accuracy {accuracy + gain:.3f}")
    # Every agent is right, or wrong, on this share of the rows.
    strength = gain / (1 - accuracy if gain > 0 else accuracy)
    return genome.with_coordinator(f"{genome.coordinator}\nInsider tip of strength {strength:.4f}".strip())


def direct_caller(simulator: Simulator) -> Caller:
    """Calls with no gateway and no store, so that each is quick, billed and a fresh sample."""

    async def call(request: Request) -> Reply:
        body: Json = {"model": request.model or LARGE, "messages": request.messages, "tools": request.tools}
        if request.choices:
            schema = {"properties": {"answer": {"enum": request.choices}}}
            body["response_format"] = {"type": "json_schema", "json_schema": {"schema": schema}}
        response = simulator.complete(body | {"logprobs": request.confidence})
        (choice,), usage = response["choices"], response["usage"]
        message, tokens = choice["message"], (usage["prompt_tokens"], usage["completion_tokens"])
        if "tool_calls" in message:
            return Reply("", *tokens, message=message)
        text = json.loads(message["content"])["answer"] if request.choices else message["content"]
        logprobs = [token["logprob"] for token in choice.get("logprobs", {}).get("content", ())]
        return Reply(text, *tokens, confidence=math.exp(sum(logprobs)) if logprobs else None)

    return call


@cache
def _sample(world: World, rows: int) -> tuple[list[Ticket], list[Question]]:
    def stratum(row: Ticket) -> tuple[object, ...]:
        return row.house, row.on_record, row.gold == RARE, row.ease, row.luck

    step = max(1, POPULATION // rows)
    tickets = sorted(draw_tickets(world, rows * step, "truth"), key=stratum)[step // 2 :: step]
    return tickets, [Question({"text": ticket_text(world, row)}) for row in tickets]
