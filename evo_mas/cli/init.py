"""`evo-mas init`"""

from __future__ import annotations

import shlex
from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING, Annotated

import typer

from evo_mas.cli.output import note, plain
from evo_mas.errors import InputError
from operators.clipping import clip

if TYPE_CHECKING:
    from evo_mas.tasks.proposal import ProposedTask

_SHOWN_CHARACTERS = 1200
_FEW_AUDIT_ROWS = 50


def init(
    data: Annotated[Path, typer.Argument(help="Labelled examples: CSV, TSV, JSON, JSONL, Parquet or xlsx.")],
    out: Annotated[Path, typer.Option("--out", "-o", help="The task file to write.")] = Path("task.toml"),
    inputs: Annotated[list[str] | None, typer.Option("--input", help="An input column; may repeat.")] = None,
    answer: Annotated[list[str] | None, typer.Option(help="An answer column; may repeat.")] = None,
    options: Annotated[list[str] | None, typer.Option(help="A column of options; may repeat.")] = None,
    history: Annotated[str | None, typer.Option(help="A column of earlier chat turns.")] = None,
    group: Annotated[str | None, typer.Option(help="Rows that share this column stay in one split.")] = None,
    metric: Annotated[str | None, typer.Option(help="Instead of the one proposed.")] = None,
    rubric: Annotated[str | None, typer.Option(help="What a judge looks for; needs no answers.")] = None,
    prompt: Annotated[Path | None, typer.Option(help="The file of the prompt in use today.")] = None,
    description: Annotated[str | None, typer.Option(help="What the task is, in a sentence.")] = None,
    sheet: Annotated[str | None, typer.Option(help="The sheet of a workbook.")] = None,
    rows: Annotated[list[str] | None, typer.Option(help="A list of rows in a JSON file; may repeat.")] = None,
    encoding: Annotated[str | None, typer.Option(help="Instead of the one detected, such as cp1251.")] = None,
    model: Annotated[str | None, typer.Option(help="The model's name.")] = None,
    base_url: Annotated[str | None, typer.Option(help="An OpenAI-compatible service.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace an existing task file.")] = False,
) -> None:
    """Write a commented task file from your data."""
    from evo_mas.config.models import DEFAULT_MODEL
    from evo_mas.tasks.proposal import relative_path, write_proposal

    columns = {"input": inputs, "answer": answer, "options": options, "history": history, "group": group}
    texts = {
        "rubric": rubric,
        "description": description,
        "prompt": prompt and relative_path(prompt, out.parent),
    }
    flags = {**columns, **texts, "metric": metric, "sheet": sheet, "rows": rows, "encoding": encoding}
    given = {name: value for name, value in flags.items() if value}
    proposal = write_proposal(data, out, given, model=model or DEFAULT_MODEL, base_url=base_url, force=force)
    print(plain("\n".join([*_choices(proposal), *_example(proposal), "", f"Wrote {out}."])))
    proposal.dataset.check()
    note(_next_step(proposal))


def _choices(proposal: ProposedTask) -> list[str]:
    dataset = proposal.dataset
    columns = {name: getattr(dataset.columns, name) for name in ("input", "options", "images", "answer")}
    lines = [f"rows     {len(dataset.rows):,}"]
    lines += [f"{name:8} {', '.join(names)}" for name, names in columns.items() if names]
    if dataset.columns.chat:
        lines.append("chat     the last user turn is the question, and the turns before it are its history")
    if dataset.columns.history:
        lines.append(f"history  {dataset.columns.history}")
    if proposal.unused:
        hidden = clip(", ".join(proposal.unused), _SHOWN_CHARACTERS)
        lines.append(f"hidden   {hidden} (agents see only what --input names)")
    lines.append(f"metric   {dataset.metric_name}")
    if dataset.interface.labels:
        lines.append(f"labels   {clip(', '.join(dataset.interface.labels), _SHOWN_CHARACTERS)}")
    return lines


def _example(proposal: ProposedTask) -> list[str]:
    dataset = proposal.dataset
    if not dataset.rows:
        return []
    row = dataset.rows[0]
    pictures, turns = len(row.question.pictures()), len(row.question.history)
    shared = dataset.prompt.text if dataset.prompt and not proposal.settings.prompt else ""
    sections = {
        "The rows' system message, which is the baseline prompt": shared,
        "The first row, as agents will see it": f"[{turns} earlier turns]\n" * (turns > 0)
        + row.question.text()
        + f"\n[{pictures} images]" * (pictures > 0),
        "How they are told to answer": dataset.interface.answer_format,
        "The right answer": dataset.metric.gold_text(row),
    }
    return [
        f"\n{title}:\n{indent(clip(text, _SHOWN_CHARACTERS), '    ')}"
        for title, text in sections.items()
        if text
    ]


def _next_step(proposal: ProposedTask) -> str:
    from evo_mas.tasks.splits import split_rows

    try:
        proposal.dataset.check_classes()
        splits = split_rows({"train": proposal.dataset.rows}, proposal.settings.split, stratify=False)
    except InputError as error:
        return f"`evo-mas eval` can use these rows, but `evo-mas run` cannot: {error}"
    sizes = ", ".join(f"{len(rows):,} for {name}" for name, rows in reversed(splits.items()))
    few = " So small an audit can confirm only a very large gain; aim for 300 rows or more."
    caveat = few * (len(splits["audit"]) < _FEW_AUDIT_ROWS)
    return (
        f"A search would use {sizes}.{caveat}\nCheck the description and the model in the file, then: "
        f"evo-mas run {shlex.quote(str(proposal.path))} --out runs/first"
    )
