"""A diagnosis in plain sentences, the same for the terminal and the report."""

from evo_mas.phrases import p_text, points, usage_text
from evo_mas.store.diagnosis import CouplingRecord, DiagnosisRecord, HeadroomRecord


def diagnosis_sentences(diagnosis: DiagnosisRecord) -> list[str]:
    """Four paragraphs: headroom, coupling, advice and cost."""
    cost = f"Cost: {usage_text(diagnosis.cost)}"
    if not diagnosis.spent.calls:
        cost += ", all of them stored from before"
    elif diagnosis.spent.calls < diagnosis.cost.calls:
        cost += f", of which {usage_text(diagnosis.spent)} were new"
    return [_headroom(diagnosis.headroom), _coupling(diagnosis.coupling), _advice(diagnosis), f"{cost}."]


def _headroom(headroom: HeadroomRecord) -> str:
    best = headroom.best
    text = (
        f"Headroom: {'yes' if headroom.worthwhile else 'none shown'}. "
        f"On {headroom.rows:,} dev rows the best of "
        f"{len(headroom.candidates)} candidates ({best.change}) scored {best.accuracy:.1%} and the baseline "
        f"{headroom.baseline_accuracy:.1%}. Allowing for the luck of picking the best, that is "
        f"{points(headroom.gain)} points ({p_text(headroom.p_value)}; the threshold is "
        f"{100 * headroom.threshold:g})."
    )
    if _undecided(headroom):
        most = 100 * headroom.gain_at_most
        text += f" These rows cannot rule out a gain of up to {most:.1f} points for the best candidates."
    return text


def _undecided(headroom: HeadroomRecord) -> bool:
    return not headroom.worthwhile and headroom.gain_at_most > headroom.threshold


def _coupling(coupling: CouplingRecord) -> str:
    grid = coupling.grid
    if grid is None:
        return f"Coupling: not tested, since {coupling.untested}."
    effect, size = grid.interaction, len(grid.accuracy)
    return (
        f"Coupling: {'yes' if coupling.coupled else 'none shown'}. In a {size} by {size} grid of prompts for "
        f"{grid.agents[0]} and {grid.agents[1]} on {grid.rows:,} dev rows, their interaction has "
        f"F = {f_text(effect.f)} and {p_text(effect.p_value)}, and is {effect.share:.1%} of the variance."
    )


def f_text(f: float | None) -> str:
    return "infinite" if f is None else f"{f:.2f}"


def _advice(diagnosis: DiagnosisRecord) -> str:
    best = diagnosis.headroom.best
    if diagnosis.advice == "keep the baseline":
        return "Advice: keep the baseline. These rows rule out a gain that matters for the best candidates."
    if diagnosis.advice == "inconclusive":
        return (
            "Advice: inconclusive. No gain was shown, and none was ruled out. More dev rows or a larger "
            "[diagnose.budget] may settle it; so will `evo-mas run`, which starts from the best candidates."
        )
    if diagnosis.advice == "tune an agent":
        how = "`evo-mas run` searches for good ones" if best.change != "rewording" else _CEPO
        return f"Advice: tune the agent {diagnosis.agent}. The gain came from {best.change}; {how}."
    if not diagnosis.coupling.coupled:
        return (
            "Advice: co-evolve with `evo-mas run`. The gain came from a second agent, so the graph matters."
        )
    caveat = "" if diagnosis.headroom.worthwhile else " No pairing was shown to beat the baseline yet."
    return (
        f"Advice: co-evolve with `evo-mas run`. What suits one agent depends on the other's prompt.{caveat}"
    )


_CEPO = '`evo-mas run` with search.mode = "cepo" searches prompts alone'
