"""What to do next with a run, as commands that work when pasted."""

import os
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

from evo_mas.store.records import TeamRecord
from evo_mas.store.run import Run
from genomes.genome import Genome


@dataclass(frozen=True)
class Commands:
    folder: Path
    task: Path | None  # None: the task was given in Python, or the run is older than this record
    recommended: str

    @staticmethod
    def here(run: Run) -> "Commands":
        """For a terminal, whose working folder is ours."""
        task = Commands.anywhere(run).task
        if task and task.is_relative_to(Path.cwd()):
            task = task.relative_to(Path.cwd())
        return Commands(run.folder, task, run.record.recommended)

    @staticmethod
    def anywhere(run: Run) -> "Commands":
        """For a page, whose reader may be in any folder."""
        folder = run.folder.resolve()
        task = Path(os.path.normpath(folder / run.record.task_file))
        return Commands(folder, task if task.is_file() else None, run.record.recommended)

    def show(self) -> str:
        return _line("show", self.folder)

    def rows(self) -> str:
        """Of dev only: reading the audit's rows would use them up."""
        return _line("show", self.folder, "--rows", self.folder / "rows.csv", "--split", "dev")

    def report(self) -> str:
        return _line("report", self.folder)

    def resume(self) -> list[str]:
        return [_line("run", self.task, "--out", self.folder)] if self.task else []

    def deploy(self, team: TeamRecord) -> list[str]:
        """Exports the team, and serves it unless it is the prompts of a user's own system."""
        recommended = team.id == self.recommended
        out, choice = self.folder / "teams", () if recommended else ("--choose", team.id)
        lines = [_line("export", self.folder, "--out", out, *choice)]
        if isinstance(team.team, Genome):
            file = out / ("recommended.json" if recommended else "chosen.json")
            lines.append(_line("serve", file, *(("--task", self.task) if self.task else ())))
        return lines

    def caveat(self, team: TeamRecord) -> str:
        lacking = isinstance(team.team, Genome) and bool(team.team.callers) and not self.task
        return " (add --task FILE to serve it on your task's endpoints)" * lacking


def _line(*words: str | Path) -> str:
    return " ".join(["evo-mas", *map(_quoted, words)])


def _quoted(word: str | Path) -> str:
    if os.name == "nt":
        return subprocess.list2cmdline([word])
    if isinstance(word, Path):
        # A report is for sharing, and the home folder's name is the user's.
        home = Path(os.path.expanduser("~"))
        if home.name and word.is_absolute() and word.is_relative_to(home):
            return f"~/{shlex.quote(str(word.relative_to(home)))}"
        word = f"./{word}" if str(word).startswith("-") else word
    return shlex.quote(str(word))
