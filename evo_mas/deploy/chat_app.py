"""The OpenAI-compatible web application: each team is a model name."""

import asyncio
import logging
import secrets
import time
from collections.abc import Callable, Coroutine, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from evo_mas.config.models import is_loopback
from evo_mas.deploy.answer import Answer, BoundTeam
from evo_mas.deploy.chat_protocol import ApiError, ChatRequest, EventStream, completion, parse_request
from evo_mas.deploy.questions import message_question, with_history
from evo_mas.deploy.response_format import check_answer, check_format
from evo_mas.errors import InputError, Paused
from evo_mas.models.call import REJECTED, Caller
from evo_mas.sync import Result, cancel

BODY_SECONDS = 30  # a client that stalls while sending must not hold a place in the queue for ever
_STREAM_START = {
    "type": "http.response.start",
    "status": 200,
    # The last two keep a proxy from holding the pieces back.
    "headers": [
        (b"content-type", b"text/event-stream; charset=utf-8"),
        (b"cache-control", b"no-cache"),
        (b"x-accel-buffering", b"no"),
    ],
}


@dataclass(frozen=True)
class Guards:
    token: str | None = field(default=None, repr=False)
    max_body: int = 4 * 2**20  # bytes
    max_requests: int = 1024  # under way or waiting for a model


def chat_app(teams: Mapping[str, BoundTeam], call: Caller, guards: Guards) -> Starlette:
    api = _Api(teams, call, guards)
    routes = [
        Route("/v1/chat/completions", api.chat, methods=["POST"]),
        Route("/v1/models", api.models),
        Route("/v1/models/{name}", api.model),
        Route("/health", api.health),
    ]
    handlers = dict.fromkeys((ApiError, HTTPException, Exception), _error_response)
    return Starlette(routes=routes, exception_handlers=handlers)


class _Api:
    def __init__(self, teams: Mapping[str, BoundTeam], call: Caller, guards: Guards) -> None:
        self._teams, self._call, self._guards = teams, call, guards
        self._started = int(time.time())
        self._under_way = 0

    async def health(self, _: Request) -> Response:
        return JSONResponse({"status": "ok"})

    async def models(self, request: Request) -> Response:
        self._admit(request)
        return JSONResponse({"object": "list", "data": [self._card(name) for name in self._teams]})

    async def model(self, request: Request) -> Response:
        self._admit(request)
        return JSONResponse(self._card(self._known(request.path_params["name"])))

    async def chat(self, request: Request) -> ASGIApp:
        self._admit(request)
        return partial(self._respond, request)

    async def _respond(self, request: Request, scope: Scope, receive: Receive, send: Send) -> None:
        """A request holds its place until its last byte is sent."""
        if self._under_way >= self._guards.max_requests:
            raise ApiError(429, "too many requests are waiting; try again shortly", "rate_limit_exceeded")
        self._under_way += 1
        try:
            chat = parse_request(await self._body(request))
            name = self._known(chat.model or next(iter(self._teams)))
            interface = self._teams[name].file.interface
            check_format(chat, interface)
            if chat.stream:
                await _while_connected(request, self._stream(chat, name, send))
            else:
                answer = await _while_connected(request, self._answer(chat, self._teams[name]))
                await JSONResponse(completion(chat, name, interface, answer))(scope, receive, send)
        except ClientDisconnect:
            pass
        finally:
            self._under_way -= 1

    async def _stream(self, chat: ChatRequest, name: str, send: Send) -> None:
        """The status waits for the first piece, so that a failure before it is an ordinary error."""
        events = EventStream(chat, name, self._teams[name].file.interface)
        pieces: asyncio.Queue[str | None] = asyncio.Queue()
        on_text = None if chat.wants_json else pieces.put_nowait  # JSON is checked before it goes out
        answering = asyncio.create_task(self._answer(chat, self._teams[name], on_text))
        answering.add_done_callback(lambda _: pieces.put_nowait(None))
        try:
            while (piece := await pieces.get()) is not None:
                if not events.started:
                    await send(_STREAM_START)
                await send({"type": "http.response.body", "body": events.text(piece), "more_body": True})
            answer = answering.result()
            if not events.started:
                await send(_STREAM_START)
            last = events.end(answer)
        except ApiError as error:
            if not events.started:
                raise
            last = events.failure(error)
        finally:
            await cancel([answering])
        await send({"type": "http.response.body", "body": last})

    def _admit(self, request: Request) -> None:
        if self._guards.token:
            scheme, _, token = request.headers.get("authorization", "").partition(" ")
            matches = secrets.compare_digest(token.strip().encode(), self._guards.token.encode())
            if scheme.lower() != "bearer" or not matches:
                raise ApiError(401, "the bearer token is missing or wrong", "invalid_api_key")
            return
        # Any web page can make a browser call a loopback port, directly or by pointing its own name at it.
        host = f"http://{request.headers.get('host', 'localhost')}"
        if not is_loopback(host) or not is_loopback(request.headers.get("origin", host)):
            raise ApiError(403, "without a token, the server answers only under a loopback name")

    async def _body(self, request: Request) -> bytes:
        too_large = ApiError(413, f"the body is over {self._guards.max_body} bytes", "request_too_large")
        if int(request.headers.get("content-length", 0)) > self._guards.max_body:
            raise too_large
        body = bytearray()
        try:
            async with asyncio.timeout(BODY_SECONDS):
                async for chunk in request.stream():
                    body += chunk
                    if len(body) > self._guards.max_body:
                        raise too_large
        except TimeoutError:
            raise ApiError(408, f"the body did not arrive within {BODY_SECONDS} seconds") from None
        return bytes(body)

    async def _answer(
        self, chat: ChatRequest, team: BoundTeam, on_text: Callable[[str], None] | None = None
    ) -> Answer:
        last = chat.turns[-1]
        try:
            question = message_question(last.text, last.images, team.file.interface, folder=None)
            question = with_history(question, chat.history(team.file.interface))
        except InputError as error:
            raise ApiError(400, str(error), param="messages") from None
        try:
            answer = await team.answer(question, self._call, on_text)
        except (InputError, Paused) as error:
            # The cause names addresses and variables, which are the operator's business, not the client's.
            logging.getLogger(__name__).warning("%s", error)
            status = 503 if isinstance(error, Paused) else 502
            raise ApiError(status, "the team's model is not answering", "upstream_error") from None
        if answer.trace.failure == "overflow":
            raise ApiError(400, "the input is too long for the model", "context_length_exceeded", "messages")
        if answer.trace.failure == REJECTED:
            raise ApiError(400, "the team's model rejects this request", "upstream_rejected", "messages")
        check_answer(chat, answer)
        return answer

    def _known(self, name: str) -> str:
        if name not in self._teams:
            message = f"there is no team {name[:100]!r}; the teams are {', '.join(self._teams)}"
            raise ApiError(404, message, "model_not_found", "model")
        return name

    def _card(self, name: str) -> dict[str, Any]:
        file = self._teams[name].file
        details = {"id": file.genome.id, "measured": file.measured and file.measured.model_dump()}
        card = {"id": name, "object": "model", "created": self._started, "owned_by": "evo-mas"}
        return card | {"evo_mas": details}


async def _while_connected(request: Request, work: Coroutine[Any, Any, Result]) -> Result:
    """Once the body is read, the next message from a client can only be that it has left."""
    working = asyncio.create_task(work)
    tasks: list[asyncio.Task[Any]] = [working, asyncio.ensure_future(request.receive())]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        await cancel(tasks)
    if working not in done:
        raise ClientDisconnect
    return working.result()


async def _error_response(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        error = ApiError(error.status_code, error.detail)
    if not isinstance(error, ApiError):
        error = ApiError(500, "the server failed on this request")
    headers = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}}.get(error.status)
    return JSONResponse(error.body(), error.status, headers)
