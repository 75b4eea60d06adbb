"""The command's verbs, and how each kind of stop becomes an exit code."""

import atexit
import gc
import io
import logging
import sys
from importlib import import_module
from typing import Annotated

import typer

import evo_mas
from evo_mas.cli.output import note
from evo_mas.errors import InputError, Paused
from genomes.genome import GenomeError

BAD_INPUT = 2
PAUSED = 3

# Each verb is the function of that name in the module of that name.
VERBS: list[str] = [
    "demo",
    "init",
    "diagnose",
    "run",
    "show",
    "report",
    "export",
    "eval",
    "ask",
    "serve",
    "study",
]

app = typer.Typer(
    context_settings={"help_option_names": ["-h", "--help"]},
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"evo-mas {evo_mas.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Co-evolve the prompts and the communication graph of a team of LLM agents."""


for verb in VERBS:
    app.command(verb)(getattr(import_module(f"evo_mas.cli.{verb}"), verb))


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(f"note: {record.getMessage()}")


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a narrow console must not crash on users' text
        sys.stdout.reconfigure(errors="backslashreplace")
    gc.set_threshold(50_000)  # calls in flight trip the default so often that it takes a sixth of the CPU
    atexit.register(gc.freeze)  # or the interpreter's last collection walks every imported module
    logging.getLogger("evo_mas").addHandler(_Notes())
    try:
        app(prog_name="evo-mas")
    except (InputError, GenomeError, OSError) as error:
        note(f"error: {error}")
        sys.exit(BAD_INPUT)
    except Paused as pause:
        note(f"paused: {pause}")
        sys.exit(PAUSED)
