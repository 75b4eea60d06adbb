"""The `export` verb: from a run to files that stand alone."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evo_mas.deploy.bulk import set_apart
from evo_mas.deploy.choice import TeamChoice
from evo_mas.deploy.export_folder import MANIFEST, ExportFolder
from evo_mas.deploy.prompt_file import PromptFile, json_bytes, render_prompt_file
from evo_mas.deploy.requirements import requirements
from evo_mas.deploy.run_teams import run_files, run_parts
from evo_mas.deploy.teams import BASELINE, CHOSEN, RECOMMENDED, SELECTED, TeamFile, team_id
from evo_mas.deploy.views import message_view, views
from evo_mas.errors import InputError
from evo_mas.store.run import Run, open_run
from evo_mas.tables import csv_bytes
from genomes.document import json_schema
from genomes.file import GenomeFile, render_genome_file
from genomes.portable import private_entries

# A review on GitHub then shows the teams to deploy, and folds their copies and the bulk.
_FOLDED = (
    *(f"{folder}/**" for folder in ("data", "diagrams", "messages", "schema")),
    *(f"{name}.json" for name in (SELECTED, BASELINE, "[0-9a-f]" * 12)),
    "front.csv",
    MANIFEST,
)
_ATTRIBUTES = "".join(f"/{pattern} linguist-generated\n" for pattern in _FOLDED) + "/front.csv -text\n"


@dataclass(frozen=True)
class Export:
    folder: Path
    parts: dict[str, str]  # the id behind recommended, selected, baseline and, if asked for, chosen
    teams: list[str]
    notes: list[str]
    changed: list[str]  # the files that were written or removed
    own_system: bool  # the files hold prompts, which only the user's code can run

    def summary(self) -> dict[str, Any]:
        rest = {"teams": self.teams, "notes": self.notes, "changed": self.changed}
        return {"folder": str(self.folder), **self.parts, **rest}


def export(
    run: str | Path | Run, out: str | Path, *, choose: str | None = None, front: bool = True, **limits: Any
) -> Export:
    """Write the run's teams to the folder `out`. Works while the run is under way.

    `choose` ("rule", "knee" or an id) or the limits of `TeamChoice` add one more file, `chosen.json`.
    Without `front`, there are no files by id.
    """
    run = run if isinstance(run, Run) else open_run(run)
    parts = run_parts(run)
    if (choice := TeamChoice(choose, **limits)) != TeamChoice():
        parts[CHOSEN] = choice.of(run).id
    teams = {name: file for name, file in run_files(run, parts).items() if front or name in parts}
    files = {"front.csv": _front_table(run, teams, parts), ".gitattributes": _ATTRIBUTES.encode()}
    for name, file in teams.items():
        if isinstance(file, PromptFile):
            files[f"{name}.json"] = render_prompt_file(set_apart(file, files))
            continue
        files[f"{name}.json"] = render_genome_file(set_apart(file, files))
        if name not in parts.values():  # its views go by its part, so that their names last
            files |= views(name, file)
    genomes = [file for file in teams.values() if isinstance(file, GenomeFile)]
    if genomes:
        files["schema/genome.schema.json"] = json_bytes(json_schema())
        files["requirements.txt"] = requirements(genomes)
    try:
        changed = ExportFolder(Path(out)).fill(files)
    except OSError as error:
        raise InputError(f"cannot write the export to {out}: {error.strerror}") from None
    ids = list(dict.fromkeys(map(team_id, teams.values())))
    notes = [*_notes(run, genomes), *template_notes(teams)]
    return Export(Path(out), parts, ids, notes, changed, own_system=not genomes)


async def aexport(run: str | Path | Run, out: str | Path, **options: Any) -> Export:
    """Takes the arguments of `export`."""
    return await asyncio.to_thread(export, run, out, **options)


def _front_table(run: Run, teams: Mapping[str, TeamFile], parts: Mapping[str, str]) -> bytes:
    figures = ["id", "accuracy", "tokens", "complexity", "usd", "seconds", "rows"]
    rows = []
    for name in [name for name in teams if name not in parts] or parts:
        team, measured = run.teams[team_id(teams[name])], teams[name].measured
        assert measured
        audited = [measured.audit and measured.audit.accuracy, measured.verdict]
        plays = " ".join(part for part in parts if parts[part] == team.id)
        place = [team.id in run.record.front, plays, f"{name}.json"]
        rows.append([*(getattr(team, figure) for figure in figures), *audited, *place])
    return csv_bytes([*figures, "audit_accuracy", "verdict", "on_front", "part", "file"], rows)


def _notes(run: Run, files: list[GenomeFile]) -> list[str]:
    notes = []
    if not run.record.recommended:
        notes.append(
            f"The run is {run.status} and has no audit, so recommended.json is the baseline "
            "and selected.json is the best so far on dev."
        )
    genomes = {file.genome.id: file.genome for file in files}.values()
    if holders := [g.id for g in genomes if any(e.row for agent in g.agents for e in agent.examples)]:
        notes.append(
            f"Rows of your data are in these files as worked examples (teams {', '.join(holders)}). "
            "Share them only where the data may go."
        )
    if pool := next((file.pool for file in files if file.pool), None):
        retrieving = ", ".join(genome.id for genome in genomes if genome.needs_pool)
        notes.append(
            f"The folder data/ holds {len(pool):,} rows of your data with their answers, which teams "
            f"retrieve from ({retrieving}). Share it only where the data may go."
        )
    for name, decoding in run.record.models.items():
        if private := private_entries(decoding.extra_body):
            notes.append(f"Left out of {name}'s extra_body: {', '.join(private)}. Supply them with --task.")
    return notes


def template_notes(teams: Mapping[str, TeamFile]) -> list[str]:
    """A user who brought a template expects one back."""
    start, best = teams[BASELINE], teams[RECOMMENDED]
    if not (
        isinstance(start, GenomeFile) and isinstance(best, GenomeFile) and start.genome.agents[0].template
    ):
        return []
    if view := message_view(RECOMMENDED, best):
        notes = [f"Paste {' or '.join(view)} in place of your prompt."]
        old, new = (file.genome.agents[0].model or next(iter(file.models), "") for file in (start, best))
        if new != old:
            notes.append(f"It was measured on {new}, so use that in place of {old}.")
        if (tools := best.genome.tools) != start.genome.tools:
            notes.append(f"Offer it only these tools: {', '.join(tools)}." if tools else "Offer it no tools.")
        return notes
    return [
        "No single template says what the recommended team does, so run it with evo_mas.load or serve. "
        "Teams that can be pasted back are in messages/."
    ]
