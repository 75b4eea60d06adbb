"""The model calls of a user's system on one row."""

import asyncio
import time
import uuid
from collections import Counter
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import replace

import orjson

from evo_mas.config.models import ModelSettings
from evo_mas.models.call import Caller, Message, Reply, Request
from evo_mas.runtime.answers import usable_text
from evo_mas.runtime.outages import RUN_FAULTS
from evo_mas.runtime.tools.loop import asked_calls
from evo_mas.tasks.chats import content_text
from evo_mas.usage import Usage
from genomes.trace import Step, ToolCall


class Stopped(BaseException):
    """Unwinds a user's function once its row is over. Not an Exception, so that retry loops let it pass."""


class TooManyCalls(Exception):
    pass


class RowCalls:
    """The first fault ends the row here, whatever the user's `except` makes of it."""

    def __init__(
        self, prompts: Mapping[str, str], call: Caller, template: Request, model: ModelSettings, most: int
    ) -> None:
        self.prompts = prompts
        self.ended: asyncio.Future[Exception | None] = asyncio.get_running_loop().create_future()
        self.reported = Usage()
        self._call, self._template, self._model, self._most = call, template, model, most
        self._done: dict[int, tuple[Step, Reply]] = {}
        self._repeats: Counter[bytes] = Counter()
        self._pending: set[asyncio.Task[Reply]] = set()
        self._started, self._own_seconds, self._since = 0, 0.0, time.monotonic()

    @property
    def turns(self) -> list[tuple[Step, Reply]]:
        return [self._done[index] for index in sorted(self._done)]

    @property
    def own_seconds(self) -> float:
        """Time with no call of ours under way: a slow or rate-limited service is not the system hanging."""
        return self._own_seconds + (0.0 if self._pending else time.monotonic() - self._since)

    def end(self, fault: Exception | None = None) -> None:
        if not self.ended.done():
            self.ended.set_result(fault)
        for task in self._pending:
            task.cancel()

    async def complete(self, agent: str, request: Request) -> Reply:
        """Sends `request` under this row's sample and purpose."""
        messages = request.messages
        if not messages or not all(isinstance(message, dict) and "role" in message for message in messages):
            raise TypeError('messages must be a list of dicts such as {"role": "user", "content": "..."}')
        content = orjson.dumps([request.model, messages])
        rank = self._repeats[content]  # asking again means wanting another sample
        self._repeats[content] += 1
        sample = f"{self._template.sample}#{rank}" if rank else self._template.sample
        own = replace(
            request, messages=deepcopy(list(messages)), sample=sample, purpose=self._template.purpose
        )
        return await self._take(_step(agent, messages), own)

    async def report(self, step: Step) -> None:
        usage = step.prompt_tokens, step.completion_tokens
        if not all(isinstance(text, str) for text in (step.agent, step.input, step.output)):
            raise TypeError("a reported call's agent, input and output must be text")
        if not all(isinstance(count, int) and count >= 0 for count in usage) or not step.usd >= 0:
            raise ValueError(f"a reported call needs counts of tokens and a price of 0 or more, not {usage}")
        usd = step.usd or self._model.usd(*usage)
        self.reported += Usage(1, sum(usage), usd)
        # The call was made and billed, even if one just like it was made before.
        reply = Reply(step.output, *usage, step.failure, usd, key=uuid.uuid4().bytes)
        await self._take(step, replace(self._template, reported=reply))

    async def _take(self, step: Step, request: Request) -> Reply:
        if self._started >= self._most and request.reported is None:
            self.end(TooManyCalls())
        if self.ended.done():
            raise Stopped
        self._own_seconds, self._started = self.own_seconds, self._started + 1
        task = asyncio.create_task(self._send(step, request, self._started))
        self._pending.add(task)
        try:
            reply = await task
        except RUN_FAULTS as fault:
            self.end(fault)
            raise Stopped from None
        finally:
            self._pending.discard(task)
            self._since = time.monotonic()
        if self._started > self._most:
            self.end(TooManyCalls())
        return reply

    async def _send(self, step: Step, request: Request, index: int) -> Reply:
        reply = await self._call(request)
        usage = reply.prompt_tokens, reply.completion_tokens, reply.usd
        done = Step(step.agent, step.input, usable_text(reply), *usage, (), reply.failure)
        self._done[index] = replace(done, tool_calls=step.tool_calls), reply
        return reply


def _step(agent: str, messages: Sequence[Message]) -> Step:
    """A call that follows tool results shows them, beside the input that led to them."""
    end = len(messages)
    while end > 1 and messages[end - 1]["role"] == "tool":
        end -= 1
    if end == len(messages):
        return Step(agent, _text(messages[-1]), "")
    results = {message.get("tool_call_id"): _text(message) for message in messages[end:]}
    made = (
        ToolCall(name, given, results.get(key, "")) for key, name, given in asked_calls(messages[end - 1])
    )
    asked = next((message for message in reversed(messages) if message["role"] == "user"), {})
    return Step(agent, _text(asked), "", tool_calls=tuple(made))


def _text(message: Message) -> str:
    return content_text(message.get("content"))
