"""The one runtime for a genome."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from evo_mas.models.call import Caller, Message, Request
from evo_mas.runtime.messages import opening, user_message, user_text
from evo_mas.sync import gather
from evo_mas.tasks.metrics.extract import extract_answer
from evo_mas.tasks.rows import Question
from genomes.genome import Genome
from genomes.interface import TaskInterface
from genomes.trace import Step, Trace


class Turn(NamedTuple):
    step: Step
    seconds: float  # model time on the longest path that ends with this turn


class Team:
    def __init__(
        self, genome: Genome, interface: TaskInterface, pool: object = None, tools: object = None
    ) -> None:
        self.genome = genome
        self.interface = interface
        self._openings = [opening(genome, node, interface) for node in genome.callers]
        # Agents that could send the same request are ranked, so that each draws its own sample.
        senders = [(genome.agents[node].model, self._openings[node]) for node in genome.callers]
        self._ranks = [senders[:node].count(sender) for node, sender in enumerate(senders)]

    async def run(
        self,
        question: Question,
        call: Caller,
        *,
        sample: str = "",
        purpose: str = "search",
        history: Sequence[Message] = (),
    ) -> Trace:
        genome = self.genome
        turns: dict[int, Turn] = {}
        parallel = genome.depth < len(genome.callers)
        done = [asyncio.Event() for _ in genome.callers] if parallel else []

        async def act(node: int) -> None:
            if parallel:
                for source in genome.predecessors[node]:
                    await done[source].wait()
            turns[node] = await self.take_turn(
                node, question, turns, call, sample=sample, purpose=purpose, history=history
            )
            if parallel:
                done[node].set()

        if parallel:
            await gather(*(act(node) for node in genome.callers))
        else:
            for node in genome.callers:
                await act(node)
        return self.conclude(question, turns)

    async def take_turn(
        self,
        node: int,
        question: Question,
        turns: dict[int, Turn],
        call: Caller,
        *,
        sample: str = "",
        purpose: str = "search",
        history: Sequence[Message] = (),
    ) -> Turn:
        """One agent's call. `turns` holds at least its predecessors'."""
        agents, sources = self.genome.agents, self.genome.predecessors[node]
        agent = agents[node]
        text = user_text(question.text(agent.sees), ((agents[s].role, turns[s].step.output) for s in sources))
        images = question.pictures(agent.sees)
        messages = [*self._openings[node], *history, user_message(text, images)]
        tag = f"{sample}#{self._ranks[node]}" if self._ranks[node] else sample
        reply = await call(Request(agent.model, messages, tag, purpose))
        # A reply cut off by the cap is still what deployment would act on; other failures say nothing.
        output = reply.text if reply.failure in (None, "truncated") else ""
        usage = (reply.prompt_tokens, reply.completion_tokens, reply.usd)
        step = Step(self.genome.names[node], text, output, *usage, images, reply.failure)
        return Turn(step, reply.seconds + max((turns[s].seconds for s in sources), default=0.0))

    def conclude(self, question: Question, turns: dict[int, Turn]) -> Trace:
        """The team's answer, once every agent has had its turn."""
        last = [turns[node] for node in self.genome.answerers]
        chosen = last[0].step if len(last) == 1 else self._majority([turn.step for turn in last], question)
        steps = tuple(turns[node].step for node in self.genome.callers)
        failure = None if chosen.output else chosen.failure or "empty"
        return Trace(chosen.output, steps, failure, max(turn.seconds for turn in last))

    def _majority(self, voters: list[Step], question: Question) -> Step:
        """Unreadable replies abstain, and a tie goes to the earliest voter."""
        answers = [extract_answer(step.output, self.interface, question) for step in voters]
        votes = Counter(answer for answer in answers if answer is not None)
        return voters[answers.index(votes.most_common(1)[0][0])] if votes else voters[0]
