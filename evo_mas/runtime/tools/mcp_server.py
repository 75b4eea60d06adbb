"""The tools of an MCP server on stdio. Needs the `mcp` extra."""

import asyncio
import hashlib
import json
import os
import tempfile
from collections.abc import AsyncIterator, Sequence
from contextlib import ExitStack, asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, TextIO

from anyio.from_thread import BlockingPortal, start_blocking_portal
from mcp import Client, MCPError, StdioServerParameters, stdio_client, types

from evo_mas.errors import InputError, Paused
from evo_mas.runtime.tools.tool import Tool, ToolError
from genomes.interface import ToolSpec

START_SECONDS = 60.0
MOST_PAGES = 100
_SCRIPTS = (".py", ".js", ".mjs", ".cjs", ".ts", ".sh", ".rb")


def server_tools(command: Sequence[str], env: Sequence[str], folder: Path, closing: ExitStack) -> list[Tool]:
    """Starts the server, which runs until `closing` closes. Of our variables, it gets only those in `env`."""
    if unset := [name for name in env if name not in os.environ]:
        raise InputError(f"the MCP server {command[0]!r} needs the variable {unset[0]}, which is not set")
    variables = {name: os.environ[name] for name in env}
    parameters = StdioServerParameters(command=command[0], args=list(command[1:]), cwd=folder, env=variables)
    log = closing.enter_context(tempfile.TemporaryFile("w+", errors="replace"))  # noqa: SIM115
    # A loop of its own, so that one server serves callers on any loop, and one after another.
    portal = closing.enter_context(start_blocking_portal())
    try:
        client, listed = closing.enter_context(portal.wrap_async_context_manager(_connect(parameters, log)))
    except Exception as error:
        log.seek(0)
        cause = (log.read().strip().splitlines() or [str(error) or "it gave no answer"])[-1]
        raise InputError(f"the MCP server {command[0]!r} did not start: {cause[:300]}") from None
    specs = (ToolSpec(tool.name, tool.description or "", tool.input_schema) for tool in listed)
    version = _version(command, folder)
    return [Tool(spec, partial(_call, portal, client, spec.name), version) for spec in specs]


def _version(command: Sequence[str], folder: Path) -> str:
    """Of the command and the scripts that it names. A data file may change while the server works."""
    digest = hashlib.sha256(json.dumps(list(command)).encode())
    for path in (folder / word for word in command):
        if path.suffix in _SCRIPTS:
            with suppress(OSError):
                digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


@asynccontextmanager
async def _connect(
    parameters: StdioServerParameters, log: TextIO
) -> AsyncIterator[tuple[Client, list[types.Tool]]]:
    async with asyncio.timeout(START_SECONDS) as deadline, Client(stdio_client(parameters, log)) as client:
        pages = [await client.list_tools()]
        while pages[-1].next_cursor and len(pages) < MOST_PAGES:
            pages.append(await client.list_tools(cursor=pages[-1].next_cursor))
        deadline.reschedule(None)
        yield client, [tool for page in pages for tool in page.tools]


async def _call(portal: BlockingPortal, client: Client, name: str, arguments: dict[str, Any]) -> str:
    try:
        result = await asyncio.wrap_future(portal.start_task_soon(client.call_tool, name, arguments))
    except MCPError as error:
        if error.code == types.CONNECTION_CLOSED and "closed" in error.message.lower():
            raise Paused(
                f"The MCP server of {name} has stopped. Nothing was scored on it. Run the same command again."
            ) from None
        raise ToolError(error.message) from None
    parts = [
        part.text if isinstance(part, types.TextContent) else f"[{part.type}]" for part in result.content
    ]
    text = "\n".join(parts) if parts else json.dumps(result.structured_content, ensure_ascii=False)
    if result.is_error:
        raise ToolError(text)
    return text
