"""After the search: complete the front, choose on dev, and only then read the audit split."""

from collections.abc import Collection, Sequence
from contextlib import suppress

from evo_mas.audit.audit import audit
from evo_mas.budget.limits import times
from evo_mas.budget.planner import AUDIT_SHARE, CHOICE_SHARE, FEWEST_ROWS, RESCORED, Planner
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
    journal.tell("completing the front")
    contenders = await _lead(contenders, planner, reserve, scorer, leaderboard, journal)
    rows = len(scorer.rows)
    teams = {team.id: team for team in (scorer.baseline, *contenders) if team.rows == rows}

    async def keep(work: "Evaluated[Candidate]", *, again: bool) -> None:
        with suppress(BudgetSpent):
            teams[work.id] = await (scorer.rescore(work) if again else scorer.measure(work))

    def worth_rescoring(wanted: Sequence[Evaluated[Candidate]]) -> bool:
        """All or none: a team that kept its luck would have an edge."""
        spare = planner.unspent - reserve.audit_cost(wanted[0].row_cost)
        return times(spare, sum((team.row_cost * rows for team in wanted), Usage())) >= 1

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
    journal.run.leaders = list(dict.fromkeys([journal.run.selected, *journal.run.front]))
    if archive.selected.shortfall():
        journal.warn("No team held the task's floors on dev; the selected one comes nearest.")
    if (ceiling := archive.max_cost) < archive.points[archive.selected.id].cost:
        journal.warn(f"No team kept within search.max_cost = {ceiling:g}; the selected one comes nearest.")
    return archive


async def _lead(
    contenders: Sequence[Evaluated[Candidate]],
    planner: Planner,
    reserve: Reserve,
    scorer: DevScorer,
    leaderboard: Leaderboard,
    journal: Journal,
) -> list[Evaluated[Candidate]]:
    """Where the ending is tight the leader goes first, and dev ends with the rows that it can be paid for."""
    leader, rows, cut_short = contenders[0], len(scorer.rows), journal.stage.cut_short
    # The audit's share may be all there is, and a full audit of a weak team is worth less.
    held = reserve.audit_cost(leader.row_cost) * 0.5
    planner.release(CHOICE_SHARE, held)
    if not (cut_short or planner.minutes) and reserve.finishable([leader]):
        return list(contenders)
    most = int(min(rows, leader.rows + times(planner.unspent - held, leader.row_cost)))
    with suppress(BudgetSpent):
        while leader.rows < most:
            leader = await scorer.measure(leader, min(most, leader.rows + journal.stage.concurrency))
    contenders = [leader, *contenders[1:]]
    complete = leaderboard.archive([scorer.baseline, *filter(scorer.is_complete, contenders)])
    if leader.rows == rows or (leader.rows < FEWEST_ROWS and complete.selected.id != scorer.baseline.id):
        return contenders
    journal.warn(f"The budget ran short, so the teams were compared on {leader.rows} of {rows} dev rows.")
    scorer.narrow(leader.rows)
    return [team.first(leader.rows) for team in contenders]


async def judge(
    archive: Archive[Candidate],
    favourite: str,
    looks: Sequence[AuditRecord],
    shown: Collection[str],
    context: SearchContext,
    planner: Planner,
    evaluator: Evaluator,
    journal: Journal,
) -> AuditRecord:
    """The audit of the selected team. A look is never repeated for a team that has had one.

    `favourite` is the search's own pick, which rests on train rows and relatives as well as on dev.
    `shown` are audit rows that the user has read.
    """
    if looks[journal.stage.first_look :] and looks[-1].selected == archive.selected.id:
        return looks[-1]
    rows, exploratory = _unread(
        context.task.audit, {*shown, *(row for look in looks for row in look.row_ids)}
    )
    left = planner.unspent
    references = [team for team in archive.members if team.team in context.references]
    pair = {team.id: team.row_cost for team in (archive.baseline, *references, archive.selected)}
    row_cost = sum(pair.values(), Usage())
    others: list[Evaluated[Candidate]] = []
    for team in _alternatives(archive, favourite, context.config.audit.margin):
        # More finalists cost the verdict no rows, unless it would be on no new team that calls a model.
        is_alone = not any(t.row_cost.calls for t in (archive.selected, *others) if t is not archive.baseline)
        fits = not team.row_cost.calls or is_alone or times(left, row_cost + team.row_cost) >= len(rows)
        if fits and team.id not in pair and len(others) + 1 < context.config.audit.finalists:
            others.append(team)
            row_cost += team.row_cost
    # Never fewer than a handful: if the plan left no room, the hard cap decides.
    count = int(min(len(rows), max(FEWEST_ROWS, times(left, row_cost))))
    records = journal.teams
    planner.release(AUDIT_SHARE)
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
            deployed=[records[team.id] for team in references],
            selected_only=context.settings.protocol == "paper",
        )
    except BudgetSpent as spent:
        raise Paused(f"{spent}. Raise [budget] and run the same command again.") from None


def _alternatives(archive: Archive[Candidate], favourite: str, margin: float) -> list[Evaluated[Candidate]]:
    """The favourite, the best on dev, and cheaper teams that may do: a free one, a near one, the knee."""
    points, chosen = archive.points, archive.points[archive.selected.id]
    cheaper = [team for team in archive.eligible if points[team.id].cost < 0.8 * chosen.cost]
    cheaper.sort(key=lambda team: (points[team.id].cost, -points[team.id].accuracy))
    loss = {team.id: chosen.accuracy - points[team.id].accuracy for team in cheaper}
    free = [team for team in cheaper if not points[team.id].cost and loss[team.id] <= 2 * margin]
    near = [
        team for team in cheaper if 0 < points[team.id].cost <= chosen.cost / 2 and loss[team.id] <= margin
    ]
    knee = [team for team in cheaper if team is archive.knee]
    leader = [team for team in archive.front if team.id == favourite and team in archive.eligible]
    leader += [team for team in archive.feasible[:1] if points[team.id].accuracy > chosen.accuracy]
    return list({team.id: team for team in (*leader, *free[:1], *near[:1], *knee)}.values())


def _unread(rows: Sequence[Row], read: Collection[str]) -> tuple[Sequence[Row], bool]:
    """Audit rows that no look has touched, or else all of them, for a verdict that is only exploratory."""
    groups = {row.group for row in rows if row.id in read and row.group}
    fresh = [row for row in rows if row.id not in read and row.group not in groups]
    return (fresh, False) if len(fresh) >= min(FEWEST_ROWS, len(rows)) else (rows, True)
