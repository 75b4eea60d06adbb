from dataclasses import fields, replace
from itertools import combinations

import pytest

from evo_mas.report.changes import changes, edit
from evo_mas.report.charts import thinned
from evo_mas.report.drawing import draw
from evo_mas.report.tallies import failure_tallies, operator_tallies
from evo_mas.store.records import ProposalRecord
from genomes.genome import Agent, Condition, Genome, Lesson, PromptSet, TemplateMessage
from tests.support.spaces import POOL, cases, chain


def told(parent, child):
    return [change.text for change in changes(parent, child)]


def test_differences_from_a_parent():
    parent = chain("a", "b", "c")
    a, b, c = parent.agents
    assert told(parent, parent) == []
    assert told(parent, Genome.build([a, b, c], [(0, 2), (1, 2)])) == [
        "The agent b no longer reads a.",
        "The agent c now reads a.",
    ]
    child = Genome.build(
        [Agent("z"), replace(c, prompt="New.", examples=POOL[:2], model="big")], [(0, 1)], "Hi."
    )
    assert told(parent, child) == [
        "Wrote the coordinator prompt.",
        "Added the agent z.",
        "Rewrote the prompt of c.",
        "The agent c has 2 worked examples (2 added).",
        "The agent c runs on big.",
        "Removed the agent a.",
        "Removed the agent b.",
    ]
    assert changes(parent, child)[3].edit == (("added", "ticket 0 → a\n"), ("added", "ticket 1 → b\n"))
    assert told(*(PromptSet((("x", "Same."), ("y", text))) for text in "12")) == ["Rewrote the prompt y."]


def test_a_change_of_any_gene_is_told():
    agent = Agent("b", retrieve=1)
    genes = {
        "prompt": "New.",
        "examples": POOL[:1],
        "model": "big",
        "sees": (),
        "vote": True,
        "lessons": (Lesson("Be brief."),),
        "lessons_shown": 2,
        "retrieve": 3,
        "excluded": ("7",),
        "no_call": True,
        "constrained": True,
        "lists_labels": False,
        "condition": Condition(0.8),
        "tools": ("lookup",),
        "template": (TemplateMessage("system", None),),
    }
    assert {*genes, "role", "stops_early"} == {field.name for field in fields(Agent)}
    for gene, value in genes.items():
        pair = (Genome.build([Agent("a"), one], [(0, 1)]) for one in (agent, replace(agent, **{gene: value})))
        assert len(told(*pair)) == 1, gene


def test_different_teams_always_show_a_difference():
    assert all(told(ours, theirs.with_coordinator(ours.coordinator)) for _, ours, theirs, _ in cases(60))


def test_an_edit_marks_words_and_lines():
    assert edit("Route the ticket fast.", "Route the ticket well.") == (
        ("same", "Route the ticket "),
        ("removed", "fast."),
        ("added", "well."),
    )
    assert edit("One.", "One.\nTwo.") == (("same", "One.\n"), ("added", "Two."))
    assert edit("One.\nTwo.", "One.") == (("same", "One.\n"), ("removed", "Two."))
    assert edit("Be the best.", "Check the sums.") == (
        ("removed", "Be the best.\n"),
        ("added", "Check the sums."),
    )
    (_, kept), added = edit("word " * 100, "word " * 100 + "\nMore.")
    assert "[…]" in kept and len(kept) < 150 and added == ("added", "More.")


def test_boxes_stay_apart_and_inside_and_edges_point_down():
    for _, team, _, _ in cases(60):
        drawing = draw(team, {team.names[0]: 0.5})
        boxes = drawing.boxes
        assert all(box.width / 2 <= box.x <= drawing.width - box.width / 2 for box in boxes)
        assert all(a.y != b.y or abs(a.x - b.x) > (a.width + b.width) / 2 for a, b in combinations(boxes, 2))
        for (source, target), path in zip(team.edges, drawing.paths[:-1], strict=True):
            assert boxes[source].y < boxes[target].y
            assert path.startswith(f"M{boxes[source].x} ") and path.endswith(
                f" {boxes[target].x} {boxes[target].y}"
            )


def test_a_long_history_is_thinned_and_keeps_its_ends():
    drawn = thinned(list(range(1314)))
    assert (len(set(drawn)), drawn[0], drawn[-1]) == (200, 0, 1313)
    assert thinned([0, 1, 2]) == [0, 1, 2]


def test_tallies_by_hand(run):
    def team(name, operator, parents=(), **more):
        clean = {
            "id": name,
            "operator": operator,
            "parents": parents,
            "failures": {},
            "unreadable": 0,
            "rows": 10,
        }
        return name, run.selected.model_copy(update=clean | more)

    def proposal(operator, decision, score=None):
        values = {
            "operator": operator,
            "decision": decision,
            "score": score,
            "parent_score": 0.5,
            "tokens": 10,
        }
        return ProposalRecord(index=0, generation=0, **values)

    teams = [
        team("a", "baseline", failures={"empty": 2}, unreadable=0.3),
        team("b", "rewrite", ["a"], failures={"empty": 3}),
        team("c", "prune", ["a"]),
    ]
    proposals = [
        proposal("prune+rewrite", "accepted", 0.5),
        *(proposal("rewrite", *fate) for fate in [("accepted", 0.7), ("dropped", 0.1), ("rejected",)]),
    ]
    run = replace(
        run, teams=dict(teams), proposals=proposals, record=run.record.model_copy(update={"selected": "b"})
    )
    rewrite, prune = operator_tallies(run)
    assert (rewrite.proposed, rewrite.scored, rewrite.improved, rewrite.tokens) == (4, 3, 1, 35)
    assert (rewrite.gain, rewrite.ancestors, prune.ancestors) == (pytest.approx((0 + 0.2 - 0.4) / 3), 1, 0)
    assert failure_tallies(run) == [("empty", 5, 2), ("no readable answer", 3, 1)]
