"""Which stage of a run comes next."""

import logging
import math
from collections.abc import Mapping

from evo_mas.budget.limits import allowance, is_raised, times
from evo_mas.budget.planner import FEWEST_ROWS
from evo_mas.config.task_file import Config
from evo_mas.store.audit import AuditRecord
from evo_mas.store.records import (
    BudgetChange,
    GenerationRecord,
    ProposalRecord,
    RunRecord,
    StageRecord,
    TeamRecord,
)
from evo_mas.store.run_store import RunStore
from evo_mas.usage import Usage
from genomes.genome import Genome

_log = logging.getLogger(__name__)


def next_stage(store: RunStore, run: RunRecord, config: Config, spent: Usage) -> StageRecord | None:
    """The stage under way, a new one if the run has been given more room, or None."""
    budget, stages = config.budget.model_dump(), store.read(StageRecord)
    generations = len(store.read(GenerationRecord))
    stage = StageRecord(
        index=len(stages),
        first_generation=generations,
        first_proposal=len(store.read(ProposalRecord)),
        spent_before=spent,
        budgets=[BudgetChange(generation=generations, budget=budget)],
        generations=config.search.generations,
        concurrency=config.model[0].slots,
    )
    if not stages:
        return stage
    last = stages[-1]
    if last.phase != "done":
        if last.budgets[-1].budget != budget:
            # Work that began under the old budget is replayed under it.
            start = generations + 1 if generations > last.first_generation else generations
            last.budgets.append(BudgetChange(generation=start, budget=budget))
        return last
    cap = math.inf if stage.generations is None else stage.generations
    more_generations = last.generations is not None and cap > last.generations
    at_cap = last.plan and last.plan.generations is not None and generations > last.plan.generations
    if not more_generations and (at_cap or not is_raised(last.budget_at(generations), budget)):
        return None
    teams = {team.id: team for team in store.read(TeamRecord)}
    if _too_little_left(store.read(AuditRecord)[-1], teams, config, spent):
        _log.warning("The budget has too little left for more search and another audit. Raise it further.")
        return None
    stage.seeds = {team: teams[team].rows for team in (run.selected, *run.front, run.baseline)}
    run.warnings.clear()  # they spoke of a smaller search
    return stage


def _too_little_left(
    look: AuditRecord, known: Mapping[str, TeamRecord], config: Config, spent: Usage
) -> bool:
    """A stage that cannot pay its way could only swap a sound verdict for a weak one."""
    teams = (look.baseline, *look.finalists)
    made_of = [known[team.id].team for team in teams]
    calls = sum(len(team.callers) if isinstance(team, Genome) else team.complexity for team in made_of)
    row = Usage(calls, sum(team.tokens for team in teams), sum(team.usd for team in teams))
    left = allowance(config.budget.model_dump(), config.model[0], row) - spent
    return times(left, row) < len(look.row_ids) + min(FEWEST_ROWS, len(look.row_ids))
