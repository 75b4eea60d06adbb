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
        return [NextStep("Go on with the run", commands.resume())] if run.status == "paused" else []
    name = "the baseline" if team.id == audit.baseline.id else f"team {team.id}"
    name += commands.caveat(team)
    deploy, kept = commands.deploy(team), has_rows(run)
    if audit.advises_change:
        verb = (
            "If you can do without the floor that it misses, deploy" if audit.subject.shortfall else "Deploy"
        )
        return [NextStep(f"{verb} {name}", deploy), *[NextStep("Read its answers", [commands.rows()])] * kept]
    more = "Add labelled rows, so that an audit can show a smaller gain, or raise [budget]"
    if audit.subject.id == team.id or audit.subject.difference <= 0:
        more = "Raise [budget], or give the search another model or more rows"
    return [
        *[NextStep("Read the mistakes, for wrong labels or a metric that misreads", [commands.rows()])]
        * kept,
        NextStep(f"{more}; then run again", commands.resume()),
        NextStep(f"Or deploy {name}", deploy),
    ]
