"""The `export` verb: from a run to files that stand alone."""

import asyncio
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evo_mas.deploy.choice import Choice
from evo_mas.deploy.export_folder import write_export
from evo_mas.deploy.teams import BASELINE, CHOSEN, RECOMMENDED, SELECTED
from evo_mas.errors import InputError
from evo_mas.runtime.messages import opening
from evo_mas.store.records import TeamRecord
from evo_mas.store.run import Run, open_run
from evo_mas.tables import csv_bytes
from genomes.document import Figures, Measured, Provenance, json_schema
from genomes.file import GenomeFile, render_genome_file
from genomes.genome import Genome, PromptSet
from genomes.mermaid import mermaid
from genomes.portable import private_entries


@dataclass(frozen=True)
class Export:
    folder: Path
    parts: dict[str, str]  # the id behind recommended, selected, baseline and, if asked for, chosen
    teams: list[str]
    notes: list[str]

    def summary(self) -> dict[str, Any]:
        return {"folder": str(self.folder), **self.parts, "teams": self.teams, "notes": self.notes}


def export(
    run: str | Path | Run, out: str | Path, *, choose: str | None = None, **limits: float | None
) -> Export:
    """Write the run's front to the folder `out`. Works while the run is under way.

    `choose` ("rule", "knee" or an id) or the limits of `Choice` add one more file, `chosen.json`.
    """
    run = run if isinstance(run, Run) else open_run(run)
    parts = _parts(run, Choice(choose, **limits))
    teams = [run.teams[team] for team in dict.fromkeys([*run.record.front, *parts.values()])]
    files = {"front.csv": _front_table(run, teams, parts)}
    for team in teams:
        files |= _team_files(run, team, [team.id, *(part for part in parts if parts[part] == team.id)])
    if isinstance(teams[0].team, Genome):
        files["schema/genome.schema.json"] = _json(json_schema())
    write_export(Path(out), files)
    return Export(Path(out), parts, [team.id for team in teams], _notes(run, teams))


async def aexport(
    run: str | Path | Run, out: str | Path, *, choose: str | None = None, **limits: float | None
) -> Export:
    return await asyncio.to_thread(export, run, out, choose=choose, **limits)


def _parts(run: Run, choice: Choice) -> dict[str, str]:
    record = run.record
    if not record.front or record.baseline not in run.teams:
        raise InputError(f"{run.folder} has not scored a team yet, so there is nothing to export")
    parts = {
        RECOMMENDED: record.recommended or record.baseline,  # only an audit can unseat the baseline
        SELECTED: record.selected or record.baseline,
        BASELINE: record.baseline,
    }
    if choice != Choice():
        scored = [team for team in run.teams.values() if team.complete or team.id in record.front]
        parts[CHOSEN] = choice.among(run.front, scored, parts[SELECTED]).id
    return parts


def _team_files(run: Run, record: TeamRecord, names: list[str]) -> dict[str, bytes]:
    team, measured, provenance = record.team, _measured(run, record), _provenance(run, record)
    if isinstance(team, PromptSet):
        prompts = {"id": team.id, "coordinator": team.coordinator, "prompts": dict(team.prompts)}
        layouts = {"{}.json": _json(prompts | {"measured": measured.model_dump(mode="json")})}
    else:
        file = GenomeFile(team, run.record.interface, run.record.models, measured, provenance)
        layouts = {"{}.json": render_genome_file(file), "diagrams/{}.mmd": mermaid(team).encode()}
        if len(team.agents) == 1:
            layouts["messages/{}.json"] = _json(opening(team, 0, file.interface))
    return {layout.format(name): content for layout, content in layouts.items() for name in names}


def _measured(run: Run, team: TeamRecord) -> Measured:
    dev = Figures(
        accuracy=team.accuracy, tokens=team.tokens, usd=team.usd, rows=team.rows, seconds=team.seconds
    )
    audit = run.audit
    found = next((f for f in (audit.baseline, *audit.finalists) if f.id == team.id), None) if audit else None
    if not audit or not found:
        return Measured(dev=dev)
    figures = found.model_dump(include={"accuracy", "tokens", "usd", "interval"})
    return Measured(
        dev=dev,
        audit=Figures(**figures, rows=len(audit.row_ids)),
        verdict=None if found is audit.baseline else found.verdict,
        baseline_accuracy=audit.baseline_accuracy,
        exploratory=audit.exploratory,
    )


def _provenance(run: Run, team: TeamRecord) -> Provenance:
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
        rows=tuple(sorted({*record.splits["train"], *record.splits["dev"], *record.inherited_rows})),
    )


def _front_table(run: Run, teams: list[TeamRecord], parts: dict[str, str]) -> bytes:
    figures = ["id", "accuracy", "tokens", "complexity", "usd", "seconds", "rows"]
    rows = []
    for team in teams:
        measured = _measured(run, team)
        audited = [measured.audit and measured.audit.accuracy, measured.verdict]
        plays = " ".join(part for part in parts if parts[part] == team.id)
        place = [team.id in run.record.front, plays, f"{team.id}.json"]
        rows.append([*(getattr(team, figure) for figure in figures), *audited, *place])
    return csv_bytes([*figures, "audit_accuracy", "verdict", "on_front", "part", "file"], rows)


def _notes(run: Run, teams: list[TeamRecord]) -> list[str]:
    notes = []
    if not run.record.recommended:
        notes.append(
            f"The run is {run.status} and has no audit, so recommended.json is the baseline "
            "and selected.json is the best so far on dev."
        )
    genomes = [team.team for team in teams if isinstance(team.team, Genome)]
    if holders := [g.id for g in genomes if any(e.row for agent in g.agents for e in agent.examples)]:
        notes.append(
            f"Rows of your data are in these files as worked examples (teams {', '.join(holders)}). "
            "Share them only where the data may go."
        )
    for name, decoding in run.record.models.items():
        if private := private_entries(decoding.extra_body):
            notes.append(f"Left out of {name}'s extra_body: {', '.join(private)}. Supply them with --task.")
    return notes


def _json(value: object) -> bytes:
    return json.dumps(value, indent=2, ensure_ascii=False).encode() + b"\n"
