"""Teams side by side: the same columns in the terminal, the progress display and a notebook."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from evo_mas.config.task_file import Config
from evo_mas.phrases import per_thousand
from evo_mas.report.agents import shape
from evo_mas.store.records import TeamRecord
from evo_mas.store.run import Run
from evo_mas.tasks.metrics.objective import TITLES
from genomes.genome import Candidate, Genome


class TableColumn(NamedTuple):
    title: str
    cells: list[str]
    figures: bool = False  # aligned to the right


@dataclass(frozen=True)
class Terms:
    """What a run measures its teams in."""

    objective: str
    by_money: bool
    models: tuple[str, ...]  # the first is the default

    @staticmethod
    def of(run: Run) -> "Terms":
        task, search = (run.record.settings.get(table, {}) for table in ("task", "search"))
        objective = TITLES[task.get("objective", "accuracy")]
        return Terms(objective, search.get("cost") == "usd", tuple(run.record.models))

    @staticmethod
    def under(config: Config) -> "Terms":
        names = tuple(model.name for model in config.model)
        return Terms(TITLES[config.task.objective], config.search.cost == "usd", names)

    @property
    def cost_unit(self) -> str:
        return "USD per 1,000 questions" if self.by_money else "tokens a question"

    @property
    def names_models(self) -> bool:
        return self.by_money or len(self.models) > 1

    def cost(self, team: TeamRecord) -> float:
        return 1000 * team.usd if self.by_money else team.tokens

    def models_of(self, team: Candidate) -> str:
        named = [team.agents[node].model for node in team.callers] if isinstance(team, Genome) else [""]
        return ", ".join(dict.fromkeys(name or self.models[0] for name in named)) or "none"


def team_columns(teams: Sequence[TeamRecord], terms: Terms) -> list[TableColumn]:
    columns = [
        TableColumn("team", [team.id for team in teams]),
        TableColumn(terms.objective, [f"{team.accuracy:.1%}" for team in teams], True),
    ]
    if not all(team.complete for team in teams):
        columns.append(TableColumn("rows", [f"{team.rows:,}" for team in teams], True))
    columns.append(TableColumn("tokens", [f"{team.tokens:,.0f}" for team in teams], True))
    if terms.by_money or any(team.usd for team in teams):
        columns.append(TableColumn("per 1,000", [per_thousand(team.usd) for team in teams], True))
    columns.append(TableColumn("size", [str(team.complexity) for team in teams], True))
    if terms.names_models:
        columns.append(TableColumn("model", [terms.models_of(team.team) for team in teams]))
    return [*columns, TableColumn("made of", [shape(team.team) for team in teams])]


def aligned(columns: Sequence[TableColumn]) -> Iterator[str]:
    padded = []
    for title, cells, figures in columns:
        width = max(map(len, [title, *cells]))
        padded.append([cell.rjust(width) if figures else cell.ljust(width) for cell in (title, *cells)])
    return (f"  {'  '.join(row)}".rstrip() for row in zip(*padded, strict=True))
