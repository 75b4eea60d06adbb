"""What to do next, for the terminal and the page."""

from typing import NamedTuple

from evo_mas.report.commands import Commands
from evo_mas.store.rows import has_rows
from evo_mas.store.run import Run


class NextStep(NamedTuple):
    text: str
    commands: list[str]


def next_steps(run: Run, commands: Commands) -> list[NextStep]:
    audit, team = run.audit, run.recommended
    if not audit or not team:
        return [NextStep("Go on with the run", commands.resume())] * (run.status == "paused")
    deploy = commands.deploy(team)
    serves = len(deploy) > 1
    endpoints = " (add --task FILE to serve it on your task's endpoints)" * (serves and not commands.task)
    rows = [commands.rows()] * has_rows(run)
    if team.id != audit.baseline.id:
        return [
            NextStep(f"Deploy team {team.id}{endpoints}", deploy),
            *[NextStep("Read its answers", rows)] * bool(rows),
        ]
    more = "Add labelled rows, so that an audit can show a smaller gain, or raise [budget]"
    if audit.selected == team.id or audit.verdict == "worse":
        more = "Raise [budget], or give the search another model or more rows"
    return [
        *[NextStep("Read the mistakes, for wrong labels or a metric that misreads", rows)] * bool(rows),
        NextStep(f"{more}; then run again", commands.resume()),
        NextStep(f"Or deploy the baseline{endpoints}", deploy),
    ]
