"""Where a run stands, in the same words for the terminal and the page."""

from evo_mas.audit.wording import audit_sentences
from evo_mas.diagnosis.wording import diagnosis_sentences
from evo_mas.phrases import count
from evo_mas.store.audit import AuditRecord, FinalistAudit
from evo_mas.store.records import TeamRecord
from evo_mas.store.run import Run


def verdict_sentences(run: Run) -> list[str]:
    """The first sentence gives the verdict and what to deploy, or says why there is none yet."""
    if run.audit:
        return audit_sentences(run.audit)
    state = {"running": "is under way", "paused": "is paused", "finished": "ended without an audit"}
    sentences = [f"No verdict yet: the run {state[run.status]}."]
    if run.status != "running" and run.record.reason:
        sentences.append(run.record.reason)
    leader, baseline = headed_by(run), run.teams.get(run.record.baseline)
    if leader and baseline and leader is not baseline:
        sentences.append(
            f"So far the choice is team {leader.id}, with {leader.accuracy:.1%} on "
            f"{count(leader.rows, 'dev row')}; the baseline has {baseline.accuracy:.1%} on "
            f"{baseline.rows:,}. The best of many dev scores flatters; wait for the audit."
        )
    return sentences


def step(run: Run) -> str:
    """What the numbers in a run's history count."""
    return "step" if run.record.mode == "cepo" else "generation"


def effort(run: Run) -> str:
    proposals = count(len(run.proposals), "proposal")
    if run.record.mode == "cepo" or not run.generations:
        return proposals
    return f"{proposals} in {count(run.generations[-1].index, 'generation')}"


def warnings(run: Run) -> list[str]:
    rows = len(run.record.set_aside)
    rejected = f"The service always rejects {count(rows, 'row')}, which no team is scored on."
    return [*run.record.warnings, *[rejected] * bool(rows)]


def headed_by(run: Run) -> TeamRecord | None:
    """The team to look at first: the recommended one, or the search's choice so far."""
    return run.recommended or next(iter(run.leaders), run.teams.get(run.record.baseline))


def best_first(teams: list[TeamRecord]) -> list[TeamRecord]:
    return sorted(teams, key=lambda team: -team.accuracy)


def listed_teams(run: Run) -> list[TeamRecord]:
    """The front or the leaders so far, then the finalists and the baseline that are not among them."""
    names = dict.fromkeys(
        [*(team.id for team in best_first(run.leaders)), *audited(run), run.record.baseline]
    )
    return [run.teams[name] for name in names if name in run.teams]


def dev_rows(teams: list[TeamRecord]) -> str:
    sizes = {team.rows for team in teams}
    return "up to " * (len(sizes) > 1) + count(max(sizes), "dev row")


def marks(run: Run, team: str) -> list[str]:
    """What a team is to this run."""
    record = run.record
    selected = record.selected if run.audit or not (leaders := run.leaders) else leaders[0].id
    parts = {"recommended": record.recommended, "selected": selected, "baseline": record.baseline}
    return [part for part, holder in parts.items() if holder == team]


def badges(run: Run, team: str) -> list[str]:
    """The marks that a table has room for."""
    named = [mark for mark in marks(run, team) if (mark, team) != ("selected", run.record.recommended)]
    return named + ["off the front"] * bool(run.audit and not named and team not in run.record.front)


def audited(run: Run) -> dict[str, FinalistAudit]:
    """The finalists by id, and last the baseline."""
    if not run.audit:
        return {}
    baseline = run.audit.baseline
    return {team.id: team for team in run.audit.finalists if team.id != baseline.id} | {baseline.id: baseline}


def verdict_label(audit: AuditRecord, team: FinalistAudit) -> str:
    if team.id == audit.baseline.id:
        return "baseline"
    return "start team" if team.id in audit.deployed else team.verdict


def troubles(team: TeamRecord) -> str:
    unreadable = [f"no readable answer in {team.unreadable:.1%} of replies"] * bool(team.unreadable)
    return "; ".join([*unreadable, *(f"{kind}: {number}" for kind, number in team.failures.items())])


def diagnosis_findings(run: Run) -> list[str]:
    """Its advice was whether to search, which the audit has since settled."""
    sentences = diagnosis_sentences(run.diagnosis) if run.diagnosis else []
    if not run.audit:
        return sentences
    findings = [sentence for sentence in sentences if not sentence.startswith("Advice")]
    return ["This came before the search, and the verdict replaces its advice.", *findings]
