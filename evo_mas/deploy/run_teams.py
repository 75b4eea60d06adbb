"""A run's teams as the files that stand for them."""

from collections.abc import Mapping

from evo_mas.database import open_database
from evo_mas.deploy.prompt_file import PromptFile
from evo_mas.deploy.teams import BASELINE, RECOMMENDED, SELECTED, TeamFile
from evo_mas.errors import InputError
from evo_mas.store.records import TeamRecord
from evo_mas.store.rows import read_audit_rows, stored_pool
from evo_mas.store.run import Run
from genomes.document import Figures, Measured, Provenance
from genomes.file import GenomeFile
from genomes.genome import PromptSet
from genomes.retrieval import Pool


def run_parts(run: Run) -> dict[str, str]:
    """The id of the team that plays each part."""
    record = run.record
    if not record.front or record.baseline not in run.teams:
        raise InputError(f"{run.folder} has not scored a team yet")
    return {
        RECOMMENDED: record.recommended or record.baseline,  # only an audit can unseat the baseline
        SELECTED: record.selected or record.baseline,
        BASELINE: record.baseline,
    }


def run_files(run: Run, parts: Mapping[str, str]) -> dict[str, TeamFile]:
    """By part, and then by id: the front, the audit's finalists and the parts."""
    record = run.record
    with open_database(run.folder, write=False) as database:
        pool, read = Pool(stored_pool(database)), read_audit_rows(database)
    # Audit rows that the user has read may shape a hand edit.
    rows = tuple(sorted(record.shaping_rows | read))

    def file(team: TeamRecord) -> TeamFile:
        measured, provenance = _measured(run, team), _provenance(run, team, rows)
        if isinstance(team.team, PromptSet):
            return PromptFile(team.team, measured, provenance)
        own_pool = pool if team.team.needs_pool and pool else None
        return GenomeFile(team.team, record.interface, record.models, measured, provenance, own_pool)

    finalists = [finalist.id for finalist in run.audit.finalists] if run.audit else []
    files = {team: file(run.teams[team]) for team in (*record.front, *finalists, *parts.values())}
    return {part: files[team] for part, team in parts.items()} | files


def _measured(run: Run, team: TeamRecord) -> Measured:
    dev = Figures(
        accuracy=team.accuracy, tokens=team.tokens, usd=team.usd, rows=team.rows, seconds=team.seconds
    )
    audit, objective = run.audit, run.record.settings.get("task", {}).get("objective", "accuracy")
    found = next((f for f in (audit.baseline, *audit.finalists) if f.id == team.id), None) if audit else None
    if not audit or not found:
        return Measured(objective=objective, dev=dev)
    figures = found.model_dump(include={"accuracy", "tokens", "usd", "interval"})
    return Measured(
        objective=objective,
        dev=dev,
        audit=Figures(**figures, rows=len(audit.row_ids)),
        verdict=None if found is audit.baseline else found.verdict,
        baseline_accuracy=audit.baseline_accuracy,
        exploratory=audit.exploratory,
    )


def _provenance(run: Run, team: TeamRecord, rows: tuple[str, ...]) -> Provenance:
    record = run.record
    return Provenance(
        mode=record.mode,
        seed=record.settings.get("search", {}).get("seed"),
        generation=team.generation,
        operator=team.operator,
        parents=tuple(team.parents),
        baseline=record.baseline,
        data_hash=record.data_hash,
        versions=record.versions,
        rows=rows,
    )
