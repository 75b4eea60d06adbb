"""What bounds the selected team, and what a run records of it."""

import pytest

import evo_mas
from genomes.file import GenomeFile, write_genome_file
from genomes.genome import Agent, Genome
from genomes.interface import TaskInterface
from tests.support.parcels import BINS, DESCRIPTION, Parcels, parcel_task

NO_SEARCH = {"targets": "none", "coordinator": False}


@pytest.fixture
def run(tmp_path):
    """A plain prompt is the baseline, and a start team has the rules for the colours that it `knows`."""

    def run(knows, search=(), **task):
        rules = " ".join(f"Paper that is {colour} means {BINS[colour]}." for colour in knows)
        team = Genome.build([Agent("Solver", rules)])
        write_genome_file(tmp_path / "team.json", GenomeFile(team, TaskInterface(fields=("text",))))
        (tmp_path / "prompt.txt").write_text(DESCRIPTION)
        tables = {
            "task": {"prompt": str(tmp_path / "prompt.txt"), **task},
            "search": {"start": [str(tmp_path / "team.json")], **dict(search)},
        }
        return team, evo_mas.run(
            parcel_task(cepo=NO_SEARCH, **tables), tmp_path / "run", transport=Parcels(), report=False
        )

    return run


def test_a_start_team_beside_a_prompt_is_audited_as_the_deployed_one(run):
    team, result = run(BINS, {"max_cost": 40})
    assert result.selected.id == result.record.baseline and result.teams[team.id].tokens > 40
    assert team.id in {finalist.id for finalist in result.audit.finalists}
    assert team.id in result.record.front


def test_a_ceiling_or_floor_that_no_team_meets_is_said(run):
    _, result = run(["green"], {"max_cost": 1}, floors={"recall:east": 0.9})
    warnings = " ".join(result.record.warnings)
    assert "max_cost" in warnings and "floors" in warnings and result.selected.shortfall == 0.9


def test_a_floor_outweighs_the_objective(run):
    _, result = run(
        ["green", "pink", "blue", "amber"], floors={"recall:east": 0.9}, objective="balanced_accuracy"
    )
    assert result.teams[result.record.baseline].accuracy == 0.25  # right on one of four classes
    assert result.selected.accuracy == 1 and not result.selected.shortfall


def test_a_team_records_its_agents_shares_its_tail_and_its_rows(run):
    team, result = run(BINS)
    record, rows = result.teams[team.id], result.rows(team.id, "dev")
    assert record.shares == {"Solver": 1.0}
    assert record.tokens <= record.p95_tokens <= max(row.tokens for row in rows)
    assert [row.score for row in rows] == record.scores


@pytest.mark.parametrize(
    ("search", "constrained"),
    [({}, True), ({"protocol": "paper"}, False), ({"without": ["constrained_answers"]}, False)],
)
def test_the_default_baseline_asks_for_a_constrained_answer(search, constrained, tmp_path):
    result = evo_mas.run(
        parcel_task(cepo=NO_SEARCH, search=search), tmp_path, transport=Parcels(), report=False
    )
    assert result.selected.team.agents[0].constrained == constrained
