import shlex
from pathlib import Path
from typing import Annotated

import typer

from evo_mas.cli.options import Json, RunFolder
from evo_mas.cli.output import note, plain, print_json


def export(
    run: RunFolder,
    out: Annotated[Path, typer.Option(help="A new or empty folder, or an earlier export.")],
    choose: Annotated[str | None, typer.Option(help="Write chosen.json: rule, knee or a team's id.")] = None,
    min_accuracy: Annotated[float | None, typer.Option(help="Choose the cheapest this accurate.")] = None,
    max_tokens: Annotated[float | None, typer.Option(help="Choose the best within these tokens.")] = None,
    max_usd: Annotated[float | None, typer.Option(help="Choose the best within this price.")] = None,
    max_seconds: Annotated[float | None, typer.Option(help="Choose the best within this latency.")] = None,
    front: Annotated[bool, typer.Option(help="Write each team of the front under its id too.")] = True,
    json: Json = False,
) -> None:
    """Write a run's teams as genome files that stand alone."""
    from evo_mas.deploy.export import export as export_run

    result = export_run(
        run,
        out,
        choose=choose,
        front=front,
        min_accuracy=min_accuracy,
        max_tokens=max_tokens,
        max_usd=max_usd,
        max_seconds=max_seconds,
    )
    for text in result.notes:
        note(text)
    if json:
        print_json(result.summary())
        return
    for part, team in result.parts.items():
        print(plain(f"{part:<12} {team}  {out / part}.json"))
    print(plain(f"{'all teams':<12} {len(result.teams):<12}  {out / 'front.csv'}"))
    team = shlex.quote(str(out / "chosen.json" if "chosen" in result.parts else out))
    if result.own_system:
        note(f"These are prompts for your own code. To score them: evo-mas eval {team} --task TASK")
    else:
        note(f"The files name no endpoint. To try one: evo-mas ask {team} TEXT --task TASK")
