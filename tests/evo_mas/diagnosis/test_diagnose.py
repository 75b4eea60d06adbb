import json
import re
import sys

import pandas as pd
import pytest
import tomli_w
from statsmodels.stats.anova import AnovaRM

import evo_mas
from evo_mas.cli import app
from evo_mas.config.task_file import load_config
from evo_mas.diagnosis.wording import diagnosis_sentences
from evo_mas.errors import InputError, Paused
from evo_mas.tasks.task import load_task
from genomes.file import GenomeFile, write_genome_file
from genomes.genome import Agent, Genome
from genomes.interface import TaskInterface
from tests.support.endpoint import Endpoint, error, metered
from tests.support.parcels import BINS, Parcels, current_prompt, parcel_task, respond

PAIR = Genome.build([Agent("sorter", "Sort the parcel."), Agent("clerk", "Confirm the bin.")], [(0, 1)])
SMALL = {"candidates": 6, "grid": 3}
RULES = " ".join(f"Paper that is {colour} means {place}." for colour, place in BINS.items())


@pytest.fixture
def diagnose(tmp_path):
    def diagnose(service, team=None, system=None, out="run", **tables):
        if team:
            write_genome_file(tmp_path / "team.json", GenomeFile(team, TaskInterface(fields=("text",))))
            tables["search"] = {"start": [str(tmp_path / "team.json")]}
        task = parcel_task(120, **tables | {"diagnose": SMALL | tables.get("diagnose", {})})
        return evo_mas.diagnose(task, tmp_path / out, transport=service, system=system)

    return diagnose


def text_of(body):
    return "\n".join(message["content"] for message in body["messages"])


def right_bin(body):
    return BINS[re.search(r"in (\w+) paper", body["messages"][-1]["content"])[1]]


def teaching(body):
    """Only the sorter's rewrites learn the rules."""
    text = text_of(body)
    if "<current_prompt>" in text:
        return f"<prompt>{current_prompt(text)} {RULES}</prompt>" if "agent sorter" in text else "No."
    return respond(body)


def handshake(body):
    """Right when exactly one of the two agents thinks step by step; on one row in seven, the other way."""
    system, last = body["messages"][0]["content"], body["messages"][-1]["content"]
    if "<current_prompt>" in last:
        return "No."
    if "Confirm" not in system:
        return "slowly" if "step by step" in system else "quickly"
    odd = int(re.search(r"parcel (\d+)", last)[1]) % 7 == 0
    return right_bin(body) if ("slowly" in last) ^ ("step by step" in system) ^ odd else "nowhere"


def test_where_nothing_is_shown_or_ruled_out_it_says_so_and_owns_up_to_junk_rewrites(diagnose):
    found = diagnose(Parcels(lambda body: "north"))
    assert found.advice == "inconclusive"
    assert not found.headroom.worthwhile and not found.coupling.coupled
    changes = {trial.change for trial in found.headroom.candidates}
    assert changes == {"rewording", "worked examples", "second agent", "retrieval", "reasoning"}
    assert any("rewrites were usable" in warning for warning in found.warnings)
    assert "cannot rule out" in diagnosis_sentences(found)[0]


def test_it_names_the_agent_whose_prompt_holds_the_gain(diagnose):
    found = diagnose(Parcels(teaching), PAIR)
    assert (found.advice, found.agent, found.headroom.best.accuracy) == ("tune an agent", "sorter", 1)
    assert found.coupling.grid.first.p_value < 0.001 < found.coupling.grid.second.p_value
    assert not diagnose(Parcels(teaching), PAIR, diagnose={"threshold": 0.9}).headroom.worthwhile


def test_a_rewordings_gain_is_not_credited_to_a_second_agent(diagnose):
    found = diagnose(
        Parcels(lambda body: right_bin(body) if "Check your answer against" in text_of(body) else "north")
    )
    assert (found.advice, found.headroom.best.change) == ("tune an agent", "rewording")


def test_worked_examples_count_as_headroom(diagnose):
    service = Parcels(lambda body: right_bin(body) if len(body["messages"]) > 3 else "north")
    assert diagnose(service, out="retrieving").headroom.best.change == "retrieval"
    found = diagnose(service, search={"without": ["retrieval"]})
    assert found.headroom.worthwhile and found.headroom.best.change == "worked examples"
    assert "worked examples" in diagnosis_sentences(found)[2]


def test_a_gain_from_a_second_agent_calls_for_coevolution(diagnose):
    def second_opinion(body):
        last = body["messages"][-1]["content"]
        return right_bin(body) if last.endswith("\nnorth") else "north"

    found = diagnose(Parcels(second_opinion))
    assert found.headroom.best.change == "second agent" and not found.coupling.coupled
    assert found.advice == "co-evolve" and "the graph matters" in diagnosis_sentences(found)[2]


def test_coupled_agents_call_for_coevolution_and_statsmodels_agrees_on_the_grid(diagnose):
    found = diagnose(Parcels(handshake), PAIR)
    grid = found.coupling.grid
    assert found.coupling.coupled and found.advice == "co-evolve"
    config = load_config(parcel_task(120))
    numbers = [int(row.question.text().split()[1]) for row in load_task(config.task, config.folder).dev]
    cells = [
        (a, b, n, float(("step by step" in a) ^ ("step by step" in b) ^ (n % 7 == 0)))
        for a in grid.prompts[0]
        for b in grid.prompts[1]
        for n in numbers
    ]
    frame = pd.DataFrame(cells, columns=["a", "b", "row", "score"])
    theirs = AnovaRM(frame, "score", "row", ["a", "b"]).fit().anova_table
    ours = (grid.first, grid.second, grid.interaction)
    assert [effect.f for effect in ours] == pytest.approx(list(theirs["F Value"]))
    assert [effect.p_uncorrected for effect in ours] == pytest.approx(list(theirs["Pr > F"]))


def test_it_never_shows_a_model_an_audit_row_or_the_optimizer_a_dev_row(diagnose):
    diagnose(service := Parcels())
    config = load_config(parcel_task(120))
    task = load_task(config.task, config.folder)
    sent, reflected = json.dumps(service.requests), "\n".join(service.optimizer_requests)
    assert all(row.question.text() in sent for row in task.dev)
    assert not any(row.question.text() in sent for row in task.audit)
    assert "<case>" in reflected and not any(row.question.text() in reflected for row in task.dev)


@pytest.mark.parametrize("calls", [148, 300, 700])
def test_it_keeps_to_its_budget(diagnose, calls):
    found = diagnose(service := Parcels(), diagnose={"budget": {"calls": calls}})
    assert calls / 2 < len(service.requests) == found.spent.calls <= calls


def test_a_second_diagnosis_is_free_and_a_run_reuses_the_calls(diagnose, tmp_path):
    first = diagnose(before := Parcels())
    again = diagnose(service := Parcels())
    assert not service.requests and (again.headroom, again.cost) == (first.headroom, first.cost)
    task = parcel_task(120, cepo={"coordinator_iterations": 0, "executor_iterations": 1})
    run = evo_mas.run(task, tmp_path / "run", transport=service, report=False)
    assert run.diagnosis.advice == first.advice and run.teams[first.baseline].complete
    assert service.requests and not any(body in before.requests for body in service.requests)


def test_a_users_own_system_is_diagnosed(diagnose):
    async def answer(prompts, question, client):
        sorted_as = await client.ask("sorter", question.text())
        return await client.ask("clerk", f"{question.text()}\n[sorter]\n{sorted_as}")

    system = evo_mas.System({"sorter": "Sort the parcel.", "clerk": "Confirm the bin."}, answer)
    found = diagnose(Parcels(teaching), system=system)
    assert (found.advice, found.agent) == ("tune an agent", "sorter")
    assert found.coupling.grid.agents == ("sorter", "clerk")


def test_a_frozen_agent_is_left_alone(diagnose):
    found = diagnose(Parcels(teaching), PAIR, constraints={"frozen": ["sorter"]})
    assert all(PAIR.agents[0] in trial.team.agents for trial in found.headroom.candidates)


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"budget": {"calls": 20}}, "too small"),
        ({"constraints": {"frozen": ["sorter", "clerk"]}}, "nothing to diagnose"),
        ({"diagnose": {"grid": 1}}, "grid"),
    ],
)
def test_bad_settings_are_refused_before_any_call(diagnose, tables, message):
    with pytest.raises(InputError, match=message):
        diagnose(service := Parcels(), PAIR, **tables)
    assert not service.requests


def test_an_outage_pauses_it_and_it_goes_on_to_the_same_result(diagnose):
    answered, credit = [], [100]

    def script(body):
        if len(answered) >= credit[0]:
            return error(402, "out of credit")
        answered.append(body)
        return metered(body, respond(body))

    small = {"diagnose": {"rows": 12}, "search": {"without": ["constrained_answers"]}}
    unbroken = diagnose(Parcels(), out="whole", **small)
    with Endpoint(script) as endpoint:
        with pytest.raises(Paused):
            diagnose(None, model={"base_url": endpoint.url}, **small)
        credit[0] = 10_000
        resumed = diagnose(None, model={"base_url": endpoint.url}, **small)
    assert resumed.headroom == unbroken.headroom
    assert 0 <= len(answered) - unbroken.cost.calls <= 1  # a probe of the service


def test_the_command_prints_advice_or_json(tmp_path, monkeypatch, capsys):
    def output(*options):
        monkeypatch.setattr(sys, "argv", ["evo-mas", "diagnose", str(tmp_path / "task.toml"), *options])
        with pytest.raises(SystemExit) as stop:
            app.main()
        assert not stop.value.code
        return capsys.readouterr().out

    with Endpoint(lambda body: metered(body, "north")) as endpoint:
        task = parcel_task(36, model={"base_url": endpoint.url}, diagnose=SMALL)
        (tmp_path / "rows.json").write_text(json.dumps(task["task"]["data"]))
        task["task"]["data"] = "rows.json"
        (tmp_path / "task.toml").write_text(tomli_w.dumps(task))
        printed, found = output(), json.loads(output("--json"))
    assert all(
        part in printed for part in ("Headroom: none", "interaction", "Advice: inconclusive", "Cost: ")
    )
    assert found["headroom"]["worthwhile"] is False and found["coupling"]["coupled"] is False


def test_lessons_that_each_mend_one_kind_of_row_add_up_to_headroom(diagnose):
    def one_rule_a_call(body):
        if "<current_prompt>" not in (text := text_of(body)):
            return respond(body)
        colour = re.search(r"in (\w+) paper", text)
        return f"<add>Paper that is {colour[1]} means {BINS[colour[1]]}.</add>" if colour else "No."

    found = diagnose(Parcels(one_rule_a_call), search={"mode": "coevolve", "without": ["retrieval"]})
    assert found.headroom.worthwhile and found.headroom.best.change == "lessons"
    assert len(found.headroom.best.team.agents[0].lessons) > 1


def test_it_keeps_the_baseline_only_once_a_worthwhile_gain_is_ruled_out(diagnose):
    perfect = Parcels(lambda body: "No." if "<current_prompt>" in text_of(body) else right_bin(body))
    assert diagnose(perfect, diagnose={"threshold": 0.3}).advice == "keep the baseline"
    assert diagnose(perfect, diagnose={"threshold": 0.001}).advice == "inconclusive"
    without_lessons = Parcels(lambda body: "north")
    assert diagnose(without_lessons, out="other", diagnose={"threshold": 0.3}).advice == "inconclusive"
