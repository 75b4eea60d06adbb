"""Which stage of a run comes next, and which teams it starts from."""

import logging
import math
from collections.abc import Mapping

from evo_mas.budget.billing import Billing
from evo_mas.budget.limits import allowance, is_raised, times
from evo_mas.budget.planner import FEWEST_ROWS
from evo_mas.config.task_file import Config
from evo_mas.runs.changes import STARTS, Changes
from evo_mas.runs.setup import fits
from evo_mas.search.context import SearchContext
from evo_mas.store.audit import AuditRecord
from evo_mas.store.diagnosis import DiagnosisRecord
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

SEEDS_TO_PAY_FOR = 4  # after a change that may leave their stored calls of no use
DIAGNOSED_SEEDS = 3

_log = logging.getLogger(__name__)


def next_stage(
    store: RunStore, context: SearchContext, billing: Billing, changes: Changes
) -> StageRecord | None:
    """The stage under way; a new one if the run has changed or has been given more room; or None."""
    config, stages = context.config, store.read(StageRecord)
    budget, generations = config.budget.model_dump(), len(store.read(GenerationRecord))
    stage = StageRecord(
        index=len(stages),
        first_generation=generations,
        first_proposal=len(store.read(ProposalRecord)),
        spent_before=billing.spent,
        unplanned_before=billing.unplanned(),
        budgets=[BudgetChange(generation=generations, budget=budget)],
        generations=config.search.generations,
        concurrency=config.model[0].slots,
    )
    if not stages:
        _seed_from_diagnosis(stage, store, context)
        return stage
    last = stages[-1]
    if last.phase != "done" and not changes:
        if last.budgets[-1].budget != budget:
            # Work that began under the old budget is replayed under it.
            start = generations + 1 if generations > last.first_generation else generations
            last.budgets.append(BudgetChange(generation=start, budget=budget))
        return last
    if last.phase == "done" and not changes.by_user and not _has_more_room(last, stage, store, config):
        return None
    stage.changes = str(changes)
    stage.first_look = len(store.read(AuditRecord)) if changes.alter_figures else last.first_look
    stage.least_dev_rows = last.plan.dev_rows if last.plan else 0
    _seed_from_run(stage, last, store, context, changes)
    return stage


def _seed_from_diagnosis(stage: StageRecord, store: RunStore, context: SearchContext) -> None:
    cepo, baseline = context.settings.mode == "cepo", context.starts[0]
    for diagnosis in store.read(DiagnosisRecord):
        same = (diagnosis.data_hash, diagnosis.baseline) == (context.task.data_hash, baseline.id)
        if not same or (cepo and len(context.starts) > 1):
            return
        for found in diagnosis.headroom.candidates[:DIAGNOSED_SEEDS]:
            usable = fits(found.team, context, strict=True) and not (cepo and found.change == "second agent")
            if usable and found.gain > 0:
                stage.seeds[found.id], stage.newcomers[found.id] = found.rows, found.team


def _seed_from_run(
    stage: StageRecord, last: StageRecord, store: RunStore, context: SearchContext, changes: Changes
) -> None:
    run, teams = store.read(RunRecord)[0], {team.id: team for team in store.read(TeamRecord)}
    ranked = [run.selected, *run.front]
    if last.phase != "done":
        latest = store.read(GenerationRecord)[last.first_generation :][-1:]
        leaders = [team for generation in latest for team in (generation.selected, *generation.front)]
        ranked = [*(last.contenders or leaders or last.seeds), *ranked]
    strict = changes.touch("constraints", "search.max_agents") or (changes.by_user and changes.touch(STARTS))
    known = [
        team
        for team in dict.fromkeys(ranked)
        if team in teams and fits(teams[team].team, context, strict=strict)
    ]
    stage.newcomers = {
        team.id: team for team in context.starts[:0:-1] if changes.touch(STARTS) and team.id not in teams
    }
    stage.seeds = dict.fromkeys(stage.newcomers, 0)
    stage.seeds |= {
        team: teams[team].rows for team in known[: SEEDS_TO_PAY_FOR if changes.alter_figures else None]
    }


def _has_more_room(last: StageRecord, new: StageRecord, store: RunStore, config: Config) -> bool:
    cap, generations = math.inf if new.generations is None else new.generations, new.first_generation
    more_generations = last.generations is not None and cap > last.generations
    at_cap = last.plan and last.plan.generations is not None and generations > last.plan.generations
    raised = is_raised(last.budget_at(generations), config.budget.model_dump())
    if not more_generations and (at_cap or not raised):
        return False
    teams = {team.id: team for team in store.read(TeamRecord)}
    if _too_little_left(store.read(AuditRecord)[-1], teams, config, new.spent_before):
        _log.warning("The budget has too little left for more search and another audit. Raise it further.")
        return False
    return True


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
