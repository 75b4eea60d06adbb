"""Which leg of a run comes next, and how a leg goes from search to verdict."""

import logging
import math
from collections.abc import Mapping

from evo_mas.budget.planner import FEWEST_PROPOSALS, FEWEST_ROWS, RESCORED, allowance, times
from evo_mas.config.task_file import Config
from evo_mas.errors import BudgetSpent, Paused
from evo_mas.evaluation.evaluated import Evaluated
from evo_mas.search.cepo.search import cepo_search
from evo_mas.search.coevolve.loop import Coevolution
from evo_mas.search.context import Session
from evo_mas.search.finalists import choose, judge
from evo_mas.store.records import (
    AuditRecord,
    BudgetChange,
    GenerationRecord,
    LegRecord,
    ProposalRecord,
    RunRecord,
    TeamRecord,
)
from evo_mas.store.run_store import RunStore
from evo_mas.sync import gather
from evo_mas.usage import Usage
from genomes.genome import Candidate, Genome

POLISH_SHARE = 0.25

_log = logging.getLogger(__name__)


def next_leg(store: RunStore, run: RunRecord, config: Config, spent: Usage) -> LegRecord | None:
    """The leg under way, a new one if the run has been given more room, or None."""
    budget, legs = config.budget.model_dump(), store.read(LegRecord)
    generations = len(store.read(GenerationRecord))
    leg = LegRecord(
        index=len(legs),
        first_generation=generations,
        first_proposal=len(store.read(ProposalRecord)),
        spent_before=spent,
        budgets=[BudgetChange(generation=generations, budget=budget)],
        generations=config.search.generations,
        concurrency=config.model[0].slots,
    )
    if not legs:
        return leg
    last = legs[-1]
    if last.stage != "done":
        if last.budgets[-1].budget != budget:
            # Work that began under the old budget is replayed under it.
            start = generations + 1 if generations > last.first_generation else generations
            last.budgets.append(BudgetChange(generation=start, budget=budget))
        return last
    in_force = [change for change in last.budgets if change.generation <= generations][-1].budget
    cap = math.inf if leg.generations is None else leg.generations
    more_generations = last.generations is not None and cap > last.generations
    at_cap = last.plan and last.plan.generations is not None and generations > last.plan.generations
    if not more_generations and (at_cap or not _raised(in_force, budget)):
        return None
    teams = {team.id: team for team in store.read(TeamRecord)}
    if _too_little_left(store.read(AuditRecord)[-1], teams, config, spent):
        _log.warning("The budget has too little left for more search and another audit. Raise it further.")
        return None
    leg.seeds = {team: teams[team].rows for team in (run.selected, *run.front, run.baseline)}
    run.warnings.clear()  # they spoke of a smaller search
    return leg


async def run_leg(session: Session, store: RunStore) -> None:
    journal, leg = session.journal, session.journal.leg
    journal.tell("measuring the baseline")
    try:
        await session.begin()
    except BudgetSpent:
        raise Paused("the budget ran out on the baseline. Raise [budget] and run again.") from None
    if leg.stage == "search":
        await _search(session)
        leg.contenders = {team.id: team.rows for team in _by_promise(session)}
        leg.stage, leg.work, leg.reason = "choice", session.work, journal.run.reason
        journal.end_search()
    # A resume comes here without having searched, so both ways go on from the record alone.
    session.count_from(leg.work)
    contenders = await _recall(session, leg.contenders)
    session.provide_for(session.archive(contenders, min(team.rows for team in contenders)))
    archive = await choose(session, contenders)
    journal.write()  # the finalists are on record before the audit split is read
    look = await judge(session, archive, store.read(AuditRecord))
    journal.run.recommended, journal.run.status, leg.stage = look.recommended, "finished", "done"
    journal.run.reason = leg.reason
    _warn_of_weak_search(session, store.read(ProposalRecord))
    journal.write(look)


async def _search(session: Session) -> None:
    journal, settings = session.journal, session.settings
    recalled = await _recall(session, journal.leg.seeds)
    seeds = [session.baseline if seed.id == session.baseline.id else seed for seed in recalled]
    try:
        if settings.mode == "cepo":
            for seed in seeds:
                session.record_team(await session.measure(seed))
            session.record_generation(phase="start")
            await cepo_search(session, seeds[0].team if seeds else session.setup.starts[-1])
            return
        if settings.polish and session.budget_share_used is not None:
            session.kept_back = session.left() * POLISH_SHARE
        await Coevolution(session, seeds).search()
        if settings.polish:
            session.kept_back = Usage()
            chosen = await session.measure(_by_promise(session)[0])
            session.record_team(chosen)
            await cepo_search(session, chosen.team)
    except BudgetSpent:
        journal.run.reason = "The budget is spent."


async def _recall(session: Session, known: Mapping[str, int]) -> list[Evaluated[Candidate]]:
    """Standings rebuilt from stored calls, which the work already includes."""
    records = [session.journal.teams[team] for team in known]
    blank = [Evaluated(team.team, team.operator, tuple(team.parents), team.generation) for team in records]
    meter = session.meter()
    standings = await gather(*(session.measure(team, known[team.id], call=meter) for team in blank))
    session.ledger.waive(meter)
    return standings


def _by_promise(session: Session) -> list[Evaluated[Candidate]]:
    """The teams worth completing: the finalists, then the rest of the front."""
    teams = list(session.contenders.values())
    archive = session.archive(teams, min(team.rows for team in teams), session.believed)
    complete = session.archive(team for team in teams if team.rows == len(session.dev))
    ranked = [*archive.contenders(RESCORED), *complete.front]
    return list({team.id: team for team in ranked}.values())


def _warn_of_weak_search(session: Session, proposals: list[ProposalRecord]) -> None:
    scored = [proposal for proposal in proposals if proposal.decision != "rejected"]
    if len(scored) < FEWEST_PROPOSALS:
        session.journal.warn(
            f"Too few proposals were scored ({len(scored)}) for the search to mean much. "
            "A larger budget, or more generations, continues the run."
        )
    # CEPO's first coordinator has a text of ours to fall back on.
    rewrites = [p for p in proposals if p.target and not p.operator.endswith("coordinator")]
    if rewrites and all(proposal.decision == "rejected" for proposal in rewrites):
        session.journal.warn("None of the optimizer model's rewrites was usable. Try a stronger [optimizer].")


def _too_little_left(
    look: AuditRecord, known: Mapping[str, TeamRecord], config: Config, spent: Usage
) -> bool:
    """A leg that cannot pay its way could only swap a sound verdict for a weak one."""
    teams = (look.baseline, *look.finalists)
    made_of = [known[team.id].team for team in teams]
    calls = sum(len(team.callers) if isinstance(team, Genome) else team.complexity for team in made_of)
    row = Usage(calls, sum(team.tokens for team in teams), sum(team.usd for team in teams))
    left = allowance(config.budget.model_dump(), config.model[0], row) - spent
    return times(left, row) < len(look.row_ids) + min(FEWEST_ROWS, len(look.row_ids))


def _raised(old: Mapping[str, float | None], new: Mapping[str, float | None]) -> bool:
    return any((new[name] or math.inf) > (limit or math.inf) for name, limit in old.items())
