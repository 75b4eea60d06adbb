"""A card for each team. The page's script shows one at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from jinja2 import Environment
from markupsafe import Markup

from evo_mas.report.agents import instructions
from evo_mas.report.changes import changes
from evo_mas.report.charts import Interval
from evo_mas.report.commands import Commands
from evo_mas.report.drawing import draw
from evo_mas.report.figures import team_figures
from evo_mas.report.tallies import ancestry
from evo_mas.report.wording import headed_by
from evo_mas.store.records import TeamRecord
from evo_mas.store.run import Run
from genomes.genome import Genome

MOST_BYTES = 3_000_000  # for all teams; with the charting library, a page stays under 10 MB
CHART_BYTES = 200  # what a team takes in the charts, with a card or without


@dataclass
class _Parts:
    """Relatives share most prompts and examples, so each is written once and cards refer to it."""

    numbers: dict[str, int] = field(default_factory=dict)
    size: int = 0

    def refer(self, markup: str) -> Markup:
        if markup not in self.numbers:
            self.numbers[markup] = len(self.numbers)
            self.size += len(markup.encode(errors="replace"))
        return Markup('<div data-part="{}"></div>').format(self.numbers[markup])


def team_cards(
    run: Run, intervals: dict[str, Interval], commands: Commands, templates: Environment
) -> tuple[list[str], list[str]]:
    """The cards that fit, most important first, and the parts that they refer to."""
    template, parts, size = templates.get_template("card.html"), _Parts(), CHART_BYTES * len(run.teams)
    cards: list[str] = []
    default = next(iter(run.record.models)) if len(run.record.models) > 1 else ""
    for record in _by_importance(run):
        parents = [run.teams[parent] for parent in record.parents if parent in run.teams]
        card = template.render(
            run=run,
            record=record,
            commands=commands,
            figures=team_figures(run, record, intervals.get(record.id)),
            instructions=instructions(record.team, run.record.interface, record.shares),
            drawing=draw(record.team, record.shares, default) if isinstance(record.team, Genome) else None,
            parents=[(parent, changes(parent.team, record.team)) for parent in parents],
            shared=parts.refer,
        )
        cards.append(card)
        size += len(card.encode(errors="replace"))
        if size + parts.size > MOST_BYTES:
            break
    return cards, list(parts.numbers)


def _by_importance(run: Run) -> Iterator[TeamRecord]:
    first = [team for team in (headed_by(run), run.selected) if team]
    lineage = [team for head in first for team in reversed(ancestry(run, head.id))]
    rest = sorted(run.teams.values(), key=lambda team: (not team.complete, -team.rows, -team.accuracy))
    names = [*(team.id for team in first), run.record.baseline]
    names += [team.id for team in (*run.leaders, *lineage, *rest)]
    return (run.teams[name] for name in dict.fromkeys(names) if name in run.teams)
