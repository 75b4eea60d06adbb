"""After the search: complete the front, choose on dev, and only then read the audit split."""

from collections.abc import Sequence
from contextlib import suppress

from evo_mas.audit.audit import audit
from evo_mas.budget.planner import FEWEST_ROWS, RESCORED, times
from evo_mas.errors import BudgetSpent, Paused
from evo_mas.evaluation.evaluated import Evaluated
from evo_mas.search.archive import Archive
from evo_mas.search.context import Session
from evo_mas.store.records import AuditRecord
from evo_mas.sync import gather
from evo_mas.tasks.rows import Row
from evo_mas.usage import Usage
from genomes.genome import Candidate


async def choose(session: Session, contenders: Sequence[Evaluated[Candidate]]) -> Archive[Candidate]:
    """The complete teams. `contenders` come most promising first, and the budget may not reach them all."""
    rows = len(session.dev)
    teams = {session.baseline.id: session.baseline} | {
        team.id: team for team in contenders if team.rows == rows
    }

    async def keep(work: "Evaluated[Candidate]", *, again: bool) -> None:
        with suppress(BudgetSpent):
            teams[work.id] = await (session.rescore(work) if again else session.measure(work))

    def worth_rescoring(wanted: Sequence[Evaluated[Candidate]]) -> bool:
        """All or none: a team that kept its luck would have an edge."""
        spare = session.total - session.work - session.audit_cost(wanted[0].row_cost)
        return times(spare, sum((team.row_cost * rows for team in wanted), Usage())) >= 1

    session.journal.tell("completing the front")
    partial = [team for team in session.finishable(contenders) if team.rows < rows]
    await gather(*(keep(team, again=False) for team in partial))
    teams = {team.id: teams[team.id] for team in (session.baseline, *contenders) if team.id in teams}
    finalists = session.archive(teams.values()).finalists(RESCORED)
    if (
        session.noisy
        and session.settings.uses("racing")
        and len(finalists) > 1
        and worth_rescoring(finalists)
    ):
        session.journal.tell("rescoring the finalists")
        await gather(*(keep(team, again=True) for team in finalists))
        # A team that leads only because the others lost their luck must lose its own as well.
        leader = session.archive(teams.values()).selected
        if not leader.rescored and worth_rescoring([leader]):
            await keep(leader, again=True)
    for team in teams.values():
        session.record_team(team)
    archive = session.archive(teams.values())
    session.journal.front(archive.front, archive.selected)
    return archive


async def judge(session: Session, archive: Archive[Candidate], looks: Sequence[AuditRecord]) -> AuditRecord:
    """The audit of the selected team. A look is never repeated for a team that has had one."""
    if looks and looks[-1].selected == archive.selected.id:
        return looks[-1]
    rows, exploratory = _unread(session.task.audit, looks)
    left = session.total - session.work
    pair = {team.id: team.row_cost for team in (session.baseline, archive.selected)}
    row_cost = sum(pair.values(), Usage())
    others: list[Evaluated[Candidate]] = []
    for team in _alternatives(archive):
        # More finalists never cost the selected team's verdict any rows.
        fits = times(left, row_cost + team.row_cost) >= len(rows)
        if fits and team.id not in pair and len(others) + 1 < session.config.audit.finalists:
            others.append(team)
            row_cost += team.row_cost
    # Never fewer than a handful: if the plan left no room, the hard cap decides.
    count = int(min(len(rows), max(FEWEST_ROWS, times(left, row_cost))))
    records = session.journal.teams
    session.release_reserve()
    session.journal.tell("auditing", session.journal.run.front)
    try:
        return await audit(
            session.evaluator,
            rows[:count],
            baseline=records[session.baseline.id],
            selected=records[archive.selected.id],
            others=[records[team.id] for team in others],
            settings=session.config.audit,
            look=len(looks) + 1,
            exploratory=exploratory,
            assured=session.assured(row_cost),
        )
    except BudgetSpent as spent:
        raise Paused(f"{spent}. Raise [budget] and run the same command again.") from None


def _alternatives(archive: Archive[Candidate]) -> list[Evaluated[Candidate]]:
    """The knee of the front, when it is a cheaper team that users may prefer."""
    team = archive.knee
    return [team] if archive.points[team.id].cost < 0.8 * archive.points[archive.selected.id].cost else []


def _unread(rows: Sequence[Row], looks: Sequence[AuditRecord]) -> tuple[Sequence[Row], bool]:
    """Audit rows that no look has touched, or else all of them, for a verdict that is only exploratory."""
    read = {row for look in looks for row in look.row_ids}
    groups = {row.group for row in rows if row.id in read and row.group}
    fresh = [row for row in rows if row.id not in read and row.group not in groups]
    return (fresh, False) if len(fresh) >= min(FEWEST_ROWS, len(rows)) else (rows, True)
