"""A genome file bound to configured models and tools: the one way that deployment answers a question."""

import json
import logging
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from pydantic import BaseModel, ValidationError

from evo_mas.errors import RequestRejected
from evo_mas.models.call import REJECTED, Caller, Reply, Request
from evo_mas.runtime.team import Team
from evo_mas.runtime.tools.toolbox import Toolbox
from evo_mas.tasks.metrics.classes import label_joint
from evo_mas.tasks.rows import Question
from evo_mas.usage import Usage
from genomes.file import GenomeFile
from genomes.trace import Trace


@dataclass(frozen=True)
class Answer:
    answer: str | None  # read out of the reply as it was in scoring; None when there is none to read
    trace: Trace = field(repr=False)
    parsed: Any = field(default=None, repr=False)  # JSON as objects, or a list of tags; else the answer

    @property
    def reply(self) -> str:
        return self.trace.reply

    @property
    def usage(self) -> Usage:
        return Usage(self.trace.calls, self.trace.tokens, self.trace.usd)

    @property
    def failure(self) -> str | None:
        """Why there is no answer, or none of the class that was asked for."""
        if self.trace.failure or self.answer is None:
            return self.trace.failure or "unreadable"
        return "invalid" if self.parsed is None and self.answer != "null" else None

    def summary(self) -> dict[str, Any]:
        steps = [
            {name: getattr(step, name) for name in ("agent", "input", "output", "failure", "confidence")}
            | {"tool_calls": [asdict(call) for call in step.tool_calls]}
            for step in self.trace.steps
        ]
        parsed = self.parsed.model_dump(mode="json") if isinstance(self.parsed, BaseModel) else self.parsed
        return {
            "answer": self.answer,
            "parsed": parsed,
            "reply": self.reply,
            "failure": self.failure,
            "usage": asdict(self.usage),
            "seconds": self.trace.seconds,
            "trace": steps,
        }


def routed(call: Caller, routes: Mapping[str, str]) -> Caller:
    """`routes` leads from each model that an agent names to its name in the gateway.

    Remapping through it leaves the genome alone, and with it the order of messages and vote ties.
    """

    async def routed_call(request: Request) -> Reply:
        return await call(replace(request, model=routes.get(request.model, request.model)))

    return routed_call


class BoundTeam:
    def __init__(
        self,
        file: GenomeFile,
        routes: Mapping[str, str],
        tools: Toolbox | None = None,
        answer_class: type[BaseModel] | None = None,
    ) -> None:
        self.file = file
        self.runtime = Team(file.genome, file.interface, file.pool, tools)
        self.routes = routes
        self._answer_class = answer_class

    async def answer(
        self, question: Question, call: Caller, on_text: Callable[[str], None] | None = None
    ) -> Answer:
        try:
            trace = await self.runtime.run(
                question, routed(call, self.routes), purpose="ask", on_text=on_text
            )
        except RequestRejected as rejection:
            logging.getLogger(__name__).warning("The service rejects a question: %s", rejection)
            trace = Trace("", failure=REJECTED)
        return self.read(trace, question)

    def read(self, trace: Trace, question: Question) -> Answer:
        answer = None if trace.failure else self.runtime.read(trace.reply, question)
        return Answer(answer, trace, None if answer is None else self._parsed(answer))

    def _parsed(self, answer: str) -> Any:
        interface = self.file.interface
        if interface.extractor == "tags":
            return [tag for tag in answer.split(label_joint(interface.labels)) if tag in interface.labels]
        if interface.extractor != "json":
            return answer
        try:
            return (
                self._answer_class.model_validate_json(answer) if self._answer_class else json.loads(answer)
            )
        except ValidationError:
            return None
