"""The clients that a user's system calls models through, or reports its own calls to."""

import asyncio
import concurrent.futures
from collections.abc import Callable, Coroutine, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from evo_mas.models.call import Message, Request
from evo_mas.runtime.answers import usable_text
from evo_mas.runtime.system.row_calls import RowCalls, Stopped
from evo_mas.runtime.tools.loop import converse
from evo_mas.runtime.tools.toolbox import Toolbox
from genomes.trace import Step

Result = TypeVar("Result")


class AsyncClient:
    """What an async function gets. Calls share the run's store, budget and retries, and join the trace."""

    def __init__(self, calls: RowCalls) -> None:
        self._calls = calls

    async def ask(self, agent: str, text: str, **options: Any) -> str:
        """The reply to `text`, with the agent's prompt as the system message. Takes `chat`'s options."""
        system = {"role": "system", "content": self._calls.prompts[agent]}
        return await self.chat(agent, [system, {"role": "user", "content": text}], **options)

    async def chat(
        self,
        agent: str,
        messages: Sequence[Message],
        *,
        model: str = "",
        temperature: float | None = None,
        max_tokens: int | None = None,
        tools: Sequence[Callable[..., Any]] = (),
    ) -> str:
        """The reply to `messages` as given; empty if the model refused or its context overflowed.

        The model may first call the functions in `tools`. A prompt named after one is its description.
        """
        if not all(map(callable, tools)):
            raise TypeError("ask and chat take functions as tools; give tool specs to complete")
        prompts = self._calls.prompts
        with Toolbox(tools, timeout=None) as box:  # the system's own timeout covers them
            specs = [replace(one, description=prompts.get(one.name, one.description)) for one in box.specs]
            offered = box.offer([spec.name for spec in specs], specs)
            request = Request(model, messages, temperature=temperature, max_tokens=max_tokens, tools=offered)
            return usable_text((await converse(request, partial(self._calls.complete, agent), box)).reply)

    async def complete(
        self,
        agent: str,
        messages: Sequence[Message],
        *,
        model: str = "",
        temperature: float | None = None,
        max_tokens: int | None = None,
        tools: Sequence[Mapping[str, Any]] = (),
        **body: Any,
    ) -> Message:
        """The assistant message of one call, for a tool loop of your own. `tools` are OpenAI tool specs."""
        request = Request(model, messages, "", "", temperature, max_tokens, tools=tools, options=body or None)
        reply = await self._calls.complete(agent, request)
        return deepcopy(reply.message) or {"role": "assistant", "content": usable_text(reply)}

    async def report(
        self,
        agent: str,
        input: str,
        output: str,
        prompt_tokens: int,
        completion_tokens: int,
        usd: float = 0.0,
    ) -> None:
        """Books a call that the system made itself. Without `usd`, the first model's prices apply."""
        await self._calls.report(Step(agent, input, output, prompt_tokens, completion_tokens, usd))


class Client:
    """What a sync function gets: the methods of `AsyncClient`, safe to call from any thread."""

    def __init__(self, calls: RowCalls) -> None:
        self._calls, self._client = calls, AsyncClient(calls)
        self._loop = asyncio.get_running_loop()

    def ask(self, agent: str, text: str, **options: Any) -> str:
        return self._wait(self._client.ask(agent, text, **options))

    def chat(self, agent: str, messages: Sequence[Message], **options: Any) -> str:
        return self._wait(self._client.chat(agent, messages, **options))

    def complete(self, agent: str, messages: Sequence[Message], **options: Any) -> Message:
        return self._wait(self._client.complete(agent, messages, **options))

    def report(self, *call: Any, **usage: Any) -> None:
        self._wait(self._client.report(*call, **usage))

    def _wait(self, work: Coroutine[Any, Any, Result]) -> Result:
        if self._calls.ended.done():  # the loop may be gone too
            work.close()
            raise Stopped
        try:
            return asyncio.run_coroutine_threadsafe(work, self._loop).result()
        except concurrent.futures.CancelledError:
            raise Stopped from None
