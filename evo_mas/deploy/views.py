"""The files that an export derives from a team's file: its diagram, and a one-agent team's messages."""

import logging
from pathlib import Path

from evo_mas.deploy.export_folder import ExportFolder
from evo_mas.deploy.prompt_file import json_bytes
from evo_mas.runtime.messages import as_template, opening
from genomes.file import GenomeFile
from genomes.mermaid import mermaid

_DIAGRAM, _MESSAGES, _TEXT = "diagrams/{}.mmd", "messages/{}.json", "messages/{}.txt"
log = logging.getLogger(__name__)


def views(name: str, file: GenomeFile) -> dict[str, bytes]:
    return {_DIAGRAM.format(name): mermaid(file.genome).encode(), **message_view(name, file)}


def refresh_views(path: Path, file: GenomeFile) -> None:
    """Whatever reads a team's file in an export brings its views into line with a hand edit."""
    name, folder = path.stem, ExportFolder(path.parent)
    if not (folder.is_export and (path.parent / _DIAGRAM.format(name)).exists()):
        return
    wanted: dict[str, bytes | None] = dict.fromkeys([_MESSAGES.format(name), _TEXT.format(name)])
    wanted |= message_view(name, file)
    stale = {view: content for view, content in wanted.items() if folder.read(view) != content}
    if stale or not folder.wrote(path.name):
        diagram = mermaid(file.genome).encode()
        stale |= {view: diagram for view in [_DIAGRAM.format(name)] if folder.read(view) != diagram}
    for view, content in stale.items():
        if not folder.owns(view):
            log.warning("%s was edited, and differs from %s, which is the team.", path.parent / view, path)
            continue
        try:
            folder.update({view: content})
        except OSError as error:
            log.warning("%s no longer matches %s: %s.", path.parent / view, path, error.strerror)
        else:
            done = "removed" if content is None else "rewritten"
            log.warning("%s was %s to match %s.", path.parent / view, done, path)


def message_view(name: str, file: GenomeFile) -> dict[str, bytes]:
    """Only for a team that fixed messages reproduce."""
    genome, agent = file.genome, file.genome.agents[0]
    if len(genome.agents) > 1 or agent.retrieve or agent.lessons_shown or not agent.lists_labels:
        return {}
    template = as_template(genome, file.interface)
    if agent.template and template is None:
        return {}
    text = {_TEXT.format(name): f"{template}\n".encode(errors="replace")} if isinstance(template, str) else {}
    return text | {_MESSAGES.format(name): json_bytes(opening(genome, 0, file.interface))}
