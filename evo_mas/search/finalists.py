"""After the search: complete the front, choose on dev, and only then read the audit split."""

from collections.abc import Sequence
from contextlib import suppress

from evo_mas.audit.audit import audit
from evo_mas.budget.limits import times
from evo_mas.budget.planner import FEWEST_ROWS, RESCORED, Planner
from evo_mas.errors import BudgetSpent, Paused
from evo_mas.evaluation.dev import DevScorer
from evo_mas.evaluation.evaluated import Evaluated
from evo_mas.evaluation.evaluator import Evaluator
from evo_mas.search.archive import Archive
from evo_mas.search.context import SearchContext
from evo_mas.search.journal import Journal
from evo_mas.search.leaderboard import Leaderboard
from evo_mas.search.reserve import Reserve
from evo_mas.store.audit import AuditRecord
from evo_mas.sync import gather
from evo_mas.tasks.rows import Row
from evo_mas.usage import Usage
from genomes.genome import Candidate


async def choose(
    contenders: Sequence[Evaluated[Candidate]],
    planner: Planner,
    reserve: Reserve,
    scorer: DevScorer,
    leaderboard: Leaderboard,
    journal: Journal,
) -> Archive[Candidate]:
    """The complete teams. `contenders` come most promising first, and the budget may not reach them all."""
    rows = len(scorer.rows)
    reserve.provide_for(leaderboard.archive(contenders, min(team.rows for team in contenders)))
    teams = {scorer.baseline.id: scorer.baseline} | {
        team.id: team for team in contenders if team.rows == rows
    }

    async def keep(work: "Evaluated[Candidate]", *, again: bool) -> None:
        with suppress(BudgetSpent):
            teams[work.id] = await (scorer.rescore(work) if again else scorer.measure(work))

    def worth_rescoring(wanted: Sequence[Evaluated[Candidate]]) -> bool:
        """All or none: a team that kept its luck would have an edge."""
        spare = planner.unspent - reserve.audit_cost(wanted[0].row_cost)
        return times(spare, sum((team.row_cost * rows for team in wanted), Usage())) >= 1

    journal.tell("completing the front")
    partial = [team for team in reserve.finishable(contenders) if team.rows < rows]
    await gather(*(keep(team, again=False) for team in partial))
    teams = {team.id: teams[team.id] for team in (scorer.baseline, *contenders) if team.id in teams}
    finalists = leaderboard.archive(teams.values()).finalists(RESCORED)
    if reserve.rescores and len(finalists) > 1 and worth_rescoring(finalists):
        journal.tell("rescoring the finalists")
        await gather(*(keep(team, again=True) for team in finalists))
        # A team that leads only because the others lost their luck must lose its own as well.
        leader = leaderboard.archive(teams.values()).selected
        if not leader.rescored and worth_rescoring([leader]):
            await keep(leader, again=True)
    for team in teams.values():
        leaderboard.record(team)
    archive = leaderboard.archive(teams.values())
    journal.front(archive.front, archive.selected)
    return archive


async def judge(
    archive: Archive[Candidate],
    looks: Sequence[AuditRecord],
    context: SearchContext,
    planner: Planner,
    evaluator: Evaluator,
    journal: Journal,
) -> AuditRecord:
    """The audit of the selected team. A look is never repeated for a team that has had one."""
    if looks and looks[-1].selected == archive.selected.id:
        return looks[-1]
    rows, exploratory = _unread(context.task.audit, looks)
    left = planner.unspent
    pair = {team.id: team.row_cost for team in (archive.baseline, archive.selected)}
    row_cost = sum(pair.values(), Usage())
    others: list[Evaluated[Candidate]] = []
    for team in _alternatives(archive):
        # More finalists never cost the selected team's verdict any rows.
        fits = times(left, row_cost + team.row_cost) >= len(rows)
        if fits and team.id not in pair and len(others) + 1 < context.config.audit.finalists:
            others.append(team)
            row_cost += team.row_cost
    # Never fewer than a handful: if the plan left no room, the hard cap decides.
    count = int(min(len(rows), max(FEWEST_ROWS, times(left, row_cost))))
    records = journal.teams
    planner.release()
    journal.tell("auditing", journal.run.front)
    try:
        return await audit(
            evaluator,
            rows[:count],
            baseline=records[archive.baseline.id],
            selected=records[archive.selected.id],
            others=[records[team.id] for team in others],
            settings=context.config.audit,
            look=len(looks) + 1,
            exploratory=exploratory,
            assured=planner.assured(row_cost, count),
        )
    except BudgetSpent as spent:
        raise Paused(f"{spent}. Raise [budget] and run the same command again.") from None


def _alternatives(archive: Archive[Candidate]) -> list[Evaluated[Candidate]]:
    """The knee of the front, when it is a cheaper team that users may prefer."""
    team = archive.knee
    cheaper = archive.points[team.id].cost < 0.8 * archive.points[archive.selected.id].cost
    return [team] if cheaper and team in archive.eligible else []


def _unread(rows: Sequence[Row], looks: Sequence[AuditRecord]) -> tuple[Sequence[Row], bool]:
    """Audit rows that no look has touched, or else all of them, for a verdict that is only exploratory."""
    read = {row for look in looks for row in look.row_ids}
    groups = {row.group for row in rows if row.id in read and row.group}
    fresh = [row for row in rows if row.id not in read and row.group not in groups]
    return (fresh, False) if len(fresh) >= min(FEWEST_ROWS, len(rows)) else (rows, True)
