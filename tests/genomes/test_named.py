from collections import Counter

import pytest

import evo_mas
from genomes.file import GenomeFile, parse_genome_file, render_genome_file
from genomes.genome import GenomeError
from genomes.interface import TaskInterface
from genomes.named import NAMED_TEAMS, named_team
from tests.support.endpoint import Endpoint, last_message

DESCRIPTION = "Is it {even}?"
ROWS = [{"question": "Is 2 even?", "answer": "yes"}]


def asked(name, script):
    with Endpoint(script) as endpoint:
        task = {
            "task": {"description": DESCRIPTION, "data": ROWS, "metric": "label", "labels": ["yes", "no"]},
            "model": {"name": "m", "base_url": endpoint.url},
        }
        return evo_mas.eval(name, task), endpoint.bodies


@pytest.mark.parametrize("name", NAMED_TEAMS)
def test_a_named_team_answers_as_the_manual_says(name, pytestconfig):
    result, bodies = asked(name, lambda body: "Answer: yes")
    team = named_team(name, DESCRIPTION)
    assert result.accuracy == 1 and all(DESCRIPTION in body["messages"][0]["content"] for body in bodies)
    listed = f"| `{name}` | {len(bodies)} | {team.depth} | {team.complexity} |"
    assert listed in (pytestconfig.rootpath / "docs/teams.md").read_text()
    assert parse_genome_file(render_genome_file(GenomeFile(team))).genome.id == team.id


def test_self_consistency_takes_the_majority_of_separate_samples():
    replies = iter(["no", "yes", "no", "yes", "yes"])
    assert asked("self-consistency", lambda body: f"Answer: {next(replies)}")[0].accuracy == 1


@pytest.mark.parametrize(
    ("name", "heard"),
    [
        ("progressive-hints", [0, 1, 2]),
        ("debate", [0, 0, 0, 3, 3, 3, 3]),
        ("blender", [0, 0, 0, 3, 4]),
        ("complete-graph", [0, 1, 2, 3, 4]),
    ],
)
def test_unrolled_rounds_hear_the_rounds_before(name, heard):
    bodies = asked(name, lambda body: "Answer: yes")[1]
    assert Counter(last_message(body).count("Answer: yes") for body in bodies) == Counter(heard)


def test_the_document_teams_specialists_see_one_kind_of_evidence():
    interface = TaskInterface(fields=("text", "question"), image_fields=("pages",))
    sees = {agent.role: agent.sees for agent in named_team("document-team", "", interface).agents}
    assert (sees["Text"], sees["Image"]) == (("text", "question"), ("question", "pages"))


def test_an_unknown_name_lists_the_known():
    with pytest.raises(GenomeError, match="zero-shot"):
        named_team("one-shot", "")
