"""A run as a notebook shows it: the verdict, a table and a plot, with no script."""

import base64
import io
from pathlib import Path

from evo_mas.report.team_table import Terms
from evo_mas.report.text import listed_columns
from evo_mas.report.wording import listed_teams, verdict_sentences
from evo_mas.store import run as stored


class Run(stored.Run):
    def _repr_html_(self) -> str:
        from evo_mas.report.page import templates

        teams = listed_teams(self)
        return (
            templates()
            .get_template("notebook.html")
            .render(
                headline=verdict_sentences(self)[0],
                columns=listed_columns(self) if teams else [],
                plot=base64.b64encode(_plot(self)).decode() if teams else "",
            )
        )


def open_run(path: str | Path) -> Run:
    """A run as it stands. Works while it is under way, too."""
    return Run(**vars(stored.open_run(path)))


def _plot(run: Run) -> bytes:
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter

    terms, baseline = Terms.of(run), run.record.baseline
    groups = {
        "other teams": ([team for team in run.teams.values() if team.complete], "#aeb7c4", "."),
        "front": ([team for team in listed_teams(run) if team.id != baseline], "#2757d6", "o"),
        "baseline": ([team for team in run.teams.values() if team.id == baseline], "#ad5a00", "D"),
    }
    figure = Figure(figsize=(6.4, 3.2), layout="constrained")
    axes = figure.subplots()
    for label, (teams, colour, marker) in groups.items():
        costs, scores = [terms.cost(team) for team in teams], [team.accuracy for team in teams]
        axes.scatter(costs, scores, color=colour, marker=marker, label=label)
    axes.set(xlabel=terms.cost_unit, ylabel=f"dev {terms.objective}")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=len(groups), frameon=False)
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=150)
    return image.getvalue()
