"""`evo-mas diagnose`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evo_mas.cli.options import Json
from evo_mas.cli.output import note, plain, print_json
from evo_mas.cli.stopping import interrupt_on_sigterm, pausing

if TYPE_CHECKING:
    from evo_mas.store.diagnosis import GridRecord, HeadroomRecord


def diagnose(
    task: Annotated[Path, typer.Argument(help="The task file.")],
    out: Annotated[
        Path | None, typer.Option(help="The folder that a later run will use. [default: as for run]")
    ] = None,
    as_json: Json = False,
) -> None:
    """Test cheaply whether a search is worth its cost."""
    from evo_mas.diagnosis.wording import diagnosis_sentences
    from evo_mas.runs import diagnose as diagnosing
    from evo_mas.runs.run import INTERRUPTED

    interrupt_on_sigterm()
    with pausing(INTERRUPTED):
        found = diagnosing.diagnose(task, out, progress=note)
    for warning in found.warnings:
        note(f"warning: {warning}")
    if as_json:
        print_json(found.model_dump(mode="json"))
        return
    headroom, coupling, advice, cost = diagnosis_sentences(found)
    effects = [_effects(found.coupling.grid)] if found.coupling.grid else []
    print(plain("\n\n".join([headroom, _candidates(found.headroom), coupling, *effects, advice, cost])))


def _candidates(headroom: "HeadroomRecord") -> str:
    from evo_mas.phrases import points

    line = "  {:<17}{:>6}{:>10}{:>8}{:>9}  {}".format
    baseline = (headroom.rows, f"{headroom.baseline_accuracy:.1%}", "", f"{headroom.baseline_tokens:,.0f}")
    lines = [
        line("candidate", "rows", "accuracy", "gain", "tokens", "agent"),
        line("baseline", *baseline, ""),
    ]
    lines += [
        line(t.change, t.rows, f"{t.accuracy:.1%}", points(t.gain), f"{t.tokens:,.0f}", t.agent)
        for t in headroom.candidates
    ]
    lines.append("  Each gain is in points over the baseline on that candidate's rows.")
    return "\n".join(map(str.rstrip, lines))


def _effects(grid: "GridRecord") -> str:
    from evo_mas.diagnosis.wording import f_text

    line = "  {:<17}{:>9}{:>8}{:>10}".format
    effects = zip((*grid.agents, "interaction"), (grid.first, grid.second, grid.interaction), strict=True)
    lines = [line("source", "F", "p", "variance")]
    lines += [
        line(name, f_text(effect.f), f"{effect.p_value:.3f}", f"{effect.share:.1%}")
        for name, effect in effects
    ]
    lines += [
        line("questions", "", "", f"{grid.question_share:.1%}"),
        line("residual", "", "", f"{grid.residual_share:.1%}"),
    ]
    if grid.autocorrelation is not None:
        noise = -1 / (len(grid.accuracy) - 1)
        lines.append(
            f"  Neighbour autocorrelation: {grid.autocorrelation:+.2f} (noise alone gives about {noise:+.2f})"
        )
    return "\n".join(lines)
