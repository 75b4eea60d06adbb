"""A scripted OpenAI-compatible server on a loopback port.

    with Endpoint(lambda body: "the reply") as endpoint:
        ModelSettings(name="m", base_url=endpoint.url)

The script gets each request's JSON, may be async, and returns the reply's text, a whole completion
(a dict), an `error(...)`, a `streamed(...)` or any other aiohttp response,
 or one of RESET and STALL.
"""

import asyncio
import inspect
import json
import socket
import threading
from dataclasses import dataclass

from aiohttp import web

RESET = object()  # drops the connection
STALL = object()  # never answers


def completion(content, *, prompt_tokens=10, completion_tokens=5, finish="stop", **message):
    return {
        "object": "chat.completion",
        "choices": [
            {
                "index": 0,
                "finish_reason": finish,
                "message": {"role": "assistant", "content": content, **message},
            }
        ],
        "usage": {
            "prompt_tokens": prompt_tokens,
            "completion_tokens": completion_tokens,
            "total_tokens": prompt_tokens + completion_tokens,
        },
    }


def metered(body, text):
    """A completion that bills a token for four characters and honours the output cap."""
    cap = body.get("max_tokens") or body.get("max_completion_tokens") or len(text) + 1
    return completion(
        text[: 4 * cap],
        prompt_tokens=sum(len(str(message.get("content"))) for message in body["messages"]) // 4 + 1,
        completion_tokens=min(cap, len(text) // 4 + 1),
        finish="length" if len(text) > 4 * cap else "stop",
    )


def tool_call(name, arguments, **message):
    call = {
        "id": "call_1",
        "type": "function",
        "function": {"name": name, "arguments": json.dumps(arguments)},
    }
    return completion(None, finish="tool_calls", tool_calls=[call], **message)


def streamed(*pieces, finish="stop"):
    """Server-sent events. A piece is text or a whole event; without `finish` the stream breaks off."""
    events = [{"choices": [{"delta": {"content": p}}]} if isinstance(p, str) else p for p in pieces]
    if finish:
        events.append({"choices": [{"delta": {}, "finish_reason": finish}]})
        events.append({"choices": [], "usage": completion("")["usage"]})
    lines = [*map(json.dumps, events), *(["[DONE]"] if finish else [])]
    return web.Response(text="".join(f"data: {line}\n\n" for line in lines), content_type="text/event-stream")


def error(status, message="failed", *, headers=None, **fields):
    return web.json_response({"error": {"message": message, **fields}}, status=status, headers=headers)


def in_turn(*answers):
    """A script that gives these answers in order, and then repeats the last."""
    remaining = list(answers)
    return lambda body: remaining.pop(0) if len(remaining) > 1 else remaining[0]


def last_message(body):
    return body["messages"][-1]["content"]


@dataclass
class Received:
    body: dict
    headers: object
    query: dict
    raw: bytes


class Endpoint:
    def __init__(self, script=lambda body: "ok"):
        self.script = script
        self.requests = []
        self.billed_calls = 0
        self.billed_tokens = 0
        self.active = 0
        self.most_active = 0
        self._socket = socket.create_server(("127.0.0.1", 0), backlog=1024)
        self.url = f"http://127.0.0.1:{self._socket.getsockname()[1]}/v1"

    @property
    def bodies(self):
        return [request.body for request in self.requests]

    def __enter__(self):
        started = threading.Event()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve(started)), daemon=True)
        self._thread.start()
        started.wait()
        return self

    def __exit__(self, *_):
        if self._thread.is_alive():
            self._loop.call_soon_threadsafe(self._stop.set)
            self._thread.join()

    async def _serve(self, started):
        self._loop, self._stop = asyncio.get_running_loop(), asyncio.Event()
        app = web.Application(client_max_size=64 * 2**20)
        app.router.add_post("/v1/chat/completions", self._handle)
        runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.01)
        await runner.setup()
        await web.SockSite(runner, self._socket, backlog=1024).start()
        started.set()
        await self._stop.wait()
        await runner.cleanup()

    async def _handle(self, request):
        body = await request.json()
        self.requests.append(
            Received(body, request.headers.copy(), dict(request.query), await request.read())
        )
        self.active += 1
        self.most_active = max(self.most_active, self.active)
        try:
            answer = self.script(body)
            if inspect.isawaitable(answer):
                answer = await answer
            if answer is RESET:
                request.transport.abort()
            if answer is RESET or answer is STALL:
                await asyncio.Future()
        finally:
            self.active -= 1
        if isinstance(answer, str):
            answer = metered(body, answer)
        if isinstance(answer, web.Response):  # one can be sent only once, and a script may repeat it
            return web.Response(body=answer.body, status=answer.status, headers=answer.headers)
        if not isinstance(answer, dict):
            return answer
        self.billed_calls += 1
        self.billed_tokens += (answer.get("usage") or {}).get("total_tokens", 0)
        return web.json_response(answer)
