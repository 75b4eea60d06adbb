"""`evo-mas demo`."""

import shlex
import shutil
from pathlib import Path
from typing import Annotated

import typer

from evo_mas.cli.options import Json
from evo_mas.cli.output import note
from evo_mas.cli.run import run
from evo_mas.errors import InputError

BUNDLED = Path(__file__).parent.parent / "demo"
FILES = ("task.toml", "tickets.csv", "README.md")


def demo(
    out: Annotated[Path, typer.Option(help="A folder for the task and its run.")] = Path("evo-mas-demo"),
    as_json: Json = False,
) -> None:
    """Run the bundled task on the embedded model. Needs no key."""
    out.mkdir(parents=True, exist_ok=True)
    if any(out.iterdir()) and not all((out / name).exists() for name in FILES):
        raise InputError(f"{out} is not empty and holds no demo; choose another folder with --out")
    for name in FILES:
        if not (out / name).exists():
            shutil.copyfile(BUNDLED / name, out / name)
    note(f"Routing hotel guests' messages with a small local model. The task is {out / 'task.toml'}.")
    run(out / "task.toml", out / "run", as_json=as_json)
    question = shlex.join(["evo-mas", "ask", str(out / "run"), "Can you get me a cab at seven?"])
    note(f"Or try the team at once:\n  {question}")
