"""What the default search finds, and keeps to, in a scripted world."""

import re

import pytest

from evo_mas import Agent, Genome, InputError
from genomes.file import GenomeFile, write_genome_file
from operators.cascade import is_cascade
from operators.lessons import held
from tests.support.depot import MODEL, WITHOUT_ROWS, Depot, agents, rule, search

NEEDED = {rule(colour) for colour in ("green", "blue", "amber", "pink")}
PRICED = [
    MODEL | {"name": name, "prices": {"input": price, "output": price}}
    for name, price in (("large", 20), ("small", 1))
]


def lessons_of(record):
    return {lesson.text for lesson in held(record.team)}


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    depot = Depot(slips=5)
    return search(tmp_path_factory.mktemp("run"), depot, calls=1500, search={"without": WITHOUT_ROWS}), depot


def test_lessons_from_parallel_asks_are_united_in_one_agent(taught):
    run, _ = taught
    assert {lesson.text for lesson in run.lessons if lesson.status == "kept"} >= NEEDED
    assert any(lessons_of(team) >= NEEDED and team.complexity == 1 for team in run.teams.values())
    assert run.audit.verdict == "better" and run.audit.accuracy > 0.75


def test_lessons_learnt_by_one_agent_reach_whole_teams(taught):
    teams = [record.team for record in taught[0].teams.values() if len(record.team.callers) > 1]
    assert any(all(team.agents[node].lessons for node in team.callers) for team in teams)


def test_the_optimizer_is_told_the_answer_that_a_group_of_failures_shares(tmp_path):
    depot = Depot()
    search(tmp_path, depot, calls=400, search={"without": WITHOUT_ROWS})
    asks = [text for text in depot.asked if "got these cases wrong" in text]
    assert asks
    for text in asks:
        (expected,) = set(re.findall(r"Expected: (\w+)", text))
        assert f'needs the answer "{expected}"' in text


def test_the_optimizer_sees_train_rows_only(taught):
    run, depot = taught
    shown = {found for text in depot.asked for found in re.findall(r"parcel \d+ [\w ]+ paper", text)}
    held_out = {row.input for split in ("dev", "audit") for row in run.rows(split=split)}
    assert shown and all("came in" in question for question in held_out) and len(held_out) == 60
    assert not shown & held_out
    assert {row for a in agents(run) for one in a.lessons for row in one.rows} <= set(
        run.record.splits["train"]
    )


@pytest.mark.parametrize("harmful", ["Paper that is blue means west.", "All paper means east."])
def test_a_harmful_lesson_is_dropped(tmp_path, harmful):
    depot = Depot(lambda colour: harmful if colour == "blue" else rule(colour))
    run = search(tmp_path, depot, search={"without": WITHOUT_ROWS})
    assert [lesson.status for lesson in run.lessons if lesson.text == harmful] == ["dropped"]
    assert harmful not in lessons_of(run.selected) and run.selected.accuracy > 0.6


def test_an_optimizer_that_writes_junk_is_given_up_and_the_search_goes_on(tmp_path):
    class Chatty(Depot):
        def _reply(self, body):
            reply = super()._reply(body)
            return "Well.\nI like parcels." if "<" in reply else reply

    depot = Chatty()
    run = search(tmp_path, depot, calls=2000, search={"without": ["no_call"]})
    assert 0 < len(depot.asked) < 40 and run.audit.verdict == "better"
    assert any("[optimizer]" in warning for warning in run.record.warnings)


def test_a_team_that_makes_no_call_reaches_the_front(tmp_path):
    run = search(tmp_path)
    free = [record for record in run.front if not record.team.callers]
    assert free and free[0].tokens == 0 and free[0].accuracy > 0.7


def test_a_cascade_is_scored_without_new_calls(tmp_path):
    run = search(tmp_path, rows=48, calls=1500, model=PRICED, search={"cost": "usd"})
    cascades = [p for p in run.proposals if p.child and is_cascade(run.teams[p.child].team)]
    assert any(proposal.tokens == 0 < run.teams[proposal.child].tokens for proposal in cascades)


def test_lessons_are_used_as_far_as_max_cost_allows(tmp_path):
    run = search(tmp_path, search={"max_cost": 60, "without": WITHOUT_ROWS})
    assert run.recommended.tokens <= 60 and all(team.tokens <= 60 for team in run.front)
    assert lessons_of(run.selected) and run.selected.accuracy > run.teams[run.record.baseline].accuracy + 0.2


def has_new_genes(agent):
    return agent != Agent(agent.role, agent.prompt, agent.examples, agent.model, vote=agent.vote)


def test_the_paper_protocol_uses_none_of_the_new_genes(tmp_path):
    run = search(tmp_path, rows=32, calls=None, search={"protocol": "paper", "generations": 3})
    assert len(run.teams) > 20 and not run.lessons and not any(map(has_new_genes, agents(run)))


SIGNS = {
    "lessons": lambda agent: agent.lessons,
    "retrieval": lambda agent: agent.retrieve and not agent.no_call,
    "no_call": lambda agent: agent.no_call,
    "examples": lambda agent: agent.examples,
    "conditions": lambda agent: agent.condition or agent.stops_early,
    "constrained_answers": lambda agent: agent.constrained,
}


@pytest.mark.parametrize("part", SIGNS)
def test_an_ablation_switches_off_its_own_gene_and_no_other(tmp_path, part):
    run = search(tmp_path, Depot(slips=20), rows=32, calls=None, search={"generations": 3, "without": [part]})
    assert {name for name, sign in SIGNS.items() if any(map(sign, agents(run)))} == SIGNS.keys() - {part}


def test_without_racing_every_team_meets_every_row(tmp_path):
    run = search(tmp_path, search={"without": ["racing", "no_call"]})
    assert len(run.teams) > 3 and all(team.complete for team in run.teams.values())


def test_without_reflection_no_failure_is_shown_to_the_optimizer(tmp_path):
    depot = Depot(slips=20)
    run = search(tmp_path, depot, search={"without": ["reflection"]})
    assert len(run.teams) > 3 and not run.lessons and not any("came in" in text for text in depot.asked)


def test_without_crossover_no_team_has_two_parents(tmp_path):
    run = search(tmp_path, Depot(slips=20), search={"without": ["crossover"]})
    assert len(run.teams) > 3 and all(len(team.parents) < 2 for team in run.teams.values())


def test_without_control_the_rates_stay_and_nothing_is_injected(tmp_path):
    run = search(tmp_path, Depot(slips=20), search={"without": ["control"]})
    assert len(run.generations) > 2 and not any(generation.injection for generation in run.generations)
    assert len({generation.control["topology_rate"] for generation in run.generations}) == 1


def test_results_do_not_depend_on_concurrency_or_the_order_of_replies(tmp_path):
    def outcome(concurrency):
        depot, model = Depot(order=concurrency, slips=15), MODEL | {"concurrency": concurrency}
        run = search(tmp_path / str(concurrency), depot, model=model)
        return run.proposals, run.lessons, run.record.front, run.spent

    assert outcome(1) == outcome(32)


def test_a_search_can_start_from_a_team_that_makes_no_call(tmp_path):
    team = Genome.build([Agent("Nearest", retrieve=1, no_call=True)])
    write_genome_file(tmp_path / "team.json", GenomeFile(team))
    run = search(tmp_path / "run", search={"start": [str(tmp_path / "team.json")]})
    assert run.status == "finished" and run.record.baseline == team.id and len(run.teams) > 1


@pytest.mark.parametrize("optimizer", ["pe2", "opro", "protegi", "maspo"])
def test_any_prompt_optimizer_can_be_the_rewriter(tmp_path, optimizer):
    settings = {"prompt_optimizer": optimizer, "without": [*WITHOUT_ROWS, "lessons"], "max_agents": 1}
    run = search(tmp_path, rows=48, search=settings)
    assert any(p.operator == "rewrite" and p.child and p.text for p in run.proposals)


def test_without_a_budget_the_search_ends_by_itself(tmp_path):
    run = search(tmp_path, Depot(slips=20), rows=24, calls=None, search={"max_agents": 2})
    assert run.status == "finished" and run.record.reason.startswith("Nothing")


def test_a_mistyped_floor_on_a_users_own_metric_stops_the_run_after_the_baseline(tmp_path):
    (tmp_path / "own.py").write_text("def score(reply, row):\n    return {'score': 0.5, 'polite': 1.0}\n")
    depot, task = Depot(), {"metric": f"{tmp_path / 'own.py'}:score", "floors": {"polit": 0.9}}
    with pytest.raises(InputError, match="polite"):
        search(tmp_path / "run", depot, task=task)
    assert len(depot.bodies) <= 32 and not depot.asked
