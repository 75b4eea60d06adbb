import asyncio
import base64
import io
import json
import signal
import subprocess
from contextlib import asynccontextmanager
from dataclasses import replace

import aiohttp
import openai
import pytest
from PIL import Image

from evo_mas.deploy import deployment
from evo_mas.deploy.server import check_exposure
from evo_mas.errors import InputError
from tests.support.endpoint import STALL, error, last_message
from tests.support.teams import INTERFACE, PANEL, command, route, save_team, served, until


def user(content):
    return [{"role": "user", "content": content}]


@pytest.fixture
def export(tmp_path, endpoint):
    save_team(tmp_path / "export/panel.json", PANEL)
    return save_team(tmp_path / "export/recommended.json").parent


@asynccontextmanager
async def client_of(path, key="unused", **options):
    async with (
        served(path, **options) as url,
        openai.AsyncOpenAI(base_url=url, api_key=key, max_retries=0) as client,
    ):
        yield client


async def chat(client, content="invoice", model="recommended", **options):
    return await client.chat.completions.create(model=model, messages=user(content), **options)


def test_the_client_picks_a_team_and_gets_the_usage_of_all_its_agents(export, endpoint):
    async def main():
        async with client_of(export) as client:
            assert [model.id async for model in client.models.list()] == ["recommended", "panel"]
            assert (await client.models.retrieve("panel")).evo_mas["id"] == PANEL.id
            reply = await chat(client, model="panel")
            assert (reply.choices[0].message.content, reply.evo_mas["answer"]) == ("billing", "billing")
            assert (len(endpoint.requests), reply.usage.total_tokens) == (4, endpoint.billed_tokens)

            async with client.chat.completions.stream(
                model="panel", messages=user("invoice"), stream_options={"include_usage": True}
            ) as stream:
                streamed = await stream.get_final_completion()
            assert (streamed.choices[0].message.content, streamed.usage) == ("billing", reply.usage)
            assert streamed.choices[0].finish_reason == "stop"
            assert len(endpoint.requests) == 8  # the same question is asked afresh

    asyncio.run(main())


def test_earlier_turns_reach_the_team_and_the_clients_settings_do_not(export, endpoint):
    turns = [*user("parcel"), {"role": "assistant", "content": "delivery"}, *user("invoice")]

    async def main():
        async with client_of(export) as client:
            messages = [{"role": "system", "content": "Be a pirate."}, *turns]
            return await client.chat.completions.create(model="recommended", messages=messages, temperature=2)

    assert asyncio.run(main()).evo_mas["ignored"] == ["system messages", "temperature"]
    [body] = endpoint.bodies
    assert (body["messages"][1:], body["temperature"]) == (turns, 0.25)
    assert "pirate" not in json.dumps(body)


def test_mistakes_get_openai_shaped_errors_and_cost_nothing(export, endpoint):
    async def in_chunks():
        for _ in range(20):
            yield b" " * 100

    cases = [
        (400, {"data": "{"}),
        (400, {"data": "[" * 900}),
        (400, {"json": {"messages": []}}),
        (400, {"json": {"messages": user(" ")}}),
        (400, {"json": {"messages": user("a"), "n": 2}}),
        (400, {"json": {"messages": user("a"), "tools": [{}]}}),
        (400, {"json": {"messages": [{"role": "assistant", "content": "a"}]}}),
        (404, {"json": {"messages": user("a"), "model": "gpt"}}),
        (413, {"json": {"messages": user("a" * 2000)}}),
        (413, {"data": in_chunks()}),
        (403, {"json": {"messages": user("a")}, "headers": {"Origin": "https://shop.invalid"}}),
        (403, {"json": {"messages": user("a")}, "headers": {"Host": "shop.invalid"}}),
    ]

    async def main():
        async with served(export, max_body=1000) as url, aiohttp.ClientSession() as session:
            for status, request in cases:
                async with session.post(f"{url}/chat/completions", **request) as response:
                    assert response.status == status
                    assert set((await response.json())["error"]) == {"message", "type", "param", "code"}
            async with session.get(f"{url}/embeddings") as response:
                assert (await response.json())["error"]["message"] == "Not Found"

    asyncio.run(main())
    assert not endpoint.requests


def test_a_token_guards_all_but_the_health_check(export, endpoint, monkeypatch):
    monkeypatch.setenv("EVO_MAS_TOKEN", "open-sesame")

    async def main():
        async with client_of(export, key="open") as client, aiohttp.ClientSession() as session:
            for refused in (chat(client), client.models.list()):
                with pytest.raises(openai.AuthenticationError):
                    await refused
            async with session.get(str(client.base_url).replace("v1/", "health")) as response:
                assert response.status == 200
            await chat(client.with_options(api_key="open-sesame"))

    asyncio.run(main())
    [request] = endpoint.requests
    assert "sesame" not in str(request.headers)


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "localhost.invalid"])
def test_any_address_but_loopback_needs_a_token(host):
    check_exposure("::1", None)
    check_exposure(host, "secret")
    with pytest.raises(InputError, match="EVO_MAS_TOKEN"):
        check_exposure(host, None)


def test_a_full_queue_refuses_and_a_client_that_leaves_frees_its_place_and_its_calls(export, endpoint):
    endpoint.script = lambda body: STALL

    async def main():
        async with client_of(export, max_requests=1) as client:
            waiting = asyncio.create_task(chat(client, model="panel", stream=True))
            await until(lambda: endpoint.active == 3)
            with pytest.raises(openai.RateLimitError):
                await chat(client)
            waiting.cancel()
            await until(lambda: not endpoint.active)
            endpoint.script = route
            await chat(client)

    asyncio.run(main())
    assert len(endpoint.requests) == 3 + 1


def test_an_outage_is_an_error_and_the_server_recovers(export, endpoint, monkeypatch):
    monkeypatch.setattr(deployment, "LIVE_PATIENCE_SECONDS", 0)

    async def main():
        async with client_of(export) as client:
            for status, fault in [(503, (503,)), (502, (401,)), (400, (400, "maximum context length"))]:
                endpoint.script = lambda body, fault=fault: error(*fault)
                with pytest.raises(openai.APIStatusError) as failure:
                    await chat(client, stream=True)
                assert failure.value.status_code == status
                assert endpoint.url not in failure.value.message
                endpoint.script = route
                assert (await chat(client)).choices[0].message.content == "billing"

    asyncio.run(main())


def test_many_clients_at_once_each_get_their_own_reply(export, endpoint):
    async def echo_once_all_have_come(body):
        await until(lambda: endpoint.most_active == 200)
        return last_message(body)

    async def main():
        session = aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0))
        async with served(export, concurrency=200) as url, session:

            async def reply_to(text):
                async with session.post(f"{url}/chat/completions", json={"messages": user(text)}) as response:
                    return (await response.json())["choices"][0]["message"]["content"]

            return await asyncio.gather(*map(reply_to, texts))

    endpoint.script, texts = echo_once_all_have_come, [f"number {number}" for number in range(200)]
    assert asyncio.run(main()) == texts


def test_images_come_in_the_request_and_never_from_the_servers_disk(tmp_path, endpoint):
    Image.new("RGB", (2, 2)).save(picture := io.BytesIO(), "PNG")
    (on_disk := tmp_path / "scan.png").write_bytes(picture.getvalue())
    sent = {
        "type": "image_url",
        "image_url": {"url": f"data:image/png;base64,{base64.b64encode(picture.getvalue()).decode()}"},
    }
    interface = replace(INTERFACE, fields=("subject", "body"), image_fields=("scan",))
    fields = {"subject": "Hello", "body": "See this"}

    async def main():
        async with client_of(save_team(tmp_path / "recommended.json", interface=interface)) as client:
            await chat(client, [{"type": "text", "text": json.dumps(fields)}, sent])
            with pytest.raises(openai.BadRequestError, match="data URL"):
                await chat(client, json.dumps(fields | {"scan": str(on_disk)}))

    asyncio.run(main())
    [body] = endpoint.bodies
    assert last_message(body) == [sent, {"type": "text", "text": "subject:\nHello\n\nbody:\nSee this"}]


def test_a_signal_lets_requests_finish_and_exits_cleanly(export, endpoint):
    async def slow(body):
        server.send_signal(signal.SIGTERM)
        await asyncio.sleep(0.5)
        return route(body)

    endpoint.script = slow
    with subprocess.Popen(command("serve", export, "--port", 0), stderr=subprocess.PIPE, text=True) as server:
        try:
            url = server.stderr.readline().split()[-1]
            with openai.OpenAI(base_url=url, api_key="unused", max_retries=0) as client:
                reply = client.chat.completions.create(model="recommended", messages=user("invoice"))
            assert reply.choices[0].message.content == "billing"
            assert (server.wait(60), server.stderr.read()) == (0, "")
        finally:
            server.kill()
