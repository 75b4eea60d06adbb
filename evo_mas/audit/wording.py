"""An audit in plain sentences, the same for the terminal and the report."""

from evo_mas.phrases import count, p_text, points
from evo_mas.store.audit import AuditRecord, FinalistAudit


def audit_sentences(audit: AuditRecord) -> list[str]:
    """The first sentence gives the verdict and what to deploy; the rest give the evidence."""
    chosen = next((team for team in audit.finalists if team.id == audit.selected), None)
    sentences = [_headline(audit)]
    if audit.exploratory:
        sentences.append(
            "These rows were used by an earlier audit, so the stated confidence may not hold; "
            "add new rows for a verdict that counts."
        )
    if chosen is None:
        sentences.append(f"On {_rows(audit)} the baseline scored {_score(audit.baseline, audit)}.")
    else:
        sentences += _evidence(audit, chosen)
    if audit.baseline.unreadable:  # a gain may then be one of format alone
        sentences.append(
            f"{audit.baseline.unreadable:.1%} of the baseline's replies held no readable answer."
        )
    sentences += [
        f"Finalist {team.id} was {team.verdict} ({points(team.difference)} points, "
        f"{team.tokens:,.0f} tokens a question), and can be deployed instead."
        for team in audit.finalists
        if audit.recommended == audit.baseline.id and team.verdict in ("better", "as good and cheaper")
    ]
    if audit.rows_to_settle is not None:
        sentences.append(
            f"About {audit.rows_to_settle:,} audit rows would probably settle it; "
            f"this audit had {len(audit.row_ids):,}."
        )
    return sentences


def _headline(audit: AuditRecord) -> str:
    label = audit.verdict.capitalize() + (" (exploratory)" if audit.exploratory else "")
    if audit.selected == audit.baseline.id:
        return f"{label}: the search chose the baseline itself, so keep it."
    advice = {
        "better": f"team {audit.selected} beat the baseline on held-out rows, so deploy it",
        "as good and cheaper": f"team {audit.selected} costs less than the baseline and loses under "
        f"{100 * audit.margin:g} points, if any, so deploy it",
        "no clear gain": f"team {audit.selected} was shown to be neither better than the baseline "
        "nor as good for less, so keep the baseline",
        "worse": f"team {audit.selected} lost to the baseline on held-out rows, so keep the baseline",
    }
    return f"{label}: {advice[audit.verdict]}."


def _evidence(audit: AuditRecord, chosen: FinalistAudit) -> list[str]:
    low, high = chosen.difference_interval
    finalists = len(audit.finalists)
    corrected = f", corrected for {finalists} finalists" if finalists > 1 else ""
    sentences = [
        f"On {_rows(audit)} it scored {_score(chosen, audit)}, and the baseline "
        f"{_score(audit.baseline, audit)}.",
        f"The difference is {points(chosen.difference)} points ({_level(audit)} interval {points(low)} to "
        f"{points(high)}, {p_text(chosen.p_value)}{corrected}).",
        f"A question costs it {_cost(chosen)}, and the baseline {_cost(audit.baseline)}.",
        f"On the dev rows that chose it, it scored {chosen.dev_accuracy:.1%}: a change of "
        f"{points(chosen.accuracy - chosen.dev_accuracy)} points from dev to audit.",
    ]
    if chosen.unreadable:
        sentences.append(f"{chosen.unreadable:.1%} of its replies held no readable answer.")
    if audit.finite_class_bound < 1:
        sentences.append(
            f"By the finite-class bound, with {_level(audit)} confidence every audited score is within "
            f"{100 * audit.finite_class_bound:.1f} points of its true value."
        )
    return sentences


def _rows(audit: AuditRecord) -> str:
    rows = len(audit.row_ids)
    grouped = f" in {count(audit.groups, 'group')}" if audit.groups < rows else ""
    return count(rows, "audit row") + grouped


def _level(audit: AuditRecord) -> str:
    return f"{100 * (1 - audit.alpha):g}%"


def _score(team: FinalistAudit, audit: AuditRecord) -> str:
    return f"{team.accuracy:.1%} ({_level(audit)} interval {team.interval[0]:.1%} to {team.interval[1]:.1%})"


def _cost(team: FinalistAudit) -> str:
    return f"{team.tokens:,.0f} tokens" + (f" (${1000 * team.usd:,.3f} per 1,000)" if team.usd else "")
