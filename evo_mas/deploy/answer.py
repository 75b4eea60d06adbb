"""A genome file bound to configured models: the one way that deployment answers a question."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from evo_mas.errors import RequestRejected
from evo_mas.models.call import Caller, Message, Reply, Request
from evo_mas.models.watch import REJECTED
from evo_mas.runtime.team import Team
from evo_mas.tasks.metrics.extract import extract_answer
from evo_mas.tasks.rows import Question
from evo_mas.usage import Usage
from genomes.file import GenomeFile
from genomes.trace import Trace


@dataclass(frozen=True)
class Answer:
    answer: str | None  # read out of the reply as it was in scoring; None when there is none to read
    trace: Trace = field(repr=False)

    @property
    def reply(self) -> str:
        return self.trace.reply

    @property
    def usage(self) -> Usage:
        return Usage(len(self.trace.steps), self.trace.tokens, self.trace.usd)

    @property
    def failure(self) -> str | None:
        """Why there is no answer."""
        return self.trace.failure or ("unreadable" if self.answer is None else None)

    def summary(self) -> dict[str, Any]:
        return {
            "answer": self.answer,
            "reply": self.reply,
            "failure": self.failure,
            "usage": {"calls": self.usage.calls, "tokens": self.usage.tokens, "usd": self.usage.usd},
            "seconds": self.trace.seconds,
            "trace": [
                {"agent": step.agent, "input": step.input, "output": step.output, "failure": step.failure}
                for step in self.trace.steps
            ],
        }


class BoundTeam:
    def __init__(self, file: GenomeFile, routes: Mapping[str, str]) -> None:
        """`routes` leads from each model that an agent names to its name in the gateway.

        Remapping through it leaves the genome alone, and with it the order of messages and vote ties.
        """
        self.file = file
        self.runtime = Team(file.genome, file.interface)
        self.routes = routes

    def routed(self, call: Caller) -> Caller:
        async def routed_call(request: Request) -> Reply:
            return await call(replace(request, model=self.routes.get(request.model, request.model)))

        return routed_call

    async def answer(self, question: Question, call: Caller, history: Sequence[Message] = ()) -> Answer:
        try:
            trace = await self.runtime.run(question, self.routed(call), purpose="ask", history=history)
        except RequestRejected as rejection:
            logging.getLogger(__name__).warning("The service rejects a question: %s", rejection)
            trace = Trace("", failure=REJECTED)
        return self.read(trace, question)

    def read(self, trace: Trace, question: Question) -> Answer:
        answer = None if trace.failure else extract_answer(trace.reply, self.file.interface, question)
        return Answer(answer, trace)
