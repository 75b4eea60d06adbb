"""Faults that are common in prompt optimizers, each looked for in a whole run."""

import asyncio

import pytest

import evo_mas
from evo_mas.config.task_file import load_config
from evo_mas.evaluation.evaluator import Evaluator
from evo_mas.tasks.task import load_task
from experiments.simulator.tickets import TICKET
from experiments.simulator.truth import direct_caller
from tests.support.endpoint import Endpoint, completion, error, last_message, metered

LONGER = {"generations": 8}


def is_rewrite(body):
    return any("<current_prompt>" in str(message["content"]) for message in body["messages"])


def with_optimizer(trial, reply):
    """A longer run, in which `reply` stands in for the optimizer model."""

    async def transport(body):
        return reply(body) if is_rewrite(body) else trial.service.complete(body)

    trial.configure(search=LONGER)
    return trial.run(transport)


def prompts_of(run):
    teams = [record.team for record in run.teams.values()]
    return {text for team in teams for text in (team.coordinator, *(agent.prompt for agent in team.agents))}


def test_every_figure_equals_a_measurement_made_without_the_store(trial, unbroken):
    """Not so if a cache mixed up rows or splits, a stored call looked free, or a partial score were shown."""
    config = load_config(trial.task)
    task, audit = load_task(config.task, config.folder), unbroken.audit
    shown = [(team, task.dev) for team in unbroken.front]
    shown += [(finalist, task.audit) for finalist in (audit.baseline, *audit.finalists)]
    for figures, rows in shown:
        outcomes = asyncio.run(
            Evaluator(task, direct_caller(trial.service)).evaluate(unbroken.teams[figures.id].team, rows)
        )
        assert round(figures.accuracy * len(rows)) == sum(outcome.score.value for outcome in outcomes)
        assert round(figures.tokens * len(rows)) == sum(outcome.trace.tokens for outcome in outcomes)


def test_only_teams_scored_on_all_of_dev_are_ever_on_the_front(trial):
    fronts = []

    def look(_):
        fronts.append(evo_mas.open_run(trial.out).front)

    trial.configure(split={"train": 12, "dev": 60, "audit": 12})
    run = evo_mas.run(trial.task, trial.out, transport=trial.service, progress=look, report=False)
    assert len(fronts) > 3
    assert {team.rows for front in (*fronts, run.front) for team in front} == {60}


def test_a_budget_that_buys_hardly_any_search_says_so(trial, monkeypatch, capsys):
    trial.configure(budget={"calls": 45})
    trial.run()
    assert trial.command(monkeypatch, "show", trial.out) == 0
    assert "Too few proposals" in " ".join(capsys.readouterr().out.split())


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (completion("<prompt>Mind the zebra.</prompt> Or better: <prompt>Mi", finish="length"), "cut off"),
        (
            error(400, "This model's maximum context length is 512 tokens.", code="context_length_exceeded"),
            "its context",
        ),
        (error(413, "Request too large on tokens per minute (TPM): Limit 600, Requested 900"), "per minute"),
    ],
)
def test_an_optimizer_that_always_fails_is_named_early_by_the_cause_and_its_text_is_never_run(
    trial, reply, cause
):
    with Endpoint(lambda body: reply if is_rewrite(body) else trial.service.complete(body)) as endpoint:
        trial.configure(url=endpoint.url, search=LONGER, cepo={"executor_iterations": 5})
        with pytest.raises(evo_mas.Paused, match=cause):
            evo_mas.run(trial.task, trial.out, report=False)
        assert not evo_mas.open_run(trial.out).audits
        run = evo_mas.run(trial.task, trial.out, report=False)
    assert run.audit and not [prompt for prompt in prompts_of(run) if "zebra" in prompt]
    assert cause in " ".join(run.record.warnings) and "stronger" not in " ".join(run.record.warnings)


def test_rewrites_that_are_served_but_unusable_call_for_a_stronger_optimizer(trial):
    run = with_optimizer(trial, lambda body: metered(body, "No."))
    assert [warning for warning in run.record.warnings if "stronger [optimizer]" in warning]


def test_a_rewrite_cannot_drop_the_answer_format(trial):
    systems = []

    async def transport(body):
        if is_rewrite(body):
            return metered(body, "<prompt>Mind the zebra.</prompt>")
        systems.append(body["messages"][0]["content"])
        return trial.service.complete(body)

    trial.configure(search=LONGER | {"max_agents": 1})
    answer_format = trial.run(transport).record.interface.answer_format
    rewritten = [system for system in systems if "zebra" in system]
    # An agent that is shown labelled rows may do without the list of labels.
    assert any(system.endswith(answer_format) for system in rewritten)
    assert all(answer_format[:20] in system.partition("zebra")[2] for system in rewritten)


def test_a_rewrite_that_copies_training_rows_is_never_run(trial):
    config = load_config(trial.task)
    row = load_task(config.task, config.folder).train[0].question.text()
    run = with_optimizer(trial, lambda body: metered(body, f"<prompt>Remember this: {row}</prompt>"))
    sentence = row.split(". ")[2]  # lessons are read from a reply sentence by sentence
    copies = [one for one in run.proposals if sentence in one.text or "copies a training row" in one.reason]
    assert copies and {proposal.decision for proposal in copies} == {"rejected"}
    texts = [*prompts_of(run), *(lesson.text for lesson in run.lessons)]
    assert not [text for text in texts if sentence in text]


def test_long_traces_are_clipped_before_they_reach_the_optimizer(trial):
    sizes = []

    async def transport(body):
        answer = trial.service.complete(body)
        if is_rewrite(body):
            sizes.append(len(str(body["messages"])))
        else:
            message = answer["choices"][0]["message"]
            message["content"] = f"{'-' * 30_000}\n{message['content']}"
        return answer

    trial.configure(search={"generations": 4, "max_agents": 1})
    trial.run(transport)
    assert sizes and max(sizes) < 20_000


def test_the_share_of_unreadable_replies_is_shown(trial, monkeypatch, capsys):
    async def transport(body):
        ticket = TICKET.match(last_message(body))
        return metered(body, "Pass.") if ticket and int(ticket[1]) % 2 else trial.service.complete(body)

    run = trial.run(transport)
    assert 0 < run.selected.unreadable < 1
    assert trial.command(monkeypatch, "show", trial.out) == 0
    assert "no readable answer" in " ".join(capsys.readouterr().out.split())
