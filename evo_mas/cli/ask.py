import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evo_mas.cli import deploy_options as shared
from evo_mas.cli.options import Json
from evo_mas.cli.output import note, plain, print_json
from evo_mas.errors import InputError

if TYPE_CHECKING:
    from evo_mas.deploy.deployment import Endpoints

NO_REPLY = 1


def ask(
    genome: shared.TeamArgument,
    text: Annotated[
        str | None, typer.Argument(help="The question; a JSON object for several inputs; - reads stdin.")
    ] = None,
    image: Annotated[list[str] | None, typer.Option(help="An image file that goes with the text.")] = None,
    data: Annotated[Path | None, typer.Option(help="Answer every row of this file instead.")] = None,
    out: Annotated[Path | None, typer.Option(help="Where those rows go: .csv, .tsv, .jsonl, .json.")] = None,
    column: Annotated[list[str] | None, typer.Option(help="The column of each input, in order.")] = None,
    encoding: Annotated[str | None, typer.Option(help="Of the data file. Default: detected.")] = None,
    task: shared.TaskFile = None,
    model: shared.Model = None,
    base_url: shared.BaseUrl = None,
    api_key_env: shared.ApiKeyEnv = None,
    concurrency: shared.Concurrency = None,
    tool: shared.Tools = None,
    json: Json = False,
) -> None:
    """Have a team answer a question, or a file of them."""
    endpoints: Endpoints = {"task": task, **shared.bindings(model, base_url, api_key_env, concurrency, tool)}
    if data and out and text is None and not image:
        _ask_rows(genome, data, out, column or [], encoding, endpoints, json)
    elif (text is not None or image) and not (data or out or column):
        _ask_one(genome, sys.stdin.read() if text == "-" else text or "", image or [], endpoints, json)
    else:
        raise InputError("give either a question, or --data FILE with --out FILE")


def _ask_one(genome: str, text: str, images: Sequence[str], endpoints: "Endpoints", json: bool) -> None:
    from evo_mas.deploy.library import load
    from evo_mas.deploy.questions import message_question

    with load(genome, **endpoints) as team:
        answer = team.ask(message_question(text, images, team.file.interface, Path()))
    if json:
        print_json(answer.summary())
    elif answer.reply:
        print(plain(answer.reply if answer.answer is None else answer.answer))
    if not answer.reply:
        note(f"The team gave no reply: {answer.failure}.")
        raise typer.Exit(NO_REPLY)
    if answer.answer is None:
        note("No answer could be read from the team's reply.")


def _ask_rows(
    genome: str,
    data: Path,
    out: Path,
    columns: Sequence[str],
    encoding: str | None,
    endpoints: "Endpoints",
    json: bool,
) -> None:
    from evo_mas.deploy.batch import ask_file

    with shared.working_through_rows(shared.RUN_AGAIN) as progress:
        batch = ask_file(
            genome, data, out, columns=columns, encoding=encoding, progress=progress, **endpoints
        )
    for text in batch.notes:
        note(text)
    if json:
        print_json(batch.summary())
    else:
        print(
            plain(f"{batch.answered} of {batch.rows} rows answered, {batch.spent.tokens:,.0f} tokens: {out}")
        )
