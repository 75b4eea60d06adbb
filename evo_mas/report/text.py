"""A run, or one of its teams, as lines for a terminal."""

import shlex
from collections.abc import Iterator
from textwrap import indent

from evo_mas.diagnosis.wording import diagnosis_sentences
from evo_mas.errors import InputError
from evo_mas.phrases import count, usage_text
from evo_mas.report.standings import Column, Terms, aligned, team_columns
from evo_mas.report.wording import (
    duties,
    effort,
    listed_teams,
    marks,
    shape,
    step,
    twins,
    verdict_sentences,
    warnings,
)
from evo_mas.spelling import suggest
from evo_mas.store.records import TeamRecord
from evo_mas.store.run import Run
from genomes.genome import Genome, PromptSet


def find_team(run: Run, name: str) -> TeamRecord:
    """`name` is an id, the start of one, or a mark such as `recommended`."""
    found = [team for team in run.teams.values() if team.id.startswith(name) or name in marks(run, team.id)]
    if len(found) == 1:
        return found[0]
    if found:
        raise InputError(f"{len(found)} teams have an id that starts with {name!r}; give more of it")
    known = [*run.teams, *(mark for team in run.teams for mark in marks(run, team))]
    front = ", ".join(run.record.front) or "empty so far"
    raise InputError(f"this run has no team {name!r}; its front is {front}.{suggest(name, known)}")


def run_lines(run: Run) -> Iterator[str]:
    headline, *evidence = verdict_sentences(run)
    yield headline
    yield from (f"  {sentence}" for sentence in evidence)
    if run.front:
        yield f"\nThe front, on {count(run.front[0].rows, 'dev row')}:"
        yield from aligned(standing_columns(run))
    if run.diagnosis:
        yield "\nDiagnosis before the run:"
        yield from (f"  {sentence}" for sentence in diagnosis_sentences(run.diagnosis))
    yield f"\n{run.status.capitalize()}: {effort(run)}."
    if run.audit and run.record.reason:
        yield f"  {run.record.reason}"
    yield f"Spent {usage_text(run.spent)}."
    yield from (f"  {purpose}: {usage_text(usage)}" for purpose, usage in run.spend_by_purpose.items())
    yield from (f"Warning: {warning}" for warning in warnings(run))
    folder, page = shlex.quote(str(run.folder)), run.folder / "report.html"
    yield f"\nReport:    {page}" if page.exists() and run.audit else f"\nReport:    evo-mas report {folder}"
    if run.front:
        yield f"One team:  evo-mas show {folder} {(run.recommended or run.front[0]).id}"
    if run.recommended:
        yield f"Deploy:    evo-mas export {folder} --out teams"


def team_lines(run: Run, record: TeamRecord) -> Iterator[str]:
    labels = marks(run, record.id) + ["on the front"] * (record.id in run.record.front)
    yield f"Team {record.id}" + (f" ({', '.join(labels)})" if labels else "") + f": {shape(record.team)}"
    partial = "" if record.complete else " (not all of them, so not comparable with the front)"
    yield f"  Dev: {record.accuracy:.1%} on {count(record.rows, 'row')}{partial}"
    for result in (run.audit.baseline, *run.audit.finalists) if run.audit else ():
        if result.id == record.id:
            yield f"  Audit: {result.accuracy:.1%} ({result.interval[0]:.1%} to {result.interval[1]:.1%})"
            break
    money = f", ${1000 * record.usd:,.3f} per 1,000" if record.usd else ""
    yield f"  A question: {record.tokens:,.0f} tokens, {record.seconds:.2f} s{money}"
    parents = f" from {' and '.join(record.parents)}" if record.parents else ""
    yield f"  Origin: {record.operator}{parents}, {step(run)} {record.generation}"
    if record.unreadable:
        yield f"  Replies with no readable answer: {record.unreadable:.1%}"
    if record.failures:
        yield "  Failures: " + ", ".join(f"{kind} {number}" for kind, number in record.failures.items())
    if record.team.coordinator:
        yield f"\nCoordinator prompt\n{_quoted(record.team.coordinator)}"
    if isinstance(record.team, PromptSet):
        yield from (f"\nPrompt {name}\n{_quoted(prompt)}" for name, prompt in record.team.prompts)
    else:
        yield from _agents(record.team)


def _agents(team: Genome) -> Iterator[str]:
    for names, node in twins(team):
        agent = team.agents[node]
        yield f"\n{names} ({duties(team, node)})"
        if not agent.vote:
            yield _quoted(agent.prompt) if agent.prompt else "  No prompt of its own."
        for number, example in enumerate(agent.examples, 1):
            yield f"  Example {number}"
            yield _quoted(example.input, "    > ")
            yield _quoted(example.output, "    < ")


def _quoted(text: str, margin: str = "  | ") -> str:
    """Every line gets the margin, so a prompt cannot pass for our own output."""
    return indent(text, margin, lambda _: True)


def standing_columns(run: Run) -> list[Column]:
    teams = listed_teams(run)
    notes = [", ".join(marks(run, t.id) + ["off the front"] * (t.id not in run.record.front)) for t in teams]
    return [*team_columns(teams, Terms.of(run)), Column("", notes)]
