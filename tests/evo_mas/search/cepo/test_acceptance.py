"""The specification's score tables: two executors, each 0 or 1, and an exact score for each pair."""

import asyncio
import math
from itertools import product
from types import SimpleNamespace

import pytest

import evo_mas
from evo_mas.budget.work import Meter
from evo_mas.config.task_file import load_config
from evo_mas.evaluation.dev import DevScorer
from evo_mas.evaluation.evaluated import Evaluated
from evo_mas.search.cepo.search import cepo_search
from evo_mas.search.context import SearchContext
from evo_mas.tasks.rows import Question, Row
from evo_mas.usage import Usage
from genomes.genome import PromptSet
from genomes.interface import TaskInterface
from genomes.trace import Outcome, Score, Trace
from operators.admissibility import Rules
from tests.support.parcels import Parcels, parcel_task

PAIRS = [("0", "0"), ("1", "0"), ("0", "1"), ("1", "1")]
COUNTEREXAMPLE = dict(zip(PAIRS, (0.5, 0.75, 0.75, 0.0), strict=True))


class Flip:
    async def improve(self, problem):
        return ["1" if problem.current == "0" else "0"]


def task_for(context, **task):
    cepo = {"coordinator": False, "targets": "all", "context": context, "schedule": "alternating"}
    return parcel_task(task=task, search={"prompt_optimizer": Flip}, cepo=cepo | {"executor_iterations": 2})


async def search_table(table, config):
    """Only what CEPO asks of a stage's parts, since 1,250 runs on disk would take minutes."""

    async def evaluate(team, rows, **options):
        return [Outcome("r", "", "", Trace(""), Score(table[tuple(dict(team.prompts).values())]))]

    def ignore(*arguments, **fields):
        pass

    start, proposals, teams = PromptSet((("a", "0"), ("b", "0"))), [], {}
    task, baseline = SimpleNamespace(train=(), interface=TaskInterface()), Evaluated(start)
    final = await cepo_search(
        start,
        SearchContext(config, task, (start,), Rules(), frozenset()),
        SimpleNamespace(work=Usage(), affords=lambda unit: math.inf),
        DevScorer(SimpleNamespace(evaluate=evaluate), Meter(None), (Row("r", Question({}), ""),), baseline),
        SimpleNamespace(asker=ignore),
        SimpleNamespace(
            teams=teams, record=lambda team: teams.update({team.id: team}), close_generation=ignore
        ),
        SimpleNamespace(
            generation=0, run=SimpleNamespace(), proposal=lambda **new: proposals.append(new), warn=ignore
        ),
    )
    return final, proposals


@pytest.mark.parametrize("context", ["incumbent", "initial"])
def test_scores_never_fall_over_all_625_tables(context):
    config = load_config(task_for(context))

    async def rollbacks(scores):
        final, proposals = await search_table(dict(zip(PAIRS, scores, strict=True)), config)
        accepted = [proposal for proposal in proposals if proposal["decision"] == "accepted"]
        assert all(proposal["score"] > proposal["parent_score"] for proposal in accepted)
        assert final.scores.mean() == max([scores[0], *(proposal["score"] for proposal in accepted)])
        assert bool(accepted) == (max(scores[1:3]) > scores[0])
        return sum(p["phase"] == "merge" and p["score"] < scores[0] for p in proposals)

    async def all_tables():
        return [await rollbacks(scores) for scores in product((0, 0.25, 0.5, 0.75, 1), repeat=4)]

    results = asyncio.run(all_tables())
    assert len(results) == 625
    # The specification counts 20 tables on which an unchecked merge would end under the start.
    assert sum(results) == (20 if context == "initial" else 0)


@pytest.mark.parametrize("context", ["incumbent", "initial"])
def test_two_gains_that_lose_together_never_give_a_worse_team(context, tmp_path):
    def answer(prompts, question, client):
        client.report("a", "", "", 10, 1)
        return str(COUNTEREXAMPLE[prompts["a"], prompts["b"]])

    (tmp_path / "metric.py").write_text("def score(reply, gold):\n    return float(reply)\n")
    task = task_for(context, metric=f"{tmp_path / 'metric.py'}:score")
    system = evo_mas.System({"a": "0", "b": "0"}, answer)
    run = evo_mas.run(task, tmp_path / "run", system=system, transport=Parcels(), report=False)
    assert run.selected.accuracy == 0.75
    (both,) = [proposal for proposal in run.proposals if proposal.score == 0]
    assert (both.decision, both.parent_score) == ("dropped", 0.75)
    assert both.phase == ("merge" if context == "initial" else "executor")
