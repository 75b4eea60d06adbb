"""`load` and `ask`: a genome file as an object that answers. Needs neither the run nor the data."""

from __future__ import annotations

import logging
import weakref
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, Unpack

from evo_mas.deploy.answer import Answer, BoundTeam
from evo_mas.deploy.connection import Connection
from evo_mas.deploy.deployment import Deployment, Endpoints
from evo_mas.deploy.workers import work_through
from evo_mas.errors import InputError
from evo_mas.models.call import Message
from evo_mas.sync import run_sync
from evo_mas.tasks.present import to_question
from evo_mas.tasks.rows import Question

if TYPE_CHECKING:
    from evo_mas.deploy.langgraph import TeamGraph

Input = str | Mapping[str, Any] | Question


class LoadedTeam:
    """Safe to share between threads and loops. Connects at the first question, and caches no reply."""

    def __init__(self, team: BoundTeam, deployment: Deployment) -> None:
        self.file = team.file
        self.genome = team.file.genome
        self._team = team
        self._concurrency = deployment.concurrency
        self._connection = Connection(deployment.live_gateway)
        # A batch that gave up on a per-minute rate limit would lose every answer that it had paid for.
        self._batch_connection = Connection(lambda: deployment.live_gateway(patient=True))
        weakref.finalize(self, self._connection.close)
        weakref.finalize(self, self._batch_connection.close)

    def ask(self, question: Input, *, history: Sequence[Message] = ()) -> Answer:
        """`question` is a text, or a mapping of the team's input fields. `history` is earlier chat turns."""
        return run_sync(self.aask(question, history=history))

    async def aask(self, question: Input, *, history: Sequence[Message] = ()) -> Answer:
        if not isinstance(history, Sequence) or not all(isinstance(turn, dict) for turn in history):
            raise InputError('history is a list of turns such as {"role": "user", "content": "Hello"}')
        return await self._team.answer(self._present(question), self._connection.call, history)

    def batch(self, questions: Iterable[Input]) -> list[Answer]:
        """Answers in the order of the questions, asked as many at once as the endpoint's setting allows."""
        return run_sync(self.abatch(questions))

    async def abatch(self, questions: Iterable[Input]) -> list[Answer]:
        if isinstance(questions, str | Mapping):
            raise InputError("batch takes a list of questions; for one, use ask")
        presented = [self._present(question) for question in questions]
        answers: dict[int, Answer] = {}

        async def answer(place: int) -> None:
            answers[place] = await self._team.answer(presented[place], self._batch_connection.call)

        await work_through(range(len(presented)), answer, width=self._concurrency, budgeted=False)
        return [answers[place] for place in range(len(presented))]

    def to_langgraph(self) -> TeamGraph:
        """A compiled graph: `graph.invoke({"input": question})["answer"]`."""
        try:
            from evo_mas.deploy.langgraph import to_langgraph
        except ModuleNotFoundError as error:
            raise InputError("this needs LangGraph: pip install 'evo-mas[langgraph]'") from error
        # The lambda keeps this object, and so its connection, alive for as long as the graph.
        return to_langgraph(self._team, lambda request: self._connection.call(request))

    def close(self) -> None:
        self._connection.close()
        self._batch_connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _present(self, question: Input) -> Question:
        if not isinstance(question, str | Mapping | Question):
            raise InputError(f"a question is a text or a mapping of fields, not {type(question).__name__}")
        return question if isinstance(question, Question) else to_question(question, self.file.interface)


def load(path: str | Path, team: str | None = None, **endpoints: Unpack[Endpoints]) -> LoadedTeam:
    """A genome file, a named team, or the `team` of an export folder (by default the recommended one)."""
    deployment = Deployment(**endpoints)
    bound = deployment.team(path, team)
    for note in deployment.notes:
        logging.getLogger(__name__).warning(note)
    return LoadedTeam(bound, deployment)


def ask(path: str | Path, question: Input, **endpoints: Unpack[Endpoints]) -> Answer:
    """One question. For more, `load` keeps its connections open."""
    return run_sync(aask(path, question, **endpoints))


async def aask(path: str | Path, question: Input, **endpoints: Unpack[Endpoints]) -> Answer:
    with load(path, **endpoints) as team:
        return await team.aask(question)
