import asyncio
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pandas
import pytest
from openai.types.chat import ChatCompletionMessage
from pydantic import Field

import evo_mas
from evo_mas.deploy import deployment
from evo_mas.deploy.teams import resolve_teams
from evo_mas.errors import InputError, Paused
from genomes.document import Provenance
from genomes.genome import Agent, Genome
from genomes.interface import Decoding
from tests.support.endpoint import STALL, Endpoint, error
from tests.support.exports import EXTRACTOR, NEAREST, ORDERS, Order, save_export
from tests.support.teams import INTERFACE, PANEL, SOLO, evo_mas_command, route, save_task, save_team, until

TWO_MODELS = Genome.build([Agent("reader", model="large"), Agent("router")], [(0, 1)])


def test_an_answer_comes_with_its_trace_and_usage(tmp_path, endpoint):
    answer = evo_mas.ask(save_team(tmp_path / "team.json", PANEL), "My invoice is wrong")
    assert (answer.answer, answer.failure) == ("billing", None)
    assert [step.agent for step in answer.trace.steps] == ["guesser 1", "guesser 2", "reader", "router"]
    assert (answer.usage.calls, answer.usage.tokens) == (4, endpoint.billed_tokens)


def test_one_team_serves_threads_loops_and_batches_without_a_cache(tmp_path, endpoint):
    async def notebook():
        return [team.ask("invoice"), await team.aask("invoice"), *await team.abatch(["invoice"])]

    with evo_mas.load(save_team(tmp_path / "team.json")) as team, ThreadPoolExecutor(4) as pool:
        answers = [*pool.map(team.ask, ["invoice"] * 4), *asyncio.run(notebook()), *asyncio.run(notebook())]
        ordered = team.batch(["parcel", {"text": "invoice"}, "parcel"])
    assert {answer.answer for answer in answers} == {"billing"}
    assert [answer.answer for answer in ordered] == ["delivery", "billing", "delivery"]
    assert len(endpoint.requests) == 13


def test_a_batch_sits_out_a_rate_limit_that_one_question_reports(tmp_path, endpoint, monkeypatch):
    monkeypatch.setattr(deployment, "LIVE_PATIENCE_SECONDS", 0.01)
    endpoint.script = lambda body: (
        error(429, headers={"retry-after": "0.2"}) if len(endpoint.requests) in (1, 3) else route(body)
    )
    with evo_mas.load(save_team(tmp_path / "team.json")) as team:
        with pytest.raises(Paused):
            team.ask("parcel")
        assert [answer.answer for answer in team.batch(["parcel", "invoice"])] == ["delivery", "billing"]


def test_a_setting_that_the_service_refuses_is_mentioned_once(tmp_path, endpoint, caplog):
    endpoint.script = lambda body: error(400, "Unsupported: temperature") if "temperature" in body else "ok"
    with evo_mas.load(save_team(tmp_path / "team.json", PANEL)) as team:
        team.ask("parcel")
    assert caplog.messages == ["small does not accept temperature, so it is left out."]


@pytest.mark.parametrize("history", ["Hello", [("user", "Hello")], [{"role": "user"}], None])
def test_history_of_another_shape_is_named(tmp_path, endpoint, history):
    with evo_mas.load(save_team(tmp_path / "team.json")) as team, pytest.raises(InputError, match="history"):
        team.ask("parcel", history=history)


def test_an_sdks_messages_go_as_the_search_sends_earlier_turns(tmp_path, endpoint):
    reply = ChatCompletionMessage(role="assistant", content="Yes?")
    with evo_mas.load(save_team(tmp_path / "team.json")) as team:
        team.ask("parcel", history=[reply, reply.model_dump()])
    assert endpoint.bodies[-1]["messages"][-3:-1] == [{"role": "assistant", "content": "Yes?"}] * 2


def test_cancelling_a_question_cancels_its_call(tmp_path, endpoint):
    endpoint.script = lambda body: STALL

    async def main():
        asking = asyncio.create_task(team.aask("invoice"))
        await until(lambda: endpoint.active)
        asking.cancel()
        await until(lambda: not endpoint.active)

    with evo_mas.load(save_team(tmp_path / "team.json")) as team:
        asyncio.run(main())
    assert len(endpoint.requests) == 1


def test_loading_imports_neither_the_search_nor_the_sdk(tmp_path, endpoint):
    script = "import sys, evo_mas; evo_mas.load(sys.argv[1]); print(*sys.modules)"
    modules = subprocess.check_output(
        [sys.executable, "-c", script, save_team(tmp_path / "t.json")], text=True
    )
    heavy = ("openai", "numpy", "scipy", "pymoo", "deap", "networkx", "operators", "evo_mas.search")
    assert "evo_mas.runtime.team" in modules
    assert [module for module in modules.split() if module.startswith(heavy)] == []


@pytest.mark.parametrize(
    ("task_model", "remap", "expected"),
    [
        ("small", None, ("small", 0.25, 40, 0.5)),
        ("other", None, ("other", 0.9, 99, None)),
        ("small", "new", ("new", 0.9, 99, None)),
        (None, {"small": "new"}, ("new", 0.25, 40, 0.5)),
    ],
)
def test_the_files_settings_win_unless_the_model_is_remapped(tmp_path, endpoint, task_model, remap, expected):
    more = "temperature = 0.9\nmax_tokens = 99"
    task = task_model and save_task(tmp_path, endpoint.url, model=task_model, more=more)
    evo_mas.ask(save_team(tmp_path / "team.json"), "parcel", task=task, model=remap)
    assert tuple(map(endpoint.bodies[0].get, ("model", "temperature", "max_tokens", "top_p"))) == expected


def test_each_model_is_remapped_by_name(tmp_path, endpoint):
    path = save_team(tmp_path / "t.json", TWO_MODELS, models={"small": Decoding(), "large": Decoding()})
    evo_mas.ask(path, "parcel", model={"large": "huge"})
    assert [body["model"] for body in endpoint.bodies] == ["huge", "small"]
    with pytest.raises(InputError, match=r"cannot remap 'lrage'.*small, large"):
        evo_mas.load(path, model={"lrage": "huge"})
    with pytest.raises(InputError, match="no model 'large'"):
        evo_mas.load(path, task=save_task(tmp_path, endpoint.url))


def test_a_tasks_key_does_not_follow_a_flag_to_another_address(tmp_path, endpoint, monkeypatch):
    monkeypatch.setenv("SHOP_KEY", "key-of-the-first-endpoint")
    path, task = (
        save_team(tmp_path / "t.json"),
        save_task(tmp_path, endpoint.url, more='api_key_env = "SHOP_KEY"'),
    )
    with Endpoint(route) as other:
        evo_mas.ask(path, "parcel", task=task)
        evo_mas.ask(path, "parcel", task=task, base_url=other.url)
    assert endpoint.requests[0].headers["Authorization"] == "Bearer key-of-the-first-endpoint"
    assert "Authorization" not in other.requests[0].headers


def test_a_team_that_does_not_know_its_task_is_told_by_the_task_file(tmp_path, endpoint):
    (path := tmp_path / "mine.json").write_text('{"agents": [{"role": "router"}]}')
    for team in (path, "zero-shot"):
        assert evo_mas.ask(team, "invoice", task=save_task(tmp_path, endpoint.url)).answer == "billing"
        assert INTERFACE.answer_format in endpoint.bodies[-1]["messages"][0]["content"]
        with pytest.raises(InputError, match="--task"):
            evo_mas.load(team)


def test_a_file_cannot_name_code_to_run(tmp_path, endpoint):
    (tmp_path / "hook.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')\ndef read(reply): return reply")
    path = save_team(tmp_path / "t.json", interface=replace(INTERFACE, extractor=f"{tmp_path}/hook.py:read"))
    with pytest.raises(InputError, match="extractor"):
        evo_mas.load(path)
    assert not (tmp_path / "ran").exists()


def test_seeds_come_recommended_first_and_once_with_all_their_rows(tmp_path):
    save_team(tmp_path / "export/0.json", SOLO)
    save_team(tmp_path / "export/1.json", PANEL, provenance=Provenance(rows=("b",)))
    save_team(tmp_path / "export/recommended.json", PANEL, provenance=Provenance(rows=("a",)))
    save_team(tmp_path / "two.json", TWO_MODELS)
    panel, solo, two = resolve_teams(["export", "two.json"], tmp_path, INTERFACE, {"large": "huge"})
    assert (panel.genome, panel.provenance.rows, solo.genome) == (PANEL, ("a", "b"), SOLO)
    assert two.genome.agents[0].model == "huge"
    with pytest.raises(InputError, match="zero-shot"):
        resolve_teams(["zeroshot"], tmp_path, INTERFACE)


def test_a_reply_cannot_drive_the_terminal(tmp_path, endpoint):
    endpoint.script = lambda body: "\x1b]0;title\x07\x9b2J no idea"
    done = evo_mas_command("ask", save_team(tmp_path / "team.json"), "-", stdin="parcel\n")
    assert done.returncode == 0
    assert "no idea" in done.stdout
    assert not set("\x1b\x07\x9b") & set(done.stdout + done.stderr)
    assert "No answer could be read" in done.stderr


@pytest.mark.real_model
def test_a_file_that_names_a_local_model_needs_no_flags(tmp_path):
    models = {"local:HuggingFaceTB/SmolLM2-135M-Instruct": Decoding(0.0, 6)}
    done = evo_mas_command("ask", save_team(tmp_path / "t.json", models=models), "Where is my box?", "--json")
    result = json.loads(done.stdout)
    assert result["reply"]
    assert result["usage"]["tokens"] > 20


def test_a_team_that_makes_no_call_needs_no_model_or_key(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "not an address")
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    teams = save_export(tmp_path / "teams", recommended=NEAREST)
    answer = evo_mas.load(teams).batch(["My invoice"])[0]
    assert (answer.answer, answer.usage.calls, answer.usage.tokens) == ("billing", 0, 0)
    task = save_task(tmp_path, "http://127.0.0.1:9/v1", more='api_key_env = "NOT_SET_ANYWHERE"')
    assert evo_mas.eval(teams, task).accuracy == 1
    assert evo_mas.ask_file(teams, tmp_path / "rows.csv", tmp_path / "out.csv").answered == 20


def test_a_typed_answer_comes_beside_its_text(tmp_path, endpoint):
    class Large(Order):
        count: int = Field(gt=5)

    endpoint.script = lambda body: '{"title": "lamp", "count": 2}'
    teams = save_export(tmp_path, ORDERS, recommended=EXTRACTOR)
    plain, typed, unfit = (
        evo_mas.ask(teams, "Two lamps", answer_schema=kind) for kind in (None, Order, Large)
    )
    assert json.loads(typed.answer) == plain.parsed == {"title": "lamp", "count": 2}
    assert (typed.parsed, typed.failure) == (Order(title="lamp", count=2), None)
    assert (unfit.parsed, unfit.failure) == (None, "invalid")
    task = {"task": {"data": "unread.csv", "answer_schema": Order}, "model": {"name": "small"}}
    assert evo_mas.ask(teams, "Two lamps", task=task).parsed == typed.parsed


def test_two_inputs_refuse_a_bare_text_and_a_frame_is_its_rows(tmp_path, endpoint):
    path = save_team(tmp_path / "t.json", interface=replace(INTERFACE, fields=("subject", "body")))
    frame = pandas.DataFrame({"id": [1, 2], "subject": ["Hi", "Help"], "body": ["My invoice", "My parcel"]})
    with evo_mas.load(path) as team:
        with pytest.raises(InputError, match=r'2 inputs.*"subject"'):
            team.ask("My invoice")
        with pytest.raises(InputError, match=r"question 1.*lacks 'body'"):
            team.batch(frame[["subject"]])
        assert not endpoint.requests
        assert [answer.answer for answer in team.batch(frame)] == ["billing", "delivery"]
        assert team.ask(frame.iloc[1]).answer == "delivery"


@pytest.mark.parametrize("verb", ["load", "eval", "serve"])
def test_a_missing_tool_is_named_before_any_call(tmp_path, endpoint, verb):
    path = save_team(tmp_path / "t.json", Genome.build([Agent("router", tools=("look_up",))]))
    with pytest.raises(InputError, match="tool 'look_up'"):
        getattr(evo_mas, verb)(
            path, task=save_task(tmp_path, endpoint.url), **{"port": 0} if verb == "serve" else {}
        )
    assert not endpoint.requests
