import asyncio
import json
import random

import pytest

import evo_mas
from evo_mas.config.cepo import CepoSettings
from evo_mas.errors import InputError, Paused
from evo_mas.search.cepo.fixed_team import FixedTeam
from evo_mas.search.cepo.schedule import plan_visits, thin
from genomes.file import GenomeFile, write_genome_file
from genomes.genome import Agent, Genome
from genomes.interface import TaskInterface
from genomes.trace import Outcome, Score, Step, Trace
from operators.admissibility import Rules
from operators.guidance import default_guidance
from tests.support.endpoint import Endpoint, metered
from tests.support.parcels import Parcels, parcel_task, respond

PAIR = Genome.build([Agent("sorter", "Sort the parcel."), Agent("clerk", "Confirm the bin.")], [(0, 1)])
BRIEF = {"coordinator_iterations": 1, "executor_iterations": 1}


@pytest.fixture
def search(tmp_path):
    def search(service=None, out="run", team=PAIR, **tables):
        write_genome_file(tmp_path / "team.json", GenomeFile(team, TaskInterface(fields=("text",))))
        tables["search"] = {"start": [str(tmp_path / "team.json")]} | tables.get("search", {})
        return evo_mas.run(
            parcel_task(**tables), tmp_path / out, transport=service or Parcels(), report=False
        )

    return search


def order(count=99, **settings):
    turns = plan_visits(CepoSettings(**settings), ["a", "b"], coordinate=True)
    return "".join(turn.agent or "C" for turn in thin(turns, count))


def test_schedules():
    assert order() == "CCCaaabbb"
    assert order(first="executor") == "aaabbbCCC"
    assert order(schedule="alternating") == "CabCabCab"
    assert order(schedule="alternating", first="executor", coordinator_iterations=1) == "abCabab"
    assert order(coordinator_iterations=4, executor_iterations=4, passes=2) == "CCCCaabbaabb"
    assert order(executor_iterations=0) == "CCC"
    assert (order(3), order(6), order(0)) == ("Cab", "CCaabb", "")


@pytest.mark.parametrize("optimizer", ["pe2", "opro", "protegi", "maspo"])
def test_each_optimizer_improves_a_team_within_a_budget_and_leaves_its_graph(search, optimizer):
    run = search(search={"prompt_optimizer": optimizer}, budget={"calls": 1300})
    assert run.selected.accuracy >= run.teams[run.record.baseline].accuracy + 0.3
    assert run.selected.team.edges == PAIR.edges and run.selected.team.agents[1] == PAIR.agents[1]
    assert {"coordinator", "executor"} <= {generation.phase for generation in run.generations}
    assert run.spent.calls <= 1300 and run.audit.verdict == "better"
    assert all(proposal.parent and proposal.target and proposal.reason for proposal in run.proposals)


def test_a_small_budget_reaches_both_phases_and_says_what_it_left_out(search):
    run = search(budget={"calls": 480})
    assert {p.phase for p in run.proposals if p.operator == "pe2"} == {"coordinator", "executor"}
    assert any("of CEPO's 9 iterations" in warning for warning in run.record.warnings)


def test_a_budget_spent_inside_an_optimizer_leaves_the_incumbent(search):
    class Greedy:
        async def improve(self, problem):
            if "green" not in problem.current:
                return ["Paper that is green means south."]
            for number in range(1000):
                problem.bench.admit(prompt := f"Try {number}.")
                await problem.bench.run([prompt], problem.train)
            return []

    run = search(search={"prompt_optimizer": Greedy}, cepo={"coordinator": False}, budget={"calls": 700})
    assert run.record.status == "finished" and run.spent.calls <= 700
    assert "green" in run.selected.team.agents[0].prompt
    assert "budget ran out" in run.proposals[-1].reason


def test_a_resumed_run_pays_nothing_twice_and_ends_as_an_unbroken_one_in_any_reply_order(search):
    class Failing(Parcels):
        async def __call__(self, body):
            await asyncio.sleep(random.random() / 1000)
            if len(self.requests) == self.last:
                raise Paused("the service is down")
            return await super().__call__(body)

    tables = {"cepo": BRIEF, "budget": {"calls": 900}}
    whole, before, after = Parcels(), Failing(), Failing()
    unbroken = search(whole, "whole", **tables)
    before.last, after.last = len(whole.requests) * 2 // 3, None
    with pytest.raises(Paused):
        search(before, **tables)
    resumed = search(after, **tables)
    assert resumed.proposals == unbroken.proposals and resumed.selected.id == unbroken.selected.id
    assert len(before.requests) + len(after.requests) == len(whole.requests)


@pytest.mark.parametrize(
    ("guidance", "expected"),
    [
        ("aligned", ("coordinator", "executor")),
        ("swapped", ("executor", "coordinator")),
        ("coordinator", ("coordinator", "coordinator")),
        ("executor", ("executor", "executor")),
    ],
)
def test_guidance_goes_where_it_is_assigned(search, guidance, expected):
    service = Parcels()
    search(service, cepo=BRIEF | {"guidance": guidance}, search={"prompt_optimizer": "opro"})
    for text in service.optimizer_requests:
        assert text.startswith(default_guidance(expected["Prompt of the agent" in text]))
    assert "Prompt of the agent" in service.optimizer_requests[-1]


def test_own_guidance_and_no_coordinator(search, tmp_path):
    (tmp_path / "guide.txt").write_text("Think of {colours}.\r\n", encoding="utf-8-sig")
    service = Parcels()
    run = search(
        service, cepo=BRIEF | {"coordinator": False, "executor_guidance": str(tmp_path / "guide.txt")}
    )
    assert {text.partition("\n")[0] for text in service.optimizer_requests} == {"Think of {colours}."}
    assert not any(team.team.coordinator for team in run.teams.values())


def test_the_first_coordinator_is_written_from_the_roster_and_a_tie_keeps_the_start(search):
    service = Parcels()
    run = search(service, cepo={"coordinator_iterations": 0, "targets": "none"})
    (request,), (proposal,) = service.optimizer_requests, run.proposals
    assert "- clerk (after sorter): Confirm the bin." in request
    assert proposal.decision == "dropped" and "tie" in proposal.reason
    assert run.selected.id == PAIR.id


def test_a_coordinator_from_another_task_is_reused(search, tmp_path):
    donor = PAIR.with_coordinator("Paper that is blue means east.")
    write_genome_file(tmp_path / "donor.json", GenomeFile(donor, TaskInterface(fields=("other",))))
    service, reuse = Parcels(), {"coordinator_from": str(tmp_path / "donor.json")}
    run = search(service, cepo=reuse | {"coordinator_iterations": 0, "targets": "none"})
    assert run.selected.id == donor.id and not service.optimizer_requests


def test_a_2000_word_prompt_is_edited_over_http_and_keeps_its_marked_span(tmp_path):
    policy = " ".join(f"Policy {n} covers case {n * 7} in full detail." for n in range(250))
    (tmp_path / "prompt.txt").write_text(f"<keep>Never open a parcel.</keep> {policy}")
    with Endpoint(lambda body: metered(body, respond(body))) as endpoint:
        tables = {"task": {"prompt": str(tmp_path / "prompt.txt")}, "model": {"base_url": endpoint.url}}
        task = parcel_task(**tables, cepo={"coordinator": False, "executor_iterations": 1})
        prompt = evo_mas.run(task, tmp_path / "run", report=False).selected.team.agents[0].prompt
    assert prompt.startswith(f"Never open a parcel. {policy}\n") and " means " in prompt


def test_rejected_proposals_are_recorded_and_never_run(search, tmp_path):
    (tmp_path / "rules.py").write_text("def allowed(shared, agent, own):\n    return 'east' not in shared\n")
    service = Parcels()
    rules = {"forbidden": ["south"], "admissible": f"{tmp_path / 'rules.py'}:allowed", "frozen": ["sorter"]}
    run = search(service, constraints=rules, cepo={"coordinator_iterations": 2, "executor_iterations": 1})
    reasons = {proposal.reason for proposal in run.proposals if proposal.decision == "rejected"}
    assert {"has forbidden text: 'south'", "sorter is not admissible"} <= reasons
    assert {proposal.target for proposal in run.proposals} == {"coordinator", "clerk"}
    assert not any("means south" in json.dumps(body["messages"][0]) for body in service.requests)


def test_twins_keep_their_names_when_an_edit_makes_them_swap_places():
    vote = Genome.build(
        [Agent("solver", "x"), Agent("solver", "y"), Agent("vote", vote=True)], [(0, 2), (1, 2)]
    )
    lineup, swaps = FixedTeam(vote, Rules()), 0
    for text in "abcdefghijklmnop":
        prompts = lineup.edited(lineup.initial, "solver 1", text)
        team = lineup.team(prompts)
        steps = tuple(Step(team.names[node], "", team.agents[node].prompt) for node in team.callers)
        (outcome,) = lineup.renamed(prompts, [Outcome("", "", "", Trace("", steps), Score(0))])
        assert {step.agent: step.output for step in outcome.trace.steps}["solver 1"] == text
        swaps += team.agents[1].prompt == text
    assert swaps


def test_polish_runs_cepo_on_the_team_that_coevolution_chose(search):
    run = search(
        search={"mode": "coevolve", "polish": True, "generations": 0, "start": [], "without": ["no_call"]},
        cepo=BRIEF,
    )
    polished = [proposal for proposal in run.proposals if proposal.operator == "pe2"]
    assert any(proposal.decision == "accepted" for proposal in polished)
    assert run.selected.accuracy > polished[0].parent_score


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"cepo": {"targets": ["sortr"]}}, "sorter, clerk"),
        ({"cepo": {"targets": ["clerk"]}, "constraints": {"frozen": ["clerk"]}}, "both"),
        ({"cepo": {"executor_guidance": "absent.txt"}}, "absent.txt"),
        ({"cepo": {"system": "absent.py:system"}}, "absent.py"),
        ({"search": {"prompt_optimizer": "pe3"}}, "pe2, opro"),
        ({"search": {"prompt_optimizer": dict}}, "improve"),
        ({"constraints": {"frozen": ["nobody"]}}, "nobody"),
        ({"constraints": {"required": ["Be kind."]}}, "lacks required text"),
        ({"constraints": {"forbidden": ["confirm"]}}, "forbidden"),
    ],
)
def test_bad_settings_are_refused_before_any_call(search, tables, message):
    service = Parcels()
    with pytest.raises(InputError, match=message):
        search(service, **tables)
    assert not service.requests


def test_by_default_it_tunes_every_agent_and_goes_on_while_it_gains(tmp_path):
    task = parcel_task(search={"start": ["predictor-reflector"]})
    run = evo_mas.run(task, tmp_path, transport=Parcels(), report=False)
    assert "its 9, and more while it gained" in run.record.reason  # 3 each for a coordinator and two agents
