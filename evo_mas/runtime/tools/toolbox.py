"""The tools that a team can call, by name, and the results that they have given."""

import asyncio
import hashlib
import json
import weakref
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from evo_mas.config.task import McpServer
from evo_mas.database import Database
from evo_mas.errors import InputError
from evo_mas.phrases import encodable
from evo_mas.runtime.outages import run_fault
from evo_mas.runtime.tools.functions import function_tool
from evo_mas.runtime.tools.tool import Tool, ToolError
from evo_mas.user_code import load_function
from genomes.genome import content_id
from genomes.interface import ToolSpec
from genomes.trace import ToolCall

Source = str | Callable[..., Any] | McpServer

TIMEOUT = 30.0
LONGEST_RESULT = 20_000  # characters; a result is sent again in every later round


class Toolbox:
    """Binds `file.py:function` names, functions and MCP servers. The servers run until `close`."""

    def __init__(
        self, sources: Iterable[Source], folder: Path = Path(), timeout: float | None = TIMEOUT
    ) -> None:
        with ExitStack() as closing:
            tools = [tool for source in sources for tool in _bind(source, folder, closing)]
            if twice := [name for name, count in Counter(t.spec.name for t in tools).items() if count > 1]:
                raise InputError(f"two tools are called {twice[0]!r}")
            self._closing = weakref.finalize(self, closing.pop_all().close)
        self._tools = {tool.spec.name: tool for tool in tools}
        self._timeout = timeout
        self._database: Database | None = None
        self._running: dict[str, asyncio.Task[ToolCall]] = {}

    def __len__(self) -> int:
        return len(self._tools)

    def __enter__(self) -> "Toolbox":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._closing()

    @property
    def specs(self) -> tuple[ToolSpec, ...]:
        return tuple(tool.spec for tool in self._tools.values())

    @property
    def version(self) -> str:
        """Changes with any tool's code or description."""
        return content_id([(_on_the_wire(tool.spec), tool.version) for tool in self._tools.values()])

    def store_in(self, database: Database | None) -> None:
        """From now on, a call that has finished is not made again."""
        self._database = database

    def offer(self, names: Sequence[str], measured: Sequence[ToolSpec] = ()) -> tuple[dict[str, Any], ...]:
        """These tools as a request lists them. A spec in `measured` goes before the code's own."""
        if missing := [name for name in names if name not in self._tools]:
            raise InputError(
                f"The team calls the tool {missing[0]!r}, which is not bound. Name its function or MCP "
                f"server in `tools`. Bound: {', '.join(self._tools) or 'none'}."
            )
        specs = {spec.name: spec for spec in measured}
        specs |= {spec.name: spec for spec in self.specs if spec.name not in specs}
        return tuple(_on_the_wire(spec) for name, spec in specs.items() if name in names)

    async def call(self, name: str, arguments: str, origin: bytes) -> ToolCall:
        """`origin` stands for the model's reply and the call's place in it.

        A result is kept for that call alone, since a tool may give another after a call that changes things.
        """
        if self._database is None:
            return await self._run(name, arguments)
        version = self._tools[name].version if name in self._tools else ""
        key = hashlib.sha256(json.dumps([origin.hex(), name, arguments, version]).encode()).hexdigest()
        if found := self._database.read("SELECT body FROM records WHERE kind = 'tool' AND key = ?", (key,)):
            return ToolCall(name, arguments, *json.loads(found[0][0]))
        if key not in self._running:
            task = self._running[key] = asyncio.create_task(self._run_and_store(name, arguments, key))
            task.add_done_callback(_retrieve)
        # Others may wait for it too, and what finishes after its caller has stopped is still kept.
        return await asyncio.shield(self._running[key])

    async def _run_and_store(self, name: str, arguments: str, key: str) -> ToolCall:
        try:
            done = await self._run(name, arguments)
            if self._database and self._database.write:
                with self._database.transaction() as connection:
                    body = json.dumps([done.result, done.failed]).encode()
                    connection.execute("INSERT OR IGNORE INTO records VALUES ('tool', ?, ?)", (key, body))
            return done
        finally:
            del self._running[key]

    async def _run(self, name: str, arguments: str) -> ToolCall:
        try:
            result, failed = await self._result(name, _parsed(arguments)), False
        except ToolError as error:
            result, failed = f"Error: {error}", True
        except Exception as error:
            if fault := run_fault(error, f"the tool {name}"):
                raise fault from None
            result, failed = f"Error: {type(error).__name__}: {error}", True
        if len(result) > LONGEST_RESULT:
            result = f"{result[:LONGEST_RESULT]}\n[{len(result) - LONGEST_RESULT} more characters cut]"
        return ToolCall(name, arguments, encodable(result), failed)

    async def _result(self, name: str, arguments: dict[str, Any]) -> str:
        work = asyncio.ensure_future(self._tools[name].run(arguments))
        work.add_done_callback(_retrieve)
        try:
            await asyncio.wait([work], timeout=self._timeout)
        finally:
            is_late = work.cancel()  # and never awaited: a hung function may ignore this
        if is_late:
            raise ToolError(f"no result within {self._timeout:g} seconds")
        return work.result()


def _bind(source: Source, folder: Path, closing: ExitStack) -> list[Tool]:
    if not isinstance(source, McpServer):
        return [function_tool(load_function(source, folder) if isinstance(source, str) else source)]
    try:
        from evo_mas.runtime.tools.mcp_server import server_tools
    except ImportError:
        raise InputError('An MCP server needs the extra: pip install "evo-mas[mcp]"') from None
    return server_tools(source.mcp, source.env, folder, closing)


def _on_the_wire(spec: ToolSpec) -> dict[str, Any]:
    entries = {"name": spec.name, "description": spec.description, "parameters": spec.parameters}
    return {"type": "function", "function": {key: value for key, value in entries.items() if value}}


def _parsed(arguments: str) -> dict[str, Any]:
    try:
        values = json.loads(arguments or "{}")
    except (ValueError, RecursionError):
        values = None
    if not isinstance(values, dict):
        raise ToolError("the arguments must be one JSON object")
    return values


def _retrieve(task: "asyncio.Future[Any]") -> None:
    """Keeps asyncio from logging the error of a task that nobody waits for any more."""
    if not task.cancelled():
        task.exception()
