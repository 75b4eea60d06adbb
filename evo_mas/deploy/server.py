"""The `serve` verb: listen, answer, and shut down without dropping a request."""

import asyncio
import logging
import os
import socket
from collections.abc import Callable
from contextlib import closing
from typing import Any, Unpack

import uvicorn

from evo_mas.config.models import is_loopback
from evo_mas.deploy.chat_app import Guards, chat_app
from evo_mas.deploy.deployment import Deployment, Endpoints
from evo_mas.deploy.teams import TeamSource
from evo_mas.errors import InputError
from evo_mas.sync import run_sync

TOKEN_VARIABLE = "EVO_MAS_TOKEN"
SHUTDOWN_SECONDS = 30
_BACKLOG = 2048


def serve(path: TeamSource, **options: Any) -> None:
    """Takes the arguments of `aserve`."""
    run_sync(aserve(path, **options))


async def aserve(
    path: TeamSource,
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    token: str | None = None,
    max_body: int = Guards.max_body,
    max_requests: int = Guards.max_requests,
    ready: Callable[[str, list[str]], None] | None = None,
    **endpoints: Unpack[Endpoints],
) -> None:
    """Serve until a signal or cancellation. `ready` is given the base URL and the model names."""
    guards = Guards(token or os.environ.get(TOKEN_VARIABLE, "").strip() or None, max_body, max_requests)
    check_exposure(host, guards.token)
    with closing(Deployment(**endpoints)) as deployment, _listen(host, port) as listener:
        teams = deployment.teams(path)
        for note in deployment.notes:
            logging.getLogger(__name__).warning(note)
        async with deployment.live_gateway() as gateway:
            app = chat_app(teams, gateway.call, guards)
            config = uvicorn.Config(
                app,
                lifespan="off",
                ws="none",
                log_config=None,
                access_log=False,
                backlog=_BACKLOG,
                timeout_keep_alive=75,  # outlasts clients' pools, so they never reuse a dead connection
                timeout_graceful_shutdown=SHUTDOWN_SECONDS,
            )
            if ready:
                ready(f"{_origin(host)}:{listener.getsockname()[1]}/v1", list(teams))
            await _run(uvicorn.Server(config), listener)


def check_exposure(host: str, token: str | None) -> None:
    if token and not (token.isascii() and token.isprintable()):
        raise InputError(f"{TOKEN_VARIABLE} holds characters that a header cannot")
    if not token and not is_loopback(_origin(host)):
        raise InputError(
            f"other machines could reach {host!r} and spend your money. "
            f"Set {TOKEN_VARIABLE} to a secret, which clients then give as their API key."
        )


def _origin(host: str) -> str:
    return f"http://[{host}]" if ":" in host else f"http://{host}"


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except (OSError, OverflowError) as error:
        raise InputError(f"cannot listen on {host} port {port}: {error}") from None
    # asyncio turns Nagle's delay off only where a socket names TCP as its protocol; that saves 40 ms.
    return socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP, listener.detach())


async def _run(server: uvicorn.Server, listener: socket.socket) -> None:
    """Cancellation ends the server as a signal does: requests under way are answered first."""
    running = asyncio.ensure_future(server.serve([listener]))
    try:
        await asyncio.shield(running)
    except asyncio.CancelledError:
        server.should_exit = True
        await running
        raise
