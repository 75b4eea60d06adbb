"""Writes a run's report: one HTML file that asks nothing of the network."""

import base64
import hashlib
import os
from functools import cache
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from plotly.offline import get_plotlyjs  # type: ignore[import-untyped]

from evo_mas.diagnosis.wording import f_text
from evo_mas.errors import InputError
from evo_mas.phrases import count, dollars, p_text, per_thousand, points, span
from evo_mas.report import drawing, tallies, wording
from evo_mas.report.advice import next_steps
from evo_mas.report.cards import team_cards
from evo_mas.report.charts import Interval, chart_data, dev_intervals
from evo_mas.report.commands import Commands
from evo_mas.report.comparison import compare, confusion
from evo_mas.report.glossary import operator_meaning
from evo_mas.report.team_table import TableColumn, Terms, team_columns
from evo_mas.report.text import team_lines
from evo_mas.store.records import TeamRecord
from evo_mas.store.run import Run, open_run

PROPOSALS_LISTED = 400
ROWS_LISTED = 40
CLASSES_LISTED = 200
LESSONS_LISTED = 100
EVIDENCE_LISTED = 4  # rows behind a lesson
TEXT_LISTED = 1200  # characters of a proposed prompt


def write_report(folder: str | Path) -> Path:
    """Works while the run is under way, too."""
    page, path = render(open_run(folder)), Path(folder) / "report.html"
    draft = path.with_name(f".report-{os.getpid()}.draft")  # a browser never reads half a page
    try:
        draft.write_bytes(page.encode(errors="replace"))
        draft.replace(path)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
    finally:
        draft.unlink(missing_ok=True)
    return path


def render(run: Run) -> str:
    environment, intervals = templates(), dev_intervals(run)
    commands = Commands.anywhere(run)
    cards, parts = team_cards(run, intervals, commands, environment)
    scripts = _scripts()
    return environment.get_template("page.html").render(
        run=run,
        terms=Terms.of(run),
        commands=commands,
        steps=next_steps(run, commands),
        comparison=compare(run),
        listed=wording.listed_teams(run),
        intervals=intervals,
        cards=cards,
        parts=parts,
        data=chart_data(run, intervals),
        scripts=scripts,
        allowed=" ".join(map(_permit, scripts)),
    )


@cache
def templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("evo_mas.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters |= {
        "percent": "{:.1%}".format,
        "number": "{:,.0f}".format,
        "points": points,
        "p_text": p_text,
        "f_text": f_text,
        "dollars": dollars,
        "counted": count,
        "per_thousand": per_thousand,
        "sentence": lambda text: text[:1].upper() + text[1:],
    }
    environment.globals |= {
        "wording": wording,
        "tallies": tallies,
        "layout": drawing,
        "team_lines": team_lines,
        "front_columns": _front_columns,
        "span": span,
        "confusion": confusion,
        "LESSONS_LISTED": LESSONS_LISTED,
        "EVIDENCE_LISTED": EVIDENCE_LISTED,
        "ROWS_LISTED": ROWS_LISTED,
        "CLASSES_LISTED": CLASSES_LISTED,
        "operator_meaning": operator_meaning,
        "PROPOSALS_LISTED": PROPOSALS_LISTED,
        "TEXT_LISTED": TEXT_LISTED,
    }
    return environment


def _front_columns(
    teams: list[TeamRecord], terms: Terms, intervals: dict[str, Interval]
) -> list[TableColumn]:
    """A page has room for more than a terminal, and makes links of the ids itself."""
    _, score, *rest = team_columns(teams, terms)
    spans = TableColumn(
        "95% interval", [span(intervals[t.id]) if t.id in intervals else "" for t in teams], True
    )
    seconds = TableColumn("seconds", [f"{team.seconds:.2f}" for team in teams], True)
    columns = [score._replace(title=f"dev {score.title}"), *[spans] * bool(intervals), *rest, seconds]
    return sorted(columns, key=lambda column: not column.figures)


def _scripts() -> list[str]:
    ours = files("evo_mas.report.templates")
    return [get_plotlyjs(), *((ours / name).read_text(encoding="utf-8") for name in ("charts.js", "page.js"))]


def _permit(script: str) -> str:
    """The page's security policy lets these scripts run, and no other."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"
