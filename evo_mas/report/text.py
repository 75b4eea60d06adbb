"""A run, or one of its teams, as lines for a terminal."""

from collections.abc import Iterator
from textwrap import indent

from evo_mas.errors import InputError
from evo_mas.phrases import count, per_thousand, points, span, usage_text
from evo_mas.report.advice import next_steps
from evo_mas.report.agents import instructions, shape
from evo_mas.report.commands import Commands
from evo_mas.report.figures import team_figures
from evo_mas.report.team_table import TableColumn, Terms, aligned, team_columns
from evo_mas.report.wording import (
    audited,
    badges,
    dev_rows,
    diagnosis_findings,
    effort,
    headed_by,
    listed_teams,
    marks,
    step,
    troubles,
    verdict_label,
    verdict_sentences,
    warnings,
)
from evo_mas.spelling import suggest
from evo_mas.store.audit import AuditRecord
from evo_mas.store.records import TeamRecord
from evo_mas.store.run import Run


def find_team(run: Run, name: str) -> TeamRecord:
    """`name` is an id, the start of one, or a mark such as `recommended`."""
    found = [team for team in run.teams.values() if team.id.startswith(name) or name in marks(run, team.id)]
    if len(found) == 1:
        return found[0]
    if found:
        raise InputError(f"{len(found)} teams have an id that starts with {name!r}; give more of it")
    known = [*run.teams, *(mark for team in run.teams for mark in marks(run, team))]
    front = ", ".join(team.id for team in run.leaders) or "empty so far"
    raise InputError(f"this run has no team {name!r}; its front is {front}.{suggest(name, known)}")


def run_lines(run: Run) -> Iterator[str]:
    headline, *evidence = verdict_sentences(run)
    yield headline
    yield from (f"  {sentence}" for sentence in evidence)
    if run.audit and run.audit.finalists:
        yield f"\nThe audit, on {count(len(run.audit.row_ids), 'held-out row')}:"
        yield from aligned(_audit_columns(run, run.audit))
    if teams := listed_teams(run):
        yield f"\nThe {'front' if run.audit else 'leaders so far'}, on {dev_rows(teams)}:"
        yield from aligned(listed_columns(run))
    if run.suspects:
        yield f"\nThe report lists {count(len(run.suspects), 'row')} whose label may be wrong."
    if run.diagnosis and not run.audit:
        yield "\nDiagnosis before the run:"
        yield from (f"  {sentence}" for sentence in diagnosis_findings(run))
    yield f"\n{run.status.capitalize()}: {effort(run)}."
    if run.audit and run.record.reason:
        yield f"  {run.record.reason}"
    yield f"Spent {usage_text(run.spent)}."
    yield from (f"  {purpose}: {usage_text(usage)}" for purpose, usage in run.spend_by_purpose.items())
    yield from (f"Warning: {warning}" for warning in warnings(run))
    commands, page = Commands.here(run), run.folder / "report.html"
    yield f"\nReport:    {page if page.exists() and run.audit else commands.report()}"
    if first := headed_by(run):
        yield f"One team:  {commands.show()} {first.id}"
    for text, lines in next_steps(run, commands):
        yield f"{text}{':' if lines else '.'}"
        yield from (f"  {line}" for line in lines)


def team_lines(run: Run, record: TeamRecord) -> Iterator[str]:
    labels = marks(run, record.id) + ["on the front"] * (record.id in run.record.front)
    yield f"Team {record.id}" + (f" ({', '.join(labels)})" if labels else "") + f": {shape(record.team)}"
    for label, value, note in team_figures(run, record):
        yield f"  {label}: {value}" + f" ({note})" * bool(note)
    parents = f" from {' and '.join(record.parents)}" if record.parents else ""
    yield f"  Origin: {record.operator}{parents}, {step(run)} {record.generation}"
    if trouble := troubles(record):
        yield f"  Failures: {trouble}"
    for part in instructions(record.team, run.record.interface, record.shares):
        yield f"\n{part.title}" + f" ({part.duties})" * bool(part.duties)
        for label, text in part.texts:
            yield from [f"  {label}"] * bool(label)
            yield _quoted(text) if text else "  No prompt of its own."
        for number, example in enumerate(part.examples, 1):
            yield f"  Example {number}"
            yield _quoted(example.input, "    > ")
            yield _quoted(example.output, "    < ")


def listed_columns(run: Run) -> list[TableColumn]:
    teams = listed_teams(run)
    notes = [", ".join(badges(run, team.id)) for team in teams]
    return [*team_columns(teams, Terms.of(run)), TableColumn("", notes)]


def _audit_columns(run: Run, audit: AuditRecord) -> list[TableColumn]:
    results, terms, baseline = list(audited(run).values()), Terms.of(run), run.record.baseline
    columns = [
        TableColumn("team", [team.id for team in results]),
        TableColumn(terms.objective, [f"{team.accuracy:.1%}" for team in results], True),
        TableColumn("interval", [span(team.interval) for team in results], True),
        TableColumn("points", [points(team.difference) * (team.id != baseline) for team in results], True),
        TableColumn("tokens", [f"{team.tokens:,.0f}" for team in results], True),
    ]
    if terms.by_money or any(team.usd for team in results):
        columns.append(TableColumn("per 1,000", [per_thousand(team.usd) for team in results], True))
    verdicts = [
        verdict_label(audit, team) + ", recommended" * (team.id == audit.recommended) for team in results
    ]
    return [*columns, TableColumn("verdict", verdicts)]


def _quoted(text: str, margin: str = "  | ") -> str:
    """Every line gets the margin, so a prompt cannot pass for our own output."""
    return indent(text, margin, lambda _: True)
