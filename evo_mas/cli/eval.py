from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evo_mas.cli import deploy_options as shared
from evo_mas.cli.options import Json
from evo_mas.cli.output import note, plain, print_json

if TYPE_CHECKING:
    from evo_mas.deploy.scorecard import Evaluation, Scorecard

GATE_FAILED = 4


def eval(
    genome: shared.Genome,
    task: Annotated[Path, typer.Option(help="The task file: data, metric, endpoints and budget.")],
    data: Annotated[Path | None, typer.Option(help="Score on this file, not the task's data.")] = None,
    min_accuracy: Annotated[float | None, typer.Option(help="Exit 4 under this accuracy.")] = None,
    against: Annotated[str | None, typer.Option(help="Exit 4 if worse than this deployed team.")] = None,
    max_drop: Annotated[float | None, typer.Option(help="How much worse passes. Default: 0.")] = None,
    resume: Annotated[Path | None, typer.Option(help="A folder that keeps replies for a next try.")] = None,
    model: shared.Model = None,
    base_url: shared.BaseUrl = None,
    api_key_env: shared.ApiKeyEnv = None,
    concurrency: shared.Concurrency = None,
    json: Json = False,
) -> None:
    """Score a team, or every team of an export, on every row."""
    from evo_mas.deploy import evaluation

    go_on = shared.RUN_AGAIN if resume else evaluation.NOTHING_KEPT
    with shared.working_through_rows(go_on) as progress:
        result = evaluation.eval(
            genome,
            task,
            data=data,
            min_accuracy=min_accuracy,
            against=against,
            max_drop=max_drop,
            resume=resume,
            progress=progress,
            **shared.overrides(model, base_url, api_key_env, concurrency),
        )
    for text in result.notes:
        note(text)
    if json:
        print_json(result.summary())
    else:
        print(plain("\n".join(_lines(result))))
    if not result.passed:
        raise typer.Exit(GATE_FAILED)


def _lines(result: "Evaluation") -> list[str]:
    lines = [line for card in result.teams for line in _card(card, result.baseline)]
    if result.objections is not None:
        lines.append("gate: passed" if result.passed else f"gate: failed: {'; '.join(result.objections)}")
    return lines


def _card(card: "Scorecard", baseline: str | None) -> list[str]:
    low, high = card.interval
    price = f", ${card.usd:.6f}" if card.usd else ""
    facts = {
        "accuracy": f"{card.accuracy:.1%} on {card.examples} rows (95% interval {low:.1%} to {high:.1%})",
        "cost": f"{card.tokens:,.0f} tokens{price} a question",
        "latency": f"median {card.latency['median']:.2f} s, 95th percentile {card.latency['p95']:.2f} s",
        "seen": f"{card.seen} of the rows shaped this team",
    }
    if card.seen and card.unseen_accuracy is not None:
        facts["seen"] += f"; accuracy on the rest is {card.unseen_accuracy:.1%}"
    if versus := card.versus_baseline:
        gain, low, high = (100 * value for value in (versus.difference, *versus.interval))
        facts["paired"] = (
            f"{gain:+.1f} points on {baseline} ({low:+.1f} to {high:+.1f}, p = {versus.p_value:.2g})"
        )
    if card.unreadable:
        kinds = "".join(f", {count} {kind}" for kind, count in card.failures.items())
        facts["no answer"] = f"{card.unreadable:.1%} of replies{kinds}"
    title = f"{', '.join(card.names)} on {', '.join(card.models)}"
    return [title, *(f"  {name:<10} {fact}" for name, fact in facts.items())]
