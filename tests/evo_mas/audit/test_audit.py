"""The audit through the real gateway, store, runtime and metric, with a scripted model."""

import asyncio
import re

import pytest

from evo_mas.audit.audit import audit
from evo_mas.audit.wording import audit_sentences
from evo_mas.config.task_file import load_config
from evo_mas.database import open_database
from evo_mas.errors import BudgetSpent
from evo_mas.evaluation.evaluator import Evaluator
from evo_mas.models.call_store import CallStore
from evo_mas.models.gateway import Gateway
from evo_mas.store.records import TeamRecord
from evo_mas.tasks.task import load_task
from genomes.genome import Agent, Genome


def team(right, tokens=100, model=""):
    """Right on `right` of every ten questions."""
    genome = Genome.build([Agent("solver", f"right {right} tokens {tokens}", model=model)])
    return TeamRecord(
        id=genome.id, team=genome, accuracy=0.95, tokens=tokens, complexity=1, rows=9, complete=True
    )


BASELINE = team(6)


async def scripted(body):
    right, tokens = map(int, re.findall(r"\d+", body["messages"][0]["content"])[:2])
    number = int(body["messages"][-1]["content"].split()[-1])
    text = "yes" if number % 10 < right else "no"
    return {
        "choices": [{"message": {"content": text}, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": tokens + number % 7, "completion_tokens": 1},
    }


@pytest.fixture
def look(tmp_path):
    async def look(selected, others=(), *, rows=200, group_size=1, exploratory=False, **tables):
        data = [{"q": f"question {n}", "a": "yes", "g": f"g{n // group_size}"} for n in range(1000)]
        task = {"description": "Agree.", "data": data, "input": "q", "answer": "a", "metric": "exact"}
        task |= {"group": "g"} if group_size > 1 else {}
        config = load_config({"task": task, "model": {"name": "m"}, **tables})
        loaded = load_task(config.task, tmp_path)
        everything = sorted([*loaded.train, *loaded.dev, *loaded.audit], key=lambda row: row.line)
        with open_database(tmp_path / "run", write=True) as database:
            store = CallStore(database)
            async with Gateway(
                config.models, store=store, budget=config.budget, transport=scripted
            ) as gateway:
                record = await audit(
                    Evaluator(loaded, gateway.call),
                    everything[:rows],
                    baseline=BASELINE,
                    selected=selected,
                    others=others,
                    settings=config.audit,
                    look=1,
                    exploratory=exploratory,
                )
            return record, store.spend_by_purpose()

    return lambda *args, **options: asyncio.run(look(*args, **options))


@pytest.mark.parametrize(
    ("selected", "options", "verdict"),
    [
        (team(8, 900), {}, "better"),
        (team(4, 10), {}, "worse"),
        (team(6, 50), {}, "as good and cheaper"),
        (team(6, 50), {"rows": 30}, "no clear gain"),  # too few rows to rule out the margin
        (team(6, 50), {"audit": {"margin": 0.01}}, "no clear gain"),
        (team(6, 98), {}, "no clear gain"),
        (team(8), {"group_size": 40}, "no clear gain"),  # five observations
    ],
)
def test_the_verdict_decides_what_to_deploy(look, selected, options, verdict):
    record, _ = look(selected, **options)
    warranted = verdict in ("better", "as good and cheaper")
    assert (record.verdict, record.recommended) == (verdict, (selected if warranted else BASELINE).id)
    assert verdict == "no clear gain" or record.rows_to_settle is None
    headline = audit_sentences(record)[0]
    assert headline.lower().startswith(verdict)
    assert ("keep the baseline" in headline) != warranted


def test_the_rows_asked_for_do_settle_it(look):
    unsettled, _ = look(team(7), rows=40)
    assert unsettled.verdict == "no clear gain"
    assert f"About {unsettled.rows_to_settle} audit rows" in audit_sentences(unsettled)[-1]
    assert look(team(7), rows=unsettled.rows_to_settle)[0].verdict == "better"


def test_money_decides_when_models_are_priced(look):
    prices = {"m": 1, "dear": 10, "cheap": 0.1}
    models = [{"name": name, "prices": {"input": usd, "output": usd}} for name, usd in prices.items()]
    record, _ = look(team(6, 50, "dear"), [team(6, 200, "cheap")], model=models)
    assert [finalist.verdict for finalist in record.finalists] == ["no clear gain", "as good and cheaper"]
    assert (record.recommended, record.verdict) == (record.finalists[1].id, "as good and cheaper")
    assert record.finalists[0].id in " ".join(audit_sentences(record))


def test_more_finalists_need_more_evidence(look):
    alone, _ = look(team(7), rows=60)
    crowded, _ = look(team(7), [team(5), team(3)], rows=60)
    assert (alone.verdict, crowded.verdict) == ("better", "no clear gain")
    assert crowded.finalists[0].p_value == pytest.approx(3 * alone.finalists[0].p_value)
    assert crowded.finite_class_bound > alone.finite_class_bound


def test_a_selected_baseline_is_paid_for_once(look):
    record, spend = look(BASELINE, [BASELINE], rows=50)
    assert (record.verdict, record.recommended, record.finalists) == ("no clear gain", BASELINE.id, [])
    assert {purpose: usage.calls for purpose, usage in spend.items()} == {"audit": 50}
    assert "60.0%" in audit_sentences(record)[1]


def test_a_spent_budget_leaves_a_verdict_on_the_rows_that_all_completed(look):
    record, spend = look(team(10), [team(3)], budget={"calls": 152})
    assert spend["audit"].calls == 152
    assert (len(record.row_ids), record.verdict, record.baseline_accuracy) == (50, "better", 0.6)


def test_no_completed_row_is_no_verdict(look):
    with pytest.raises(BudgetSpent):
        look(team(10), budget={"calls": 1})


def test_the_sentences_own_up_to_reused_rows_groups_and_the_drop_from_dev(look):
    record, _ = look(team(9), group_size=2, exploratory=True)
    text = " ".join(audit_sentences(record))
    assert text.startswith("Better (exploratory)")
    assert "200 audit rows in 100 groups" in text
    assert "-5.0 points from dev to audit" in text


def test_a_baseline_that_could_not_be_read_is_named_beside_the_gain(look):
    record, _ = look(team(8))
    assert "readable" not in " ".join(audit_sentences(record))
    record.baseline.unreadable = 0.4
    assert "40.0% of the baseline's replies held no readable answer." in audit_sentences(record)
