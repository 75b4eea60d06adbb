from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evo_mas.cli import deploy_options as shared
from evo_mas.cli.options import Json
from evo_mas.cli.output import note, plain, print_json
from evo_mas.phrases import span

if TYPE_CHECKING:
    from evo_mas.deploy.scorecard import Evaluation, Scorecard

GATE_FAILED = 4
_CLASSES_SHOWN = 20


def eval(
    genome: shared.TeamArgument,
    task: Annotated[Path, typer.Option(help="The task file: data, metric, endpoints and budget.")],
    data: Annotated[Path | None, typer.Option(help="Score on this file, not the task's data.")] = None,
    split: Annotated[
        str | None, typer.Option(help="Of a run: train, or the dev or audit rows that it scored.")
    ] = None,
    rows: Annotated[
        Path | None, typer.Option(help="Write each row's result: .csv, .tsv, .jsonl, .json.")
    ] = None,
    min_accuracy: Annotated[
        float | None, typer.Option(help="Exit 4 under this value of the objective.")
    ] = None,
    against: Annotated[str | None, typer.Option(help="Exit 4 if worse than this deployed team.")] = None,
    max_drop: Annotated[float | None, typer.Option(help="How much worse passes. Default: 0.")] = None,
    resume: Annotated[Path | None, typer.Option(help="A folder that keeps replies for a next try.")] = None,
    model: shared.Model = None,
    base_url: shared.BaseUrl = None,
    api_key_env: shared.ApiKeyEnv = None,
    concurrency: shared.Concurrency = None,
    tool: shared.Tools = None,
    json: Json = False,
) -> None:
    """Score a team, or every team of an export or a run, on every row."""
    from evo_mas.deploy import evaluation
    from evo_mas.store.row_results import check_rows_file

    if rows:
        check_rows_file(rows)
    go_on = shared.RUN_AGAIN if resume else evaluation.NOTHING_KEPT
    with shared.working_through_rows(go_on) as progress:
        result = evaluation.eval(
            genome,
            task,
            data=data,
            split=split,
            min_accuracy=min_accuracy,
            against=against,
            max_drop=max_drop,
            resume=resume,
            progress=progress,
            **shared.bindings(model, base_url, api_key_env, concurrency, tool),
        )
    for text in result.notes:
        note(text)
    if json:
        print_json(result.summary())
    else:
        print(plain("\n".join(_lines(result))))
    if rows:
        result.rows().write(rows)
    if not result.passed:
        raise typer.Exit(GATE_FAILED)


def _lines(result: "Evaluation") -> list[str]:
    from evo_mas.tasks.metrics.objective import TITLES

    lines = []
    for card in result.teams:
        lines += _card(card, TITLES[result.objective], result.baseline)
        lines += _classes(card) if card is result.teams[0] else []
    if result.objections is not None:
        lines.append("gate: passed" if result.passed else f"gate: failed: {'; '.join(result.objections)}")
    return lines


def _card(card: "Scorecard", objective: str, baseline: str | None) -> list[str]:
    mean, p95 = (f", ${usd:.6f}" if card.usd else "" for usd in (card.usd, card.usd_p95))
    facts = {
        objective: f"{card.accuracy:.1%} on {card.examples} rows (95% interval {span(card.interval)})",
        "cost": f"{card.tokens:,.0f} tokens{mean} a question; 95th percentile {card.tokens_p95:,.0f}{p95}",
        "latency": f"median {card.latency['median']:.2f} s, 95th percentile {card.latency['p95']:.2f} s",
        "seen": f"{card.seen} of the rows shaped this team",
    }
    if card.seen and card.unseen_accuracy is not None:
        facts["seen"] += f"; {objective} on the rest is {card.unseen_accuracy:.1%}"
    if len(card.agents) > 1:
        facts["runs on"] = ", ".join(f"{agent} {share:.0%}" for agent, share in card.agents.items())
    if card.metrics:
        facts["metrics"] = ", ".join(f"{name} {value:.3g}" for name, value in card.metrics.items())
    if card.floors:
        facts["floors"] = "; ".join(
            f"{check.measure} is tested by no row"
            if check.value is None
            else f"{check.measure} {check.value:.1%} {'holds' if check.held else 'misses'} {check.floor:.1%}"
            for check in card.floors
        )
    if versus := card.versus_baseline:
        gain, low, high = (100 * value for value in (versus.difference, *versus.interval))
        facts["paired"] = (
            f"{gain:+.1f} points on {baseline} ({low:+.1f} to {high:+.1f}, p = {versus.p_value:.2g})"
        )
    if card.unreadable:
        kinds = "".join(f", {count} {kind}" for kind, count in card.failures.items())
        facts["no answer"] = f"{card.unreadable:.1%} of replies{kinds}"
    title = f"{', '.join(card.names)} on {', '.join(card.models) or 'no model'}"
    return [title, *(f"  {name:<{max(10, len(objective))}} {fact}" for name, fact in facts.items())]


def _classes(card: "Scorecard") -> list[str]:
    """The weakest first."""
    shown = sorted(card.classes, key=lambda line: line.f1)[:_CLASSES_SHOWN]
    if not shown:
        return []
    width = max(len("class"), *(len(line.label) for line in shown))
    lines = [f"  {'class':<{width}}   rows  precision  recall      F1  most often taken for"]
    for line in shown:
        wrong = {given: n for given, n in card.confusion.get(line.label, {}).items() if given != line.label}
        taken = max(wrong, key=wrong.__getitem__, default=None)
        mistake = "" if taken is None else f"  {taken or 'no answer'} ({wrong[taken]})"
        ratios = f"{line.precision:>9.1%}  {line.recall:>6.1%}  {line.f1:>6.1%}"
        lines.append(f"  {line.label:<{width}}  {line.support:>5}  {ratios}{mistake}")
    more = len(card.classes) - len(shown)
    return lines + [f"  and {more} classes with a higher F1, which --json gives"] * bool(more)
