"""What the audit advises on a label task with a rare class, from scripted replies."""

import asyncio
import json

import pytest

from evo_mas.audit.audit import audit
from evo_mas.audit.wording import audit_sentences
from evo_mas.config.audit import AuditSettings
from evo_mas.config.task import TaskSettings
from evo_mas.evaluation.evaluator import Evaluator
from evo_mas.store.audit import AuditRecord
from evo_mas.store.records import TeamRecord
from evo_mas.tasks.task import load_task
from genomes.genome import PromptSet
from genomes.trace import Step, Trace

ROWS, RARE = 500, 40


def team(caught, false_alarms, tokens=100, offset=0):
    """It finds `caught` of the rare rows, and wrongly flags `false_alarms` others from `offset` on."""
    prompts = PromptSet((("script", json.dumps([caught, false_alarms, tokens, offset])),))
    return TeamRecord(
        id=prompts.id, team=prompts, accuracy=0.9, tokens=tokens, complexity=1, rows=9, complete=True
    )


async def scripted(candidate, row, call, sample, purpose):
    caught, false_alarms, tokens, offset = json.loads(candidate.prompts[0][1])
    number = int(row.question.text().split()[-1])
    reply = "fraud" if number < caught or 0 <= number - RARE - offset < false_alarms else "fine"
    return Trace(reply, (Step("solver", "", reply, tokens, calls=int(tokens > 0)),))


@pytest.fixture
def look(tmp_path):
    def look(baseline, selected, *others, task=None, **options):
        data = [{"q": f"payment {n}", "a": "fraud" if n < RARE else "fine"} for n in range(ROWS)]
        loaded = load_task(
            TaskSettings(data=data, input="q", answer="a", metric="label", **task or {}), tmp_path
        )
        record = asyncio.run(
            audit(
                Evaluator(loaded, None, scripted),
                [*loaded.train, *loaded.dev, *loaded.audit],
                baseline=baseline,
                selected=selected,
                others=others,
                settings=AuditSettings(),
                look=1,
                exploratory=False,
                **options,
            )
        )
        assert AuditRecord.model_validate_json(record.model_dump_json()) == record
        return record, " ".join(audit_sentences(record))

    return look


POOR = team(10, 100)
FLOOR = {"floors": {"recall:fraud": 0.9}}


def test_a_team_that_does_not_beat_the_commonest_label_is_not_deployed(look):
    record, text = look(POOR, team(20, 22))
    assert (record.verdict, record.recommended, record.rows_to_settle) == ("no clear gain", POOR.id, None)
    assert "deploy" not in text
    assert "commonest label, 'fine', scores 92.0%" in text


def test_the_verdict_follows_the_objective(look):
    lazy, keen = team(0, 0), team(38, 45)
    assert look(lazy, keen)[0].verdict == "no clear gain"
    record, text = look(lazy, keen, task={"objective": "macro_f1"})
    assert (record.verdict, record.objective) == ("better", "macro_f1")
    assert "by macro-F1" in text
    found = record.subject
    assert found.accuracy == pytest.approx((76 / 123 + 830 / 877) / 2)
    assert found.confusion == {"fine": {"fine": 415, "fraud": 45}, "fraud": {"fine": 2, "fraud": 38}}
    assert [(line.label, line.support) for line in found.classes] == [("fine", 460), ("fraud", 40)]
    assert (len(found.scores), sum(found.scores)) == (ROWS, 453)


def test_a_winner_has_to_beat_the_deployed_team_too(look):
    deployed = team(35, 5)
    record, text = look(POOR, team(35, 4, offset=50), deployed=[deployed])
    assert (record.verdict, record.recommended) == ("no clear gain", deployed.id)
    assert f"was not shown to be better than start team {deployed.id}" in text
    assert "deploy it" not in text
    record, text = look(POOR, team(40, 0), deployed=[deployed])
    assert (record.verdict, record.recommended) == ("better", record.selected)
    assert f"beat the baseline and start team {deployed.id}" in text
    record, _ = look(POOR, deployed, deployed=[deployed])
    assert (record.verdict, record.recommended) == ("no clear gain", deployed.id)


@pytest.mark.parametrize(
    ("cheap", "wins"),
    [
        (team(36, 5, 105), True),  # the same score
        (team(38, 0, 290), True),
        (team(36, 8, 105, offset=50), True),  # a loss that the rows cannot show
        (team(36, 8, 600, offset=50), False),  # too small a saving for it
        (team(30, 20, 105), False),  # a loss that they show
    ],
)
def test_no_gain_is_paid_for_that_the_rows_cannot_show(look, cheap, wins):
    dear = team(36, 5, 673)
    record, text = look(POOR, dear, cheap)
    assert record.recommended == (cheap if wins else dear).id
    assert record.accuracy == record.teams[record.recommended].accuracy
    assert cheap.id in text and dear.id in text
    assert look(POOR, dear, cheap, selected_only=True)[0].recommended == dear.id


def test_the_user_learns_that_no_model_is_needed(look):
    free = team(36, 5, 0)
    record, text = look(team(36, 5), team(36, 5), free)
    assert (record.verdict, record.recommended) == ("as good and cheaper", free.id)
    assert "calls no model" in text
    assert look(free, team(36, 5))[0].recommended == free.id


def test_a_floor_outranks_the_objective(look):
    misses, holds = team(20, 0), team(39, 60)
    record, text = look(misses, holds, task=FLOOR)
    assert (record.verdict, record.recommended, record.commonest) == ("better", holds.id, None)
    assert "floor of 90% on recall:fraud holds: 97.5%" in text
    record, text = look(holds, team(34, 0), task=FLOOR)
    assert (record.verdict, record.recommended) == ("no clear gain", holds.id)
    assert "does not hold the floor of 90% on recall:fraud" in audit_sentences(record)[0]


def test_the_verdict_says_when_no_team_holds_a_floor(look):
    record, text = look(POOR, team(30, 0), task=FLOOR)
    assert record.recommended == record.selected
    assert "does not hold the floor" in audit_sentences(record)[0]
    assert "deploy it" not in text


def test_no_rows_are_asked_for_to_show_a_trifle(look):
    record, text = look(team(30, 2), team(30, 0))
    assert (record.verdict, record.rows_to_settle) == ("no clear gain", None)
    assert "settle" not in text
