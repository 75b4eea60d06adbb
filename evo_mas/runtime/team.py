"""The one runtime for a genome."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from evo_mas.errors import InputError
from evo_mas.models.call import Caller, Message, Request
from evo_mas.runtime.answers import AnswerReader, constrain, is_constrained, usable_text
from evo_mas.runtime.messages import opening, request_messages
from evo_mas.runtime.tools.loop import converse
from evo_mas.runtime.tools.toolbox import Toolbox
from evo_mas.runtime.voting import is_settled, winner
from evo_mas.sync import gather
from evo_mas.tasks.rows import Question
from genomes.genome import Agent, Genome, Lesson
from genomes.interface import TaskInterface
from genomes.retrieval import Neighbour, Pool, weighted_vote
from genomes.trace import Step, Trace

OnText = Callable[[str], None]


class Turn(NamedTuple):
    step: Step  # of a skipped agent: the one whose answer it passes on
    seconds: float  # model time on the longest path that ends with this turn
    ran: bool = True


Turns = Mapping[int, Turn]


class Team:
    def __init__(
        self, genome: Genome, interface: TaskInterface, pool: Pool | None = None, tools: Toolbox | None = None
    ) -> None:
        if genome.needs_pool and pool is None:
            raise InputError(
                "This team retrieves from a pool of rows, and has none. Keep its file in the export folder "
                "that it came with, or export it again."
            )
        self.genome, self.interface = genome, interface
        self._pool, self._tools = pool or Pool(()), tools or Toolbox(())
        agents = genome.agents
        self._specs = {
            node: self._tools.offer(agents[node].tools, interface.tools) for node in genome.callers
        }
        self.read = AnswerReader(interface, validates=any(a.constrained or a.condition for a in agents))
        # Agents that could send the same request are ranked, so that each draws its own sample.
        senders = [self._sender(node) for node in genome.callers]
        self._ranks = {node: senders[:at].count(senders[at]) for at, node in enumerate(genome.callers)}

    async def run(
        self,
        question: Question,
        call: Caller,
        *,
        sample: str = "",
        purpose: str = "search",
        on_text: OnText | None = None,
    ) -> Trace:
        """`on_text` gets the reply in pieces if one plain call makes it, and otherwise nothing."""
        genome = self.genome
        turns: dict[int, Turn] = {}
        parallel = genome.depth < len(genome.workers)
        done = [asyncio.Event() for _ in genome.workers] if parallel else []

        async def act(node: int) -> None:
            if parallel:
                for source in genome.waits_for[node]:
                    await done[source].wait()
            turns[node] = await self.take_turn(
                node, question, turns, call, sample=sample, purpose=purpose, on_text=on_text
            )
            if parallel:
                done[node].set()

        if parallel:
            await gather(*(act(node) for node in genome.workers))
        else:
            for node in genome.workers:
                await act(node)
        return self.conclude(question, turns)

    async def take_turn(
        self,
        node: int,
        question: Question,
        turns: Turns,
        call: Caller,
        *,
        sample: str = "",
        purpose: str = "search",
        on_text: OnText | None = None,
    ) -> Turn:
        """One worker's turn. `turns` holds at least those of `genome.waits_for[node]`."""
        genome, agent = self.genome, self.genome.agents[node]
        start = max((turns[source].seconds for source in genome.waits_for[node]), default=0.0)
        if passed_on := self._stand_in(node, question, turns):
            return Turn(passed_on, start, ran=False)
        neighbours = self._pool.nearest(question.text(), agent.retrieve, agent.excluded)
        step = Step(genome.names[node], "", "", retrieved=tuple(example.row for example, _ in neighbours))
        if agent.no_call:
            output, confidence = weighted_vote(neighbours)
            return Turn(
                replace(step, input=question.text(), output=output, confidence=confidence, calls=0), start
            )
        messages, text = self._messages(node, question, turns, neighbours)
        tag = f"{sample}#{self._ranks[node]}" if self._ranks[node] else sample
        request = Request(agent.model, messages, tag, purpose, tools=self._specs[node])
        if is_constrained(genome, node, self.interface):
            request = constrain(request, self.interface, question)
        elif on_text and node == genome.decision and not agent.tools:
            request = replace(request, on_text=on_text)
        reply, calls, tool_calls = await converse(request, call, self._tools)
        step = replace(
            step,
            input=text,
            output=usable_text(reply),
            prompt_tokens=reply.prompt_tokens,
            completion_tokens=reply.completion_tokens,
            usd=reply.usd,
            images=question.pictures(agent.sees),
            failure=reply.failure,
            confidence=reply.confidence,
            calls=calls,
            tool_calls=tool_calls,
        )
        return Turn(step, start + reply.seconds)

    def conclude(self, question: Question, turns: Turns) -> Trace:
        """The team's answer, once every worker has had its turn."""
        last = [turns[node] for node in self.genome.deciders]
        voters = [turn.step for turn in last]
        chosen = voters[winner(self._answers(voters, question)) if len(voters) > 1 else 0]
        steps = tuple(turns[node].step for node in self.genome.workers if turns[node].ran)
        failure = None if chosen.output else chosen.failure or "empty"
        return Trace(chosen.output, steps, failure, max(turn.seconds for turn in last))

    def _stand_in(self, node: int, question: Question, turns: Turns) -> Step | None:
        """The step whose answer makes this agent's turn needless, if there is one."""
        genome, condition = self.genome, self.genome.agents[node].condition
        if node in genome.spare_voters:
            earlier = [turns[voter].step for voter in genome.deciders if voter < node]
            answers = self._answers(earlier, question)
            if is_settled(answers, len(genome.deciders) - len(earlier)):
                return earlier[winner(answers)]
        if not condition:
            return None
        steps = [turns[source].step for source in genome.predecessors[node]]
        given = set(self._answers(steps, question))
        is_unsure = any(step.confidence is not None and step.confidence < condition.below for step in steps)
        return None if None in given or len(given) > 1 or is_unsure else steps[0]

    def _answers(self, steps: Sequence[Step], question: Question) -> list[str | None]:
        return [self.read(step.output, question) for step in steps]

    def _messages(
        self, node: int, question: Question, turns: Turns, neighbours: Sequence[Neighbour]
    ) -> tuple[list[Message], str]:
        agents, agent = self.genome.agents, self.genome.agents[node]
        sources = () if agent.condition and not agent.condition.reads else self.genome.predecessors[node]
        return request_messages(
            self.genome,
            node,
            self.interface,
            question,
            replies=[(agents[source].role, turns[source].step.output) for source in sources],
            lessons=self._near_lessons(agent, question),
            retrieved=[example for example, _ in reversed(neighbours)],
        )

    def _near_lessons(self, agent: Agent, question: Question) -> Sequence[Lesson]:
        if not (agent.lessons_shown and agent.lessons):
            return ()
        from genomes.lesson_index import lesson_index  # numpy loads only for a team that needs it

        return lesson_index(agent.lessons, self._pool).nearest(question.text(), agent.lessons_shown)

    def _sender(self, node: int) -> object:
        genome, agent = self.genome, self.genome.agents[node]
        near = (agent.lessons_shown, agent.lessons) if agent.lessons_shown else None
        asks = (is_constrained(genome, node, self.interface), self._specs[node])
        return agent.model, opening(genome, node, self.interface), agent.retrieve, near, asks
