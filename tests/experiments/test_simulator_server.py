import asyncio
import subprocess
import sys
from pathlib import Path

import aiohttp
import openai
import pytest

from evo_mas.config.task_file import load_config
from experiments.simulator.server import Faults, Server
from experiments.simulator.service import Simulator
from experiments.simulator.worlds import LARGE, TUNING

BODY = {"model": LARGE, "messages": [{"role": "user", "content": "Where is my parcel?"}]}


def post_all(server, count, timeout=20):
    async def post(session):
        try:
            async with session.post(f"{server.url}/chat/completions", json=BODY) as response:
                body = await response.json()
                return response.status if response.status != 200 or body["choices"] else "broken"
        except TimeoutError:
            return "timeout"
        except aiohttp.ClientConnectionError:
            return "dropped"
        except ValueError:
            return "broken"

    async def main():
        async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(timeout)) as session:
            return await asyncio.gather(*(post(session) for _ in range(count)))

    return asyncio.run(main())


def test_the_command_serves_the_official_client_what_the_transport_returns(tmp_path):
    command = [sys.executable, "-m", "experiments.simulator", "flat", "--task", str(tmp_path)]
    with subprocess.Popen(command, cwd=Path(__file__).parents[2], stdout=subprocess.PIPE, text=True) as child:
        try:
            url = child.stdout.readline().strip()
            reply = openai.OpenAI(base_url=url, api_key="none").chat.completions.create(**BODY)
        finally:
            child.terminate()
    assert reply.model_dump(exclude_none=True) == Simulator(TUNING["flat"]).complete(BODY)
    assert url in str(load_config(tmp_path / "task.toml").model[0].base_url)


@pytest.mark.parametrize(
    ("fault", "seen"),
    [
        ("rate_limit", {429}),
        ("out_of_credit", {429}),
        ("server_error", {500, 502, 503}),
        ("reset", {"dropped"}),
        ("stall", {"timeout"}),
        ("broken_body", {"broken"}),
    ],
)
def test_faults_are_unbilled_and_can_be_lifted(fault, seen):
    with Server(Simulator(TUNING["flat"]), faults=Faults(**{fault: 1.0})) as server:
        assert set(post_all(server, 20, timeout=0.3 if fault == "stall" else 20)) == seen
        assert server.simulator.calls == 0
        server.faults = Faults()
        assert post_all(server, 2) == [200, 200]


def test_requests_past_the_cap_wait_or_are_refused():
    with Server(Simulator(TUNING["flat"]), latency=0.05, slots=4) as server:
        assert post_all(server, 24) == [200] * 24
        assert server.peak == 4
    with Server(Simulator(TUNING["flat"]), latency=0.5, slots=4, queue=False) as server:
        statuses = post_all(server, 24)
        assert statuses.count(429) == server.injected["over_cap"] > 0
        assert statuses.count(200) == server.simulator.calls


def test_one_request_fills_one_slot_in_four():
    with Server(Simulator(TUNING["flat"]), latency=0.01, slots=4) as server:
        post_all(server, 1)
        assert server.busy == pytest.approx(0.25)
