"""`load` and `ask`: a genome file as an object that answers. Needs neither the run nor the data."""

from __future__ import annotations

import logging
import weakref
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Self, Unpack

from evo_mas.budget.ramp import work_through
from evo_mas.deploy.answer import Answer, BoundTeam
from evo_mas.deploy.connection import Connection
from evo_mas.deploy.deployment import Deployment, Endpoints
from evo_mas.deploy.questions import Input, given_question, given_questions, with_history
from evo_mas.deploy.teams import TeamSource
from evo_mas.errors import InputError
from evo_mas.models.call import Message
from evo_mas.sync import run_sync

if TYPE_CHECKING:
    from evo_mas.deploy.langgraph import TeamGraph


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
        self._resources = (self._connection, self._batch_connection, deployment)
        for resource in self._resources:
            weakref.finalize(self, resource.close)

    def ask(self, question: Input, *, history: Sequence[Message] = ()) -> Answer:
        """`question` is a text, or a mapping of the team's input fields. `history` is earlier chat turns."""
        return run_sync(self.aask(question, history=history))

    async def aask(self, question: Input, *, history: Sequence[Message] = ()) -> Answer:
        asked = with_history(given_question(question, self.file.interface), history)
        return await self._team.answer(asked, self._connection.call)

    def batch(self, questions: Iterable[Input]) -> list[Answer]:
        """Answers in the order of the questions, or of a data frame's rows. Many are asked at once."""
        return run_sync(self.abatch(questions))

    async def abatch(self, questions: Iterable[Input]) -> list[Answer]:
        presented = given_questions(questions, self.file.interface)
        answers: dict[int, Answer] = {}

        async def answer(place: int) -> None:
            answers[place] = await self._team.answer(presented[place], self._batch_connection.call)

        await work_through(range(len(presented)), answer, width=self._concurrency, assured=len(presented))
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
        for resource in self._resources:
            resource.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def load(path: TeamSource, team: str | None = None, **endpoints: Unpack[Endpoints]) -> LoadedTeam:
    """A genome file, a named team, or the `team` of an export or a run (by default the recommended one)."""
    deployment = Deployment(**endpoints)
    bound = deployment.team(path, team)
    for note in deployment.notes:
        logging.getLogger(__name__).warning(note)
    return LoadedTeam(bound, deployment)


def ask(path: TeamSource, question: Input, **endpoints: Unpack[Endpoints]) -> Answer:
    """One question. For more, `load` keeps its connections open."""
    return run_sync(aask(path, question, **endpoints))


async def aask(path: TeamSource, question: Input, **endpoints: Unpack[Endpoints]) -> Answer:
    with load(path, **endpoints) as team:
        return await team.aask(question)
