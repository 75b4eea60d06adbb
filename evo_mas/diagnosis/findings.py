"""From a design's scores to the two tests and the advice."""

from dataclasses import asdict
from statistics import fmean

import numpy as np

from evo_mas.diagnosis.design import DiagnosisDesign, Variant
from evo_mas.diagnosis.measuring import Measurements
from evo_mas.evaluation.paired import PairedRows
from evo_mas.store.diagnosis import Advice, CouplingRecord, GridRecord, HeadroomRecord, VariantRecord
from genomes.genome import Candidate
from landscape.anova import grid_anova
from landscape.bounded_mean import group_index
from landscape.headroom import find_headroom

ALPHA = 0.05


def headroom(design: DiagnosisDesign, scored: Measurements, threshold: float) -> HeadroomRecord:
    field, final = scored.field, scored.finalists
    # Where no further rows were left to meet, nobody was screened out.
    final = final if len(final.rows) > len(field.rows) else field
    finalists = [variant for variant in design.variants if variant.team.id in final.outcomes]
    found = find_headroom(
        [final.scores(variant.team) for variant in finalists],
        final.scores(design.baseline),
        np.random.default_rng(0),
        final.groups,
        threshold,
        ALPHA,
        screened=[field.scores(variant.team) for variant in design.variants],
        favourite=next((place for place, one in enumerate(finalists) if one.change == "lessons"), None),
    )
    variants = [
        _variant(variant, design.baseline, final if variant in finalists else field)
        for variant in design.variants
    ]
    return HeadroomRecord(
        worthwhile=found.worthwhile,
        threshold=threshold,
        rows=len(final.rows),
        baseline_accuracy=fmean(final.scores(design.baseline)),
        baseline_tokens=_tokens(design.baseline, final),
        best=_variant(finalists[found.best], design.baseline, final),
        gain=found.gains[found.best].corrected,
        p_value=found.gains[found.best].p_value,
        gain_at_most=max(gain.at_most for gain in found.gains),
        candidates=sorted(variants, key=lambda variant: (-variant.rows, -variant.gain)),
    )


def coupling(design: DiagnosisDesign, scored: PairedRows) -> CouplingRecord:
    if not design.grid:
        return CouplingRecord(
            coupled=False, untested="the settings allow no pair of agents whose prompts may change"
        )
    if group_index(scored.groups, len(scored.rows)).max() < 1:
        return CouplingRecord(coupled=False, untested="it needs at least two independent rows")
    scores = np.array([[scored.scores(team) for team in row] for row in design.grid])
    anova = grid_anova(scores, scored.groups)
    layout = {"agents": design.pair, "prompts": design.prompts, "rows": len(scored.rows)}
    grid = GridRecord.model_validate(asdict(anova) | layout | {"accuracy": scores.mean(axis=2).tolist()})
    return CouplingRecord(coupled=anova.interaction.p_value < ALPHA, grid=grid)


def advise(
    headroom: HeadroomRecord, coupling: CouplingRecord, *, tested_lessons: bool
) -> tuple[Advice, str | None]:
    """A main effect alone is no reason to tune: it may only show that some prompts are worse.

    Single edits that do not gain rule out no gain from many, so that also takes `tested_lessons`.
    """
    if coupling.coupled:
        return "co-evolve", None
    if not headroom.worthwhile:
        ruled_out = tested_lessons and headroom.gain_at_most <= headroom.threshold
        return "keep the baseline" if ruled_out else "inconclusive", None
    if headroom.best.change == "second agent":
        return "co-evolve", None
    return "tune an agent", headroom.best.agent


def _variant(variant: Variant, baseline: Candidate, scored: PairedRows) -> VariantRecord:
    accuracy = fmean(scored.scores(variant.team))
    return VariantRecord(
        id=variant.team.id,
        change=variant.change,
        agent=variant.agent,
        team=variant.team,
        rows=len(scored.rows),
        accuracy=accuracy,
        gain=accuracy - fmean(scored.scores(baseline)),
        tokens=_tokens(variant.team, scored),
    )


def _tokens(team: Candidate, scored: PairedRows) -> float:
    return fmean(outcome.trace.tokens for outcome in scored.outcomes[team.id])
