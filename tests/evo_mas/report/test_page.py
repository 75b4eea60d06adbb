import shlex
from dataclasses import replace

import pytest
from playwright.sync_api import expect

import evo_mas
from evo_mas.report import cards
from evo_mas.report.page import write_report
from evo_mas.runtime.messages import opening
from evo_mas.store.records import MistakesRecord, ProposalRecord
from genomes.genome import Agent, Genome, PromptSet, WorkedExample
from genomes.trace import Outcome, Score, Step, Trace
from tests.evo_mas.report.pages import MARKUP, dear_child, hidden_or_clipped, point_at
from tests.support.runs import Trial
from tests.support.spaces import chain


def test_the_page_leads_with_the_verdict_and_a_click_shows_a_team(visit, run, rewritten):
    other, record = dear_child(run, chain("Planner", "Critic", "Decider"))
    page = visit(write_report(rewritten(other, record)))
    expect(page.locator("h2").first).to_contain_text(run.audit.verdict, ignore_case=True)
    expect(page.locator(".tile b").first).to_have_text(f"{run.audit.accuracy:.1%}")
    expect(page.locator("#card h3")).to_contain_text(f"{run.recommended.id} recommended")
    expect(page.locator(".chart.js-plotly-plot")).to_have_count(page.locator(".chart").count())
    expect(page.locator("#front-chart .errorbar")).to_have_count(len({*record.front, record.baseline}))
    expect(page.locator("#spend .total")).to_contain_text(f"{run.spent.tokens:,.0f}")
    expect(page.locator("#card")).to_contain_text(
        run.record.operators[run.recommended.operator.split("+")[0]]
    )
    expect(page.locator("#diagnostics")).to_contain_text("Headroom:")
    expect(page.locator("#settings")).to_contain_text(run.record.data_hash)

    page.mouse.click(*point_at(page, "#front-chart", other.id))
    expect(page.locator("#card h3")).to_contain_text(other.id)
    expect(page.locator(".choices .current")).to_contain_text(other.id)
    expect(page.locator("#card .graph rect")).to_have_count(len(other.team.agents))
    assert other.team.agents[0].prompt in "".join(page.locator("#card pre").all_text_contents())

    page.locator("#card h4 a").click()
    expect(page.locator("#card h3")).to_contain_text(record.baseline)
    page.locator(f".choices tr[data-team='{other.id}'] td").last.click()
    expect(page.locator("#card li")).to_contain_text(["Added the agent Planner."])


def test_the_lineage_names_each_generation_once_when_the_last_ones_made_no_team(visit, run, rewritten):
    page = visit(write_report(rewritten(run.generations[-1].model_copy(update={"index": 20}))))
    ticks = page.locator("#lineage-chart .xtick").all_text_contents()
    assert len(set(ticks)) == len(ticks) > 1


def test_markup_stays_text_and_nothing_overflows_a_phone(visit, run, rewritten):
    agent = Agent(MARKUP, MARKUP + "w" * 400, (WorkedExample(MARKUP, MARKUP),), model=MARKUP, sees=(MARKUP,))
    team, record = dear_child(run, Genome.build([agent], (), MARKUP), operator=MARKUP, failures={MARKUP: 1})
    trace = Trace(MARKUP, (Step(MARKUP, MARKUP, MARKUP),))
    interface = replace(run.record.interface, description=MARKUP, answer_format=MARKUP)
    texts = dict.fromkeys(["operator", "phase", "target", "text", "reason"], MARKUP)
    folder = rewritten(
        team,
        MistakesRecord(id=team.id, outcomes=[Outcome("1", MARKUP, MARKUP, trace, Score(0, MARKUP, MARKUP))]),
        run.proposals[0].model_copy(update=texts),
        run.generations[0].model_copy(update={"injection": MARKUP}),
        record.model_copy(
            update={"interface": interface, "warnings": [MARKUP], "settings": {MARKUP: MARKUP}}
        ),
    )
    page = visit(write_report(folder), width=360, color_scheme="dark")
    expect(page.locator("h1")).to_have_text(MARKUP)
    place = point_at(page, "#front-chart", team.id)
    expect(page.locator("#front-chart .hovertext")).to_contain_text(MARKUP)
    page.mouse.click(*place)
    expect(page.locator("#card .turns td")).to_have_text([MARKUP] * 2)
    expect(page.locator("#card .mistake pre")).to_have_text([MARKUP] * 3)
    expect(page.locator("#card ins").first).to_have_text(MARKUP)
    assert any(agent.prompt in text for text in page.locator("#card pre").all_text_contents())
    expect(page.locator("img")).to_have_count(0)
    expect(page.locator("script")).to_have_count(4)
    assert hidden_or_clipped(page) == []
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_team_without_room_is_named(visit, run, rewritten, monkeypatch):
    monkeypatch.setattr(cards, "MOST_BYTES", 1)
    folder = rewritten()
    page = visit(write_report(folder), f"#team-{run.record.baseline}")
    assert shlex.split(page.locator("#card code").inner_text())[:2] == ["evo-mas", "show"]
    expect(page.locator("#card code")).to_contain_text(f"/run' {run.record.baseline}")


def test_cepos_decisions_are_in_order_explained_and_whole(visit, run, rewritten, width):
    def proposal(index, parent, child, decision):
        texts = {"operator": "pe2", "phase": "executor", "reason": f"reason {index}", "text": "Long. " * 99}
        fate = {"parent": parent, "child": child, "decision": decision}
        return ProposalRecord(index=10_000 + index, generation=999, **texts, **fate)

    written = [("c", "d", "dropped"), ("b", "c", "accepted"), ("a", "b", "accepted"), ("a", "", "rejected")]
    record = run.record.model_copy(update={"mode": "cepo"})
    page = visit(write_report(rewritten(record, *(proposal(n, *one) for n, one in enumerate(written)))))
    assert page.locator("#decisions .reason").all_text_contents()[-4:] == [
        f"reason {n}" for n in (3, 2, 1, 0)
    ]
    expect(page.locator("#decisions .key b")).to_contain_text(["Accepted", "Dropped", "Rejected", "executor"])
    expect(page.locator("#operators")).to_contain_text("inspect failures")
    assert hidden_or_clipped(page) == []


def test_a_card_gives_the_audit_score_and_the_prompt_as_sent(visit, run, width):
    page = visit(run.folder / "report.html", f"#team-{run.record.baseline}")
    expect(page.locator("#card .facts div").first).to_contain_text(
        f"Audit accuracy{run.audit.baseline_accuracy:.1%}"
    )
    sent = opening(run.teams[run.record.baseline].team, 0, run.record.interface)[0]["content"]
    assert page.locator("#card pre").first.text_content() == sent and "billing" in sent


def test_after_no_clear_gain_the_figures_are_the_baselines_and_a_next_step_follows(
    visit, run, rewritten, width
):
    kept = {"recommended": run.record.baseline}
    audit = run.audit.model_copy(update=kept | {"verdict": "no clear gain"})
    page = visit(write_report(rewritten(audit, run.record.model_copy(update=kept))))
    expect(page.locator(".tile b").nth(0)).to_have_text(f"{audit.baseline.accuracy:.1%}")
    expect(page.locator(".tile b").nth(1)).to_have_text(f"{audit.baseline.tokens:,.0f}")
    expect(page.locator("#next")).to_contain_text("then run again")
    expect(page.locator("#comparison .lead")).to_contain_text("did not confirm")


def test_a_diagnosis_gives_no_advice_once_there_is_a_verdict(visit, run, rewritten, width):
    diagnosis = run.diagnosis.model_copy(update={"advice": "keep the baseline"})
    text = visit(write_report(rewritten(diagnosis))).locator("main").inner_text()
    assert "deploy it" in text and "Headroom" in text and "keep the baseline" not in text


def test_prices_and_models_show_where_money_is_the_cost(visit, run, rewritten, width):
    team, record = dear_child(run, Genome.build([Agent("Solver", model="dear-model")]), usd=0.0123)
    record.settings = record.settings | {"search": {"cost": "usd"}}
    page = visit(write_report(rewritten(team, record)))
    row = page.locator(f".choices tr[data-team='{team.id}']").inner_text()
    assert "$12.30" in row and "dear-model" in row and hidden_or_clipped(page) == []


def test_a_users_own_system_is_readable_without_scripts(visit, run, rewritten):
    team = run.recommended.model_copy(update={"team": PromptSet((("router", "Route it."),), "Be fair.")})
    page = visit(write_report(rewritten(team)), scripts=False)
    assert "Prompt router\n  | Route it." in page.locator("#card").inner_text()
    assert "evo-mas serve" not in page.locator("#verdict").inner_text()


def test_a_report_can_be_written_at_every_stage_of_a_run(visit, tmp_path):
    trial, pages = Trial(tmp_path, "coevolve"), {}

    def write(progress):
        if progress.stage not in pages:
            pages[progress.stage] = write_report(trial.out).rename(tmp_path / f"{len(pages)}.html")

    evo_mas.run(trial.task, trial.out, transport=trial.service, progress=write, report=False)
    assert {"measuring the baseline", "searching", "auditing"} <= pages.keys()
    assert all("the run is under way" in path.read_text(encoding="utf-8") for path in pages.values())
    expect(visit(pages["measuring the baseline"]).locator("#verdict")).to_contain_text("No verdict yet")


def test_the_page_names_no_home_folder_endpoint_or_key(run, rewritten, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    body = {"top_p": 0.875, "source": {"authentication": {"key": "made-up-secret"}}}
    settings = run.record.settings | {"model": [run.record.settings["model"][0] | {"extra_body": body}]}
    text = write_report(rewritten(run.record.model_copy(update={"settings": settings}))).read_text("utf-8")
    assert "<dt>model.extra_body.top_p</dt><dd>0.875</dd>" in text
    assert [part for part in (str(tmp_path), "127.0.0.1:9", "made-up-secret") if part in text] == []


def test_a_report_that_cannot_be_written_is_one_message(rewritten):
    folder = rewritten()
    (folder / "report.html").unlink()
    (folder / "report.html").mkdir()
    with pytest.raises(evo_mas.InputError, match=r"cannot write .*report\.html"):
        write_report(folder)
    assert not list(folder.glob("*.draft"))
