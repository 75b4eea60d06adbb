"""Runs a peer's teams on our runtime, so that both sides send the same requests for the same prompts."""

import json
from dataclasses import dataclass
from itertools import count
from typing import Any, Literal, NamedTuple

from evo_mas.models.call import Caller, Reply, Request
from evo_mas.runtime.team import Team
from evo_mas.runtime.tools.toolbox import Toolbox
from evo_mas.tasks.rows import Row
from evo_mas.tasks.task import Task
from experiments.peers import environments
from experiments.peers.link import Json
from genomes.genome import Agent, Genome, WorkedExample


class Setup(NamedTuple):
    environment: str
    method: str
    settings: Json


@dataclass
class Host:
    """An identical request is paid for once, as ours are. Every agent has all of `tools`."""

    task: Task
    call: Caller
    unit: Literal["tokens", "calls"] = "tokens"
    constrained: bool = False
    tools: Toolbox | None = None
    spent: int = 0

    def __post_init__(self) -> None:
        self._rows = (*self.task.train, *self.task.dev)
        self._replies: dict[str, Reply] = {}
        self._samples = count()

    async def optimize(self, setup: Setup, budget: int, seed: int) -> Any:
        """What the peer returns; most return a team for `genome`."""
        peer = environments.process(setup.environment)
        rows = [{"text": row.question.text(), "label": self.task.metric.gold_text(row)} for row in self._rows]
        job = {"description": self.task.interface.description, "rows": rows, "train": len(self.task.train)}
        message = peer.exchange(job | setup._asdict() | {"budget": budget, "seed": seed})
        while "done" not in message:
            result = await (self._chat(**message) if "messages" in message else self._run(**message))
            message = peer.exchange({"result": result, "spent": self.spent})
        return message["done"]

    def genome(self, team: Json) -> Genome:
        tools = tuple(spec.name for spec in self.tools.specs) if self.tools else ()

        def agent(role: str, prompt: str, examples: list[list[str]], vote: bool) -> Agent:
            if vote:
                return Agent(role, vote=True)
            shown = tuple(WorkedExample(*example) for example in examples)
            return Agent(role, prompt, shown, constrained=self.constrained, tools=tools)

        return Genome.build([agent(**genes) for genes in team["agents"]], team["edges"])

    async def _run(self, team: Json, rows: list[int], sample: str) -> list[Json]:
        runner = Team(self.genome(team), self.task.interface, None, self.tools)
        return [await self._outcome(runner, self._rows[row], sample) for row in rows]

    async def _outcome(self, team: Team, row: Row, sample: str) -> Json:
        trace = await team.run(row.question, self._paid_once, sample=sample)
        score = await self.task.metric.score(trace.reply, row, self._paid_once)
        steps = {step.agent: (step.input, step.output) for step in trace.steps}
        return {"reply": trace.reply, "answer": score.answer or "", "score": score.value, "steps": steps}

    async def _chat(self, messages: list[Json], max_tokens: int) -> str:
        request = Request("", messages, str(next(self._samples)), temperature=1.0, max_tokens=max_tokens)
        return (await self._paid_once(request)).text

    async def _paid_once(self, request: Request) -> Reply:
        key = json.dumps([request.messages, request.sample])
        if key not in self._replies:
            reply = self._replies[key] = await self.call(request)
            self.spent += 1 if self.unit == "calls" else reply.prompt_tokens + reply.completion_tokens
        return self._replies[key]
