"""What `serve` sends as it comes, and what it does with a client's response_format."""

import asyncio
import json
import threading
from contextlib import asynccontextmanager

import openai
import pytest
from aiohttp import web

from genomes.genome import Agent, Genome
from tests.support.endpoint import error
from tests.support.exports import EXTRACTOR, ORDERS, Order, save_export
from tests.support.teams import PANEL, SOLO, route, served, until

CHAIN = Genome.build([Agent("reader", "Restate it."), Agent("router", "Route it.")], [(0, 1)])
QUESTION = [{"role": "user", "content": "My invoice"}]
USAGE = {"prompt_tokens": 10, "completion_tokens": 3, "total_tokens": 13}


@asynccontextmanager
async def completions(path):
    async with served(path) as url, openai.AsyncOpenAI(base_url=url, api_key="none", max_retries=0) as client:
        yield client.chat.completions


class Model:
    """Streams its first piece, and holds the rest back until it is told to go on."""

    def __init__(self, breaks=False):
        self.go_on, self.left, self.breaks, self.streams = threading.Event(), False, breaks, 0

    def __call__(self, body):
        if not body.get("stream"):
            return error(401) if self.streams else route(body)
        self.streams += 1
        if self.streams > 1:
            return error(401)
        return web.Response(body=self._events(), content_type="text/event-stream")

    async def _events(self):
        def event(text, finish=None, **more):
            choice = {"index": 0, "delta": {"content": text}, "finish_reason": finish}
            return f"data: {json.dumps({'choices': [choice], **more})}\n\n".encode()

        yield event("It is about money, ")
        try:
            await until(self.go_on.is_set)
        except asyncio.CancelledError:
            self.left = True
            raise
        if not self.breaks:
            yield event("so billing", "stop", usage=USAGE) + b"data: [DONE]\n\n"


async def first_piece(stream):
    while not (text := (await anext(stream)).choices[0].delta.content):
        pass
    return text


def test_the_deciding_agents_text_arrives_before_its_reply_has_ended(tmp_path, endpoint):
    endpoint.script = model = Model()

    async def main():
        async with completions(save_export(tmp_path, team=CHAIN)) as chat:
            options = {"stream": True, "stream_options": {"include_usage": True}}
            stream = await chat.create(model="team", messages=QUESTION, **options)
            first = await first_piece(stream)
            model.go_on.set()
            return first, [chunk async for chunk in stream]

    first, (*pieces, last, counts) = asyncio.run(main())
    assert (
        first + "".join(piece.choices[0].delta.content for piece in pieces) == "It is about money, so billing"
    )
    assert (last.choices[0].finish_reason, last.evo_mas["answer"]) == ("stop", "billing")
    assert counts.usage.total_tokens == endpoint.billed_tokens + USAGE["total_tokens"]
    assert [bool(body.get("stream")) for body in endpoint.bodies] == [False, True]


def test_a_failure_after_the_first_piece_is_an_error_and_not_a_short_reply(tmp_path, endpoint):
    endpoint.script = model = Model(breaks=True)

    async def main():
        async with completions(save_export(tmp_path, team=SOLO)) as chat:
            stream = await chat.create(model="team", messages=QUESTION, stream=True)
            await first_piece(stream)
            model.go_on.set()
            with pytest.raises(openai.APIError, match="the team's model"):
                [chunk async for chunk in stream]
            with pytest.raises(openai.InternalServerError):  # before the first piece, it has its status
                await chat.create(model="team", messages=QUESTION, stream=True)

    asyncio.run(main())


def test_a_client_that_leaves_a_stream_ends_the_models(tmp_path, endpoint):
    endpoint.script = model = Model()

    async def main():
        async with completions(save_export(tmp_path, team=SOLO)) as chat:
            async with await chat.create(model="team", messages=QUESTION, stream=True) as stream:
                await first_piece(stream)
            await until(lambda: model.left)

    asyncio.run(main())


def test_a_turn_with_null_content_is_accepted(tmp_path, endpoint):
    call = {"id": "1", "type": "function", "function": {"name": "f", "arguments": "{}"}}
    silent = {"role": "assistant", "content": None, "tool_calls": [call]}
    refusing = {"role": "assistant", "content": None, "refusal": "No."}

    async def main():
        async with completions(save_export(tmp_path, team=SOLO)) as chat:
            await chat.create(model="team", messages=[*QUESTION, silent, refusing, *QUESTION])
            with pytest.raises(openai.BadRequestError):
                await chat.create(model="team", messages=[{"role": "user", "content": None}])

    asyncio.run(main())
    [body] = endpoint.bodies
    assert body["messages"][1:] == [*QUESTION, {"role": "assistant", "content": "No."}, *QUESTION]


def test_a_response_format_is_honoured_by_a_team_that_answers_so(tmp_path, endpoint):
    endpoint.script = lambda body: 'Here it is:\n```json\n{"title": "lamp", "count": 2}\n```'

    async def main():
        async with completions(save_export(tmp_path, ORDERS, team=EXTRACTOR)) as chat:
            typed = await chat.parse(model="team", messages=QUESTION, response_format=Order)
            assert typed.choices[0].message.parsed == Order(title="lamp", count=2)
            asked = {"model": "team", "messages": QUESTION, "response_format": {"type": "json_object"}}
            pieces = [
                chunk.choices[0].delta.content or ""
                async for chunk in await chat.create(**asked, stream=True)
            ]
            assert json.loads("".join(pieces)) == {"title": "lamp", "count": 2}
            endpoint.script = lambda body: '{"title": "lamp"}'
            with pytest.raises(openai.InternalServerError, match="does not fit"):
                await chat.create(**asked)

    asyncio.run(main())


def test_any_other_response_format_is_refused_before_a_call(tmp_path, endpoint):
    class Other(Order):
        title: int

    async def main():
        async with completions(save_export(tmp_path / "a", ORDERS, team=EXTRACTOR)) as chat:
            with pytest.raises(openai.BadRequestError, match="its own schema"):
                await chat.parse(model="team", messages=QUESTION, response_format=Other)
        async with completions(save_export(tmp_path / "b", team=PANEL)) as chat:
            with pytest.raises(openai.BadRequestError, match="answers in text"):
                await chat.create(model="team", messages=QUESTION, response_format={"type": "json_object"})
            assert not endpoint.requests
            await chat.create(model="team", messages=QUESTION, response_format={"type": "text"})

    asyncio.run(main())
