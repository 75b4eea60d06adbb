"""An audit in plain sentences, the same for the terminal and the report."""

from collections.abc import Iterator

from evo_mas.phrases import clipped, count, p_text, per_thousand, points, span
from evo_mas.store.audit import LEAST_MORE_ROWS, WARRANTS_A_CHANGE, AuditRecord, FinalistAudit, Versus
from evo_mas.tasks.metrics.objective import TITLES, FloorCheck


def audit_sentences(audit: AuditRecord) -> list[str]:
    """The first sentence gives the verdict and what to deploy; the rest give the evidence."""
    label = audit.verdict.capitalize() + (" (exploratory)" if audit.exploratory else "")
    sentences = [f"{label}: {_advice(audit)}."]
    if audit.exploratory:
        sentences.append(
            "These rows were read before, so the stated confidence may not hold; "
            "add new rows for a verdict that counts."
        )
    sentences += [*_evidence(audit), *_floors(audit), *_commonest(audit), *_others(audit)]
    if audit.baseline.unreadable:  # a gain may then be one of format alone
        sentences.append(
            f"{audit.baseline.unreadable:.1%} of the baseline's replies held no readable answer."
        )
    if (audit.rows_to_settle or 0) >= LEAST_MORE_ROWS * len(audit.row_ids):
        sentences.append(
            f"About {audit.rows_to_settle:,} audit rows would probably settle it; "
            f"this audit had {len(audit.row_ids):,}."
        )
    return sentences


def _advice(audit: AuditRecord) -> str:
    team = audit.subject
    if audit.advises_change:
        missed = _missed(team)
        ending = f", but it {missed}, like the team in use" if missed else ", so deploy it"
        return f"team {team.id} {_gain(audit, team)}{ending}"
    missed = _missed(audit.teams[audit.recommended])
    caveat = f", though it {missed}" if missed else ""
    if team.id == audit.recommended:
        return f"the search chose {_name(audit, team.id)} itself, so keep it{caveat}"
    if team.id == audit.baseline.id:
        finding = "the search found nothing better than the baseline"
    else:
        finding = f"team {team.id} {_objection(audit, team)}"
    return f"{finding}, so keep {_name(audit, audit.recommended)}{caveat}"


def _gain(audit: AuditRecord, team: FinalistAudit) -> str:
    rivals: dict[str, list[str]] = {}
    for one in _versus(audit, team):
        if one.floors:
            claim = "comes nearer the floors than {}" if _missed(team) else "holds a floor that {} misses"
        elif one.verdict == "better":
            claim = "beat {} on held-out rows"
        else:
            claim = f"costs less than {{}} and loses under {100 * audit.margin:g} points, if any"
        rivals.setdefault(claim, []).append(_name(audit, one.id))
    return ", and ".join(claim.format(" and ".join(names)) for claim, names in rivals.items())


def _objection(audit: AuditRecord, team: FinalistAudit) -> str:
    against = next((one for one in _versus(audit, team) if one.verdict == team.verdict), None)
    if against is None:
        return f"{_gain(audit, team)}, but does not beat always giving the commonest label"
    rival = _name(audit, against.id)
    if against.floors:
        return f"{_missed(team)}, and is further from the floors than {rival}"
    if against.verdict == "worse":
        return f"lost to {rival} on held-out rows"
    return f"was not shown to be better than {rival}, or as good for less"


def _evidence(audit: AuditRecord) -> Iterator[str]:
    team, baseline = audit.subject, audit.baseline
    rows = count(len(audit.row_ids), "audit row")
    rows += f" in {count(audit.groups, 'group')}" * (audit.groups < len(audit.row_ids))
    opening = f"On {rows}" + f", by {TITLES[audit.objective]}," * (audit.objective != "accuracy")
    if team.id == baseline.id:
        yield f"{opening} the baseline scored {_score(baseline, audit)}."
        return
    yield f"{opening} it scored {_score(team, audit)}, and the baseline {_score(baseline, audit)}."
    first, *deployed = _versus(audit, team)
    yield f"The difference is {_difference(first, audit)}."
    for one in deployed:
        score = audit.teams[one.id].accuracy
        yield f"Start team {one.id} scored {score:.1%}; the difference from it is {_difference(one, audit)}."
    yield f"A question costs it {_cost(team)}, and the baseline {_cost(baseline)}."
    if team.calls == 0:
        yield "It calls no model" + (": this task needs none." if audit.advises_change else ".")
    yield (
        f"On the dev rows that chose it, it scored {team.dev_accuracy:.1%}: a change of "
        f"{points(team.accuracy - team.dev_accuracy)} points from dev to audit."
    )
    if team.unreadable:
        yield f"{team.unreadable:.1%} of its replies held no readable answer."
    if audit.finite_class_bound < 1 and audit.objective == "accuracy":
        yield (
            f"By the finite-class bound, with {_level(audit)} confidence every audited score is within "
            f"{100 * audit.finite_class_bound:.1f} points of its true value."
        )


def _floors(audit: AuditRecord) -> Iterator[str]:
    team = audit.subject
    for check, baseline in zip(team.floors, audit.baseline.floors, strict=True):
        if check.value is None:
            yield f"The {_floor(check)} could not be checked: no audit row measures it."
            continue
        low, high = check.interval
        state = "holds" if check.held else "does not hold"
        doubt = ", too few to be sure" * (low < check.floor <= high)
        beside = (
            ""
            if team is audit.baseline or baseline.value is None
            else f" The baseline has {baseline.value:.1%}."
        )
        yield (
            f"The {_floor(check)} {state}: {check.value:.1%} ({_level(audit)} interval "
            f"{span(check.interval)}) on {count(check.rows, 'row')}{doubt}.{beside}"
        )


def _commonest(audit: AuditRecord) -> Iterator[str]:
    if (commonest := audit.commonest) and audit.subject.interval[0] <= commonest.accuracy:
        advice = ' If rarer labels matter, set objective = "macro_f1" or a floor.' * (
            audit.objective == "accuracy"
        )
        yield (
            f"Always giving the commonest label, {clipped(commonest.label)!r}, "
            f"scores {commonest.accuracy:.1%}.{advice}"
        )


def _others(audit: AuditRecord) -> Iterator[str]:
    subject = audit.subject
    for team in audit.finalists:
        if team.id == subject.id or team.id in (one.id for one in subject.versus):
            continue
        role = "Finalist" if team.id != audit.selected else "The search's own choice, team"
        cost = "with no model at all" if team.calls == 0 else f"at {_cost(team)} a question"
        remark = ""
        if team.verdict in WARRANTS_A_CHANGE and team.id not in audit.deployed:
            dearer = audit.advises_change and team.accuracy > subject.accuracy and not _missed(team)
            remark = (
                ", but its lead was not shown to be worth its cost"
                if dearer
                else ", and can be deployed instead"
            )
        missed = f" It {_missed(team)}." * bool(_missed(team))
        yield (
            f"{role} {team.id}{',' * (team.id == audit.selected)} scored {team.accuracy:.1%} "
            f"({points(team.difference)} points) {cost}: {team.verdict}{remark}.{missed}"
        )


def _versus(audit: AuditRecord, team: FinalistAudit) -> list[Versus]:
    """Audits of format 1 compared with the baseline alone."""
    figures = {"difference": team.difference, "interval": team.difference_interval, "p_value": team.p_value}
    return team.versus or [
        Versus.model_validate({"id": audit.baseline.id, "verdict": team.verdict, **figures})
    ]


def _name(audit: AuditRecord, team: str) -> str:
    return "the baseline" if team == audit.baseline.id else f"start team {team}"


def _missed(team: FinalistAudit) -> str:
    floors = [f"the {_floor(check)}" for check in team.floors if not check.held and check.value is not None]
    return f"does not hold {' or '.join(floors)}" if floors else ""


def _floor(check: FloorCheck) -> str:
    return f"floor of {100 * check.floor:g}% on {check.measure}"


def _difference(one: Versus, audit: AuditRecord) -> str:
    (low, high), finalists = one.interval, len(audit.finalists)
    corrected = f", corrected for {finalists} finalists" if finalists > 1 else ""
    return (
        f"{points(one.difference)} points ({_level(audit)} interval {points(low)} to {points(high)}, "
        f"{p_text(one.p_value)}{corrected})"
    )


def _level(audit: AuditRecord) -> str:
    return f"{100 * (1 - audit.alpha):g}%"


def _score(team: FinalistAudit, audit: AuditRecord) -> str:
    return f"{team.accuracy:.1%} ({_level(audit)} interval {span(team.interval)})"


def _cost(team: FinalistAudit) -> str:
    return f"{team.tokens:,.0f} tokens" + (f" ({per_thousand(team.usd)} per 1,000)" if team.usd else "")
