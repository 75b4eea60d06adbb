"""The numbers that the page's script draws."""

from typing import Any, TypeVar

from evo_mas.report.agents import shape
from evo_mas.report.team_table import Terms
from evo_mas.report.wording import headed_by, listed_teams, marks
from evo_mas.store.run import Run
from landscape.audit_statistics import interval

Interval = tuple[float, float]
Item = TypeVar("Item")
GENERATIONS_DRAWN = 200
SERIES = ("best_accuracy", "hypervolume", "mean_tokens", "mean_complexity")


def thinned(items: list[Item]) -> list[Item]:
    """Evenly spaced, with the first and the last: more would not show in a chart."""
    if len(items) <= GENERATIONS_DRAWN:
        return items
    return [items[place * (len(items) - 1) // (GENERATIONS_DRAWN - 1)] for place in range(GENERATIONS_DRAWN)]


def dev_intervals(run: Run) -> dict[str, Interval]:
    """Only accuracy is the mean of the rows' scores, which is what this interval is for."""
    if Terms.of(run).objective != "accuracy":
        return {}
    return {team.id: interval(team.scores) for team in listed_teams(run) if team.scores}


def chart_data(run: Run, intervals: dict[str, Interval]) -> dict[str, Any]:
    terms = Terms.of(run)
    teams = [
        {
            "id": team.id,
            "accuracy": round(team.accuracy, 4),
            "cost": float(f"{terms.cost(team):.5g}"),
            "shape": shape(team.team),
            "rows": team.rows,
            "complete": team.complete,
            "generation": team.generation,
            "operator": team.operator,
            "parents": team.parents,
        }
        | ({"interval": intervals[team.id]} if team.id in intervals else {})
        | ({"marks": named} if (named := marks(run, team.id)) else {})
        for team in run.teams.values()
    ]
    fields = {"index", "control", "injection", *SERIES}
    return {
        "objective": terms.objective,
        "costUnit": terms.cost_unit,
        "teams": teams,
        "front": [team.id for team in run.leaders],
        "baseline": run.record.baseline,
        "first": first.id if (first := headed_by(run)) else "",
        "generations": [generation.model_dump(include=fields) for generation in thinned(run.generations)],
    }
