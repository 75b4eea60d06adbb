"""One team's figures, the same for the terminal and the page."""

from collections.abc import Callable
from typing import NamedTuple

from evo_mas.phrases import count, per_thousand, points, span
from evo_mas.report.team_table import Terms
from evo_mas.report.wording import verdict_label
from evo_mas.store.records import TeamRecord
from evo_mas.store.run import Run
from evo_mas.tasks.metrics.objective import FloorCheck


class Statistic(NamedTuple):
    label: str
    value: str
    note: str = ""


def team_figures(run: Run, team: TeamRecord, interval: tuple[float, float] | None = None) -> list[Statistic]:
    objective, figures = Terms.of(run).objective, []
    result = run.audit.teams.get(team.id) if run.audit else None
    if run.audit and result:
        note = span(result.interval)
        if team.id != run.record.baseline:
            note += f"; {points(result.difference)} points, {verdict_label(run.audit, result)}"
        figures.append(Statistic(f"Audit {objective}", f"{result.accuracy:.1%}", note))
        figures += [Statistic(f"Audit {name}", f"{mean:,.3f}") for name, mean in result.metrics.items()]
        figures += [_floor(check) for check in result.floors]
    notes = [
        span(interval) if interval else "",
        count(team.rows, "row") + " over two samples" * team.rescored,
        "too few to compare with the front" * (not team.complete),
        "not audited" * bool(run.audit and team.complete and not result),
    ]
    figures.append(Statistic(f"Dev {objective}", f"{team.accuracy:.1%}", "; ".join(filter(None, notes))))
    if team.shortfall:
        figures.append(Statistic("Floors on dev", "missed", f"by {100 * team.shortfall:.1f} points in all"))
    costs: list[tuple[str, Callable[[float], str], float, float | None]]
    costs = [("Tokens a question", "{:,.0f}".format, team.tokens, team.p95_tokens)]
    if team.usd:
        costs.append(("Per 1,000 questions", per_thousand, team.usd, team.p95_usd))
    costs.append(("Median latency", "{:.2f} s".format, team.seconds, team.p95_seconds))
    for label, written, usual, high in costs:
        figures.append(Statistic(label, written(usual), f"95th percentile {written(high)}" if high else ""))
    return figures


def _floor(check: FloorCheck) -> Statistic:
    label, floor = f"Audit {check.measure}", f"the floor of {100 * check.floor:g}%"
    if check.value is None:
        return Statistic(label, "unknown", f"no row measures {floor}")
    return Statistic(label, f"{check.value:.1%}", f"{'holds' if check.held else 'misses'} {floor}")
