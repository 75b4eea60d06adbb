import asyncio
import json
import subprocess
import sys
import threading
import traceback
from pathlib import Path

import openai
import pytest
import tomli_w

import evo_mas
from evo_mas.config.task_file import load_config
from evo_mas.errors import InputError, Paused
from tests.support.endpoint import Endpoint, error, metered
from tests.support.parcels import Parcels, parcel_task, respond, sort

EXAMPLES = Path(__file__).parents[4] / "examples"
PROMPTS = {"sorter": "Sort the parcel. <keep>Never open it.</keep>", "clerk": "Confirm the bin."}
BRIEF = {"coordinator_iterations": 1, "executor_iterations": 1}


def in_a_thread(prompts, question, client):
    assert threading.current_thread() is not threading.main_thread()
    return client.ask("clerk", f"{question.text()}\n[sorter]\n{client.ask('sorter', question.text())}")


async def in_the_loop(prompts, question, client):
    return await client.ask("sorter", question.text())


def with_own_calls(prompts, question, client):
    said = sort(prompts["sorter"], question.text())
    return evo_mas.Trace(said, (evo_mas.Step("sorter", question.text(), said, 30, 2),))


def number(question):
    return int(question.text().split()[1])


@pytest.fixture
def search(tmp_path):
    def search(function, service=None, out="run", options=None, **tables):
        system = evo_mas.System(PROMPTS, function, **options or {})
        task = parcel_task(**{"cepo": BRIEF} | tables)
        return evo_mas.run(task, tmp_path / out, system=system, transport=service or Parcels(), report=False)

    return search


@pytest.mark.parametrize("function", [in_a_thread, in_the_loop, with_own_calls])
def test_a_system_is_improved_and_keeps_its_marked_text(search, function):
    run = search(function, budget={"calls": 900})
    assert run.selected.accuracy >= run.teams[run.record.baseline].accuracy + 0.15
    assert dict(run.selected.team.prompts)["sorter"].startswith("Sort the parcel. Never open it.")
    assert run.selected.tokens > 0 and run.spent.calls <= 900


def test_own_calls_are_booked_and_a_resume_does_not_repeat_them(search):
    made, down_at = [], [None]

    async def counted(prompts, question, client):
        if len(made) == down_at[0]:
            raise Paused("down")
        made.append(question)
        return with_own_calls(prompts, question, client)

    unbroken = search(counted, out="whole", model={"concurrency": 1})
    calls = len(made)
    assert unbroken.spent.calls - unbroken.spend_by_purpose["optimizer"].calls == calls
    assert unbroken.spend_by_purpose["audit"].tokens == 32 * unbroken.spend_by_purpose["audit"].calls
    down_at[0] = calls + calls // 2
    with pytest.raises(Paused):
        search(counted, model={"concurrency": 1})
    down_at[0] = None
    resumed = search(counted, model={"concurrency": 1})
    assert len(made) == 2 * calls and resumed.spent == unbroken.spent
    assert resumed.proposals == unbroken.proposals


def test_the_hard_cap_stops_a_system_that_makes_its_own_calls(search):
    class Endless:
        async def improve(self, problem):
            for attempt in range(1000):
                await problem.bench.run([f"Try {attempt}."], problem.train)

    run = search(with_own_calls, search={"prompt_optimizer": Endless}, budget={"calls": 400})
    assert run.record.status == "finished" and 300 < run.spent.calls <= 400


@pytest.mark.parametrize("is_async", [False, True])
def test_rows_that_raise_or_hang_score_zero_and_are_reported(search, is_async):
    released = threading.Event()

    def fragile(prompts, question, client):
        if number(question) % 6 == 0:
            released.wait()
        if number(question) % 6 == 4:
            raise KeyError("sk-secret")
        return with_own_calls(prompts, question, client)

    async def fragile_async(prompts, question, client):
        if number(question) % 6 == 0:
            await asyncio.Event().wait()
        return fragile(prompts, question, client)

    try:
        function = fragile_async if is_async else fragile
        run = search(function, options={"timeout": 0.5}, cepo={"coordinator": False, "targets": "none"})
    finally:
        released.set()
    baseline = run.teams[run.record.baseline]
    assert baseline.accuracy == 0  # only red and grey parcels are sorted right without a rule
    assert {kind.split(":")[0] for kind in baseline.failures} == {"timeout", "KeyError at test_own_system.py"}
    assert any("KeyError" in warning and "timeout" in warning for warning in run.record.warnings)
    assert "sk-secret" not in baseline.model_dump_json() + run.record.model_dump_json()


def test_a_system_that_always_raises_stops_with_its_traceback_and_can_be_mended(search):
    def broken(prompts, question, client):
        return prompts["nobody"]

    with pytest.raises(KeyError, match="nobody") as caught:
        search(broken)
    assert 'return prompts["nobody"]' in "".join(traceback.format_exception(caught.value))
    run = search(in_the_loop)
    assert not run.teams[run.record.baseline].failures


def test_a_loop_without_end_is_cut_off_and_draws_fresh_samples(search):
    async def restless(prompts, question, client):
        while True:
            await client.ask("sorter", question.text())

    service = Parcels()
    with pytest.raises(InputError, match="max_calls = 3"):
        search(restless, service, options={"max_calls": 3})
    assert len(service.requests) == 3 * 24


def test_waiting_for_the_service_is_not_hanging(search):
    class Slow(Parcels):
        async def __call__(self, body):
            await asyncio.sleep(0.3)
            return await super().__call__(body)

    run = search(
        in_the_loop, Slow(), options={"timeout": 0.2}, cepo={"coordinator": False, "targets": "none"}
    )
    assert not run.selected.failures


def swallowing(prompts, question, client):
    try:
        return client.ask("sorter", question.text())
    except BaseException:
        return "no idea"


def test_a_swallowed_outage_pauses_the_run_and_is_not_scored(tmp_path):
    answered, credit = [], [40]

    def script(body):
        if len(answered) >= credit[0]:
            return error(402, "out of credit")
        answered.append(body)
        return metered(body, respond(body))

    with Endpoint(script) as endpoint:
        task = parcel_task(
            model={"base_url": endpoint.url}, cepo={"executor_iterations": 0, "coordinator_iterations": 0}
        )
        options = {"system": evo_mas.System(PROMPTS, swallowing), "report": False}
        with pytest.raises(Paused):
            evo_mas.run(task, tmp_path, **options)
        credit[0] = 10_000
        run = evo_mas.run(task, tmp_path, **options)
    assert len(run.teams) == 2 and all(team.unreadable == 0 for team in run.teams.values())


def test_a_swallowed_spent_budget_is_not_scored(search):
    seen = []

    class Endless:
        async def improve(self, problem):
            for attempt in range(1000):
                seen.extend(*await problem.bench.run([f"Try {attempt}."], problem.train))

    run = search(swallowing, search={"prompt_optimizer": Endless}, budget={"calls": 300})
    assert run.record.status == "finished" and "budget" in run.record.reason
    assert seen and all(outcome.trace.reply == "north" for outcome in seen)


@pytest.mark.parametrize(("status", "raised"), [(503, Paused), (429, Paused), (400, RuntimeError)])
def test_an_outage_behind_the_systems_own_client_pauses_the_run(search, status, raised):
    with Endpoint(lambda body: error(status, "no")) as endpoint:
        own = openai.OpenAI(base_url=endpoint.url, api_key="none", max_retries=0)

        def calls_out(prompts, question, client):
            try:
                own.chat.completions.create(model="m", messages=[])
            except openai.APIError as failure:
                raise RuntimeError("the framework's own wrapper") from failure

        with pytest.raises(raised):
            search(calls_out, model={"concurrency": 2})


def test_a_system_that_reports_no_usage_runs_with_a_warning(search):
    run = search(lambda prompts, question, client: sort(prompts["sorter"], question.text()))
    assert run.selected.accuracy > run.teams[run.record.baseline].accuracy
    assert any("reports no model calls" in warning for warning in run.record.warnings)


def test_a_wrong_system_is_refused(search):
    with pytest.raises(InputError, match="three arguments"):
        evo_mas.System(PROMPTS, lambda prompts, question: "")
    with pytest.raises(InputError, match="must be text"):
        evo_mas.System({"sorter": None}, in_the_loop)
    with pytest.raises(InputError, match="cepo"):
        search(in_the_loop, search={"mode": "coevolve"})


def test_a_task_file_names_a_system_and_export_gives_plain_prompts(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import evo_mas\n"
        f"system = evo_mas.System({PROMPTS!r}, lambda prompts, q, client: client.ask('sorter', q.text()))\n"
    )
    with Endpoint(lambda body: metered(body, respond(body))) as endpoint:
        task = parcel_task(model={"base_url": endpoint.url}, cepo=BRIEF | {"system": "mine.py:system"})
        (tmp_path / "rows.json").write_text(json.dumps(task["task"]["data"]))
        task["task"]["data"] = "rows.json"
        (tmp_path / "task.toml").write_text(tomli_w.dumps(task))
        run = evo_mas.run(tmp_path / "task.toml", tmp_path / "run")
    command = [Path(sys.executable).with_name("evo-mas"), "export", "run", "--out", "export"]
    subprocess.run(command, cwd=tmp_path, check=True)
    exported = json.loads((tmp_path / "export" / "selected.json").read_text())
    assert exported["prompts"] == dict(run.selected.team.prompts)
    assert exported["coordinator"] == run.selected.team.coordinator != ""


@pytest.mark.parametrize(
    ("example", "agents"),
    [("document_qa", {"actor", "reviewer", "reflector"}), ("langgraph_triage", {"reader", "router"})],
)
def test_the_examples_run_end_to_end(example, agents, tmp_path):
    def script(body):
        if "<current_prompt>" in json.dumps(body):
            return respond(body)
        return "SEARCH: jigsaw" if "SEARCH" not in body["messages"][-1]["content"] else "taxi"

    config = load_config(EXAMPLES / example / "task.toml")
    run = evo_mas.run(config, tmp_path, transport=Parcels(script), report=False)
    assert run.record.status == "finished" and not run.selected.failures
    assert any(proposal.rows for proposal in run.proposals)
    traces = [outcome.trace for outcome in run.mistakes[run.selected.id]]
    assert {step.agent for trace in traces for step in trace.steps} == agents
    assert all(len(trace.steps) > len(agents) for trace in traces)  # each has been round its loop
