"""Choose among the finalists whose verdict warrants a change."""

from collections.abc import Sequence

from evo_mas.audit.verdicts import AuditedTeams
from evo_mas.store.audit import FinalistAudit

MUCH_CHEAPER = 0.5  # of the cost


def recommend(warranted: Sequence[FinalistAudit], evidence: AuditedTeams) -> FinalistAudit:
    """The highest score among those nearest the floors, unless a much cheaper team may be as good."""
    least = min(team.shortfall for team in warranted)
    teams = [team for team in warranted if team.shortfall == least]
    teams.sort(key=lambda team: (-team.accuracy, _cost_share(team, warranted[0], evidence)))
    chosen = best = teams[0]
    for team in teams[1:]:
        if _cost_share(team, chosen, evidence) <= MUCH_CHEAPER and _may_be_as_good(team, best, evidence):
            chosen = team
    return chosen


def _may_be_as_good(team: FinalistAudit, best: FinalistAudit, evidence: AuditedTeams) -> bool:
    """A one-sided test, as this claims nothing. Few rows show no loss at all, so the loss seen counts too."""
    loss = evidence.gains(best.id, team.id).compared()
    settings = evidence.settings
    return loss.p_value / 2 >= settings.alpha and loss.difference <= 2 * settings.margin


def _cost_share(team: FinalistAudit, other: FinalistAudit, evidence: AuditedTeams) -> float:
    ours, theirs = map(sum, evidence.costs(team.id, other.id))
    return ours / theirs if theirs else float("inf") if ours else 1.0
