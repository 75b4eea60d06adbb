"""What the page says of why a team wins, and of what it is made of."""

import re

import pytest
from playwright.sync_api import expect

import evo_mas
from evo_mas.report.page import write_report
from evo_mas.store.records import LessonRecord, RowText, Suspect
from genomes.genome import Agent, Condition, Genome, Lesson
from tests.evo_mas.report.pages import MARKUP, dear_child, hidden_or_clipped

pytestmark = pytest.mark.usefixtures("width")


def test_rows_fixed_and_broken_are_those_of_the_stored_results(visit, run):
    before, after = (run.rows(team, "dev") for team in ("baseline", "recommended"))
    fixed = [new for old, new in zip(before, after, strict=True) if new.score > old.score]
    broken = [new for old, new in zip(before, after, strict=True) if new.score < old.score]
    page = visit(run.folder / "report.html")
    expect(page.locator("#moved .facts b").last).to_have_text(f"{len(fixed)} fixed, {len(broken)} broken")
    expect(page.locator("#fixed td.whole")).to_contain_text([row.input[:40] for row in fixed])
    expect(page.locator("#changed li")).not_to_have_count(0)
    assert fixed and hidden_or_clipped(page) == []


def test_the_table_by_class_and_the_confusions_are_the_audits(visit, run):
    result, page = run.audit.subject, visit(run.folder / "report.html")
    for line in result.classes:
        row = page.locator("#classes tr", has_text=line.label).locator("td")
        expect(row).to_contain_text([str(line.support), *(f"{x:.1%}" for x in (line.precision, line.recall))])
    right = sum(int(text or 0) for text in page.locator(".matrix td.right").all_text_contents())
    fixed, broken = map(int, re.findall(r"\d+", page.locator("#moved .facts b").first.inner_text()))
    assert right == sum(result.scores) == sum(run.audit.baseline.scores) + fixed - broken


@pytest.mark.parametrize("width", ["narrow"], indirect=True)
def test_many_classes_give_the_commonest_confusions(visit, run, rewritten, width):
    result = run.audit.subject
    many = {f"{MARKUP} {n}": {f"{MARKUP} {n}": 99, "": n} for n in range(1, 30)}
    audit = run.audit.model_copy(update={"finalists": [result.model_copy(update={"confusion": many})]})
    page = visit(write_report(rewritten(audit)))
    expect(page.locator("#confusion tr").nth(1).locator("td")).to_have_text(
        [f"{MARKUP} 29", "no answer", "29"]
    )


def test_lessons_have_their_evidence_and_origin_and_suspects_are_listed(visit, run, rewritten):
    lessons = (Lesson("From a start team."), Lesson(MARKUP))
    parent, _ = dear_child(run, Genome.build([Agent("Solver", lessons=lessons[1:])]))
    team, record = dear_child(run, Genome.build([Agent("Solver", lessons=lessons)]), parents=[parent.id])
    evidence = {
        "rows": [RowText(row="1", question=MARKUP, gold="billing")],
        "tested": 9,
        "fixed": 4,
        "broken": 1,
    }
    kept = LessonRecord(id="kept", text=MARKUP, operator="writer", generation=2, status="kept", **evidence)
    dropped = kept.model_copy(update={"id": "dropped", "text": "Guess.", "status": "dropped"})
    record.status, record.recommended, record.leaders = "paused", "", [team.id]
    record.suspects = [Suspect(row="2", question=MARKUP, gold="billing", answer="refunds")]
    page = visit(write_report(rewritten(parent, team, record, kept, dropped)))
    held = page.locator("#lessons > .lesson")
    expect(held.locator("p")).to_have_text([lesson.text for lesson in lessons])
    expect(held.first).to_contain_text("Not tried on its own")
    expect(held.last).to_contain_text(
        f"9 train rows: 4 fixed, 1 broken. From writer in generation 2. Inherited from team {parent.id}"
    )
    expect(held.last.locator("td")).to_have_text([MARKUP, "billing"])
    expect(page.locator("#unused .lesson").last).to_contain_text("and dropped")
    expect(page.locator("#suspects td")).to_have_text([MARKUP, "billing", "refunds"])
    assert hidden_or_clipped(page) == []


def test_a_cascade_is_drawn_with_its_shares_and_percentiles(visit, run, rewritten):
    asked = Agent("Solver", retrieve=2, constrained=True, condition=Condition(0.8), tools=("lookup",))
    genome = Genome.build([Agent("Neighbours", retrieve=5, no_call=True), asked], [(0, 1)])
    figures = {"shares": {"Neighbours": 1, "Solver": 0.25}, "p95_tokens": 4321, "p95_seconds": 1.5}
    page = visit(write_report(rewritten(*dear_child(run, genome, **figures))), f"#team-{genome.id}")
    expect(page.locator("#card .graph .free")).to_contain_text("Neighbours")
    for note in ("Solver", "constrained", "0.8", "lookup", "on 25% of questions"):
        expect(page.locator("#card .graph .conditional")).to_contain_text(note)
    expect(page.locator("#card .facts")).to_contain_text("95th percentile 4,321")
    expect(page.locator("#card .facts")).to_contain_text("95th percentile 1.50 s")
    expect(page.locator("#card h5", has_text="System message")).to_have_count(1)
    boxes = "(boxes) => boxes.every((box) => box.getBBox().width <= box.firstElementChild.getBBox().width)"
    assert page.locator("#card .graph g").evaluate_all(boxes) and hidden_or_clipped(page) == []


def test_a_paused_run_lists_its_leaders_and_how_to_go_on(visit, run, rewritten):
    leader, record = dear_child(run, Genome.build([Agent("Leader")]), rows=7, complete=False, scores=[])
    stopped = {"status": "paused", "recommended": "", "front": [record.baseline], "selected": record.baseline}
    folder = rewritten(leader, record.model_copy(update=stopped | {"leaders": [leader.id]}))
    page = visit(write_report(folder))
    expect(page.locator("#verdict")).to_contain_text(f"So far the choice is team {leader.id}")
    expect(page.locator(".choices a")).to_have_text([leader.id, record.baseline])
    expect(page.locator("#card h3")).to_contain_text(leader.id)
    expect(page.locator("#next code")).to_contain_text("evo-mas run ")
    assert leader.id in evo_mas.open_run(folder)._repr_html_()
