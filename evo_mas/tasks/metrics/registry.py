"""Metrics by name."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from evo_mas.config.task import METRICS, WeightedMetric
from evo_mas.errors import InputError
from evo_mas.spelling import suggest
from evo_mas.tasks.metrics.custom import Custom
from evo_mas.tasks.metrics.judge import Judge
from evo_mas.tasks.metrics.matching import F1, Choice, Contains, Exact, Label, Number
from evo_mas.tasks.metrics.metric import Metric
from evo_mas.tasks.metrics.tags import Tags
from evo_mas.tasks.metrics.weighted import Weighted
from evo_mas.user_code import load_function

__all__ = ["Metric", "make_metric"]


def make_metric(
    metric: str | Callable[..., Any] | Mapping[str, WeightedMetric],
    *,
    labels: Sequence[str] = (),
    schema: dict[str, Any] | None = None,
    rubric: str = "",
    folder: Path = Path(),
    golds: Sequence[Any] = (),
) -> Metric:
    """`golds` let the answer format name the fields of a `json` answer, and how dates are spelt."""
    if isinstance(metric, Mapping):
        shared: dict[str, Any] = {"labels": labels, "schema": schema, "folder": folder, "golds": golds}
        return Weighted(
            {
                name: make_metric(part.metric, rubric=part.rubric or rubric, **shared)
                for name, part in metric.items()
            },
            {name: part.weight for name, part in metric.items()},
        )
    if callable(metric) or ":" in metric:
        return Custom(metric if callable(metric) else load_function(metric, folder))
    # The last three load on demand: their libraries are slow to import.
    match metric:
        case "label":
            return Label(labels)
        case "tags":
            return Tags(labels)
        case "contains":
            return Contains()
        case "choice":
            return Choice()
        case "number":
            return Number()
        case "exact":
            return Exact(golds)
        case "f1":
            return F1()
        case "judge":
            return Judge(rubric)
        case "math":
            from evo_mas.tasks.metrics.maths import Math

            return Math()
        case "json":
            from evo_mas.tasks.metrics.fields import Fields

            return Fields(schema, golds)
        case "code":
            from evo_mas.tasks.metrics.programs import Code

            return Code()
    raise InputError(
        f"Unknown metric {metric!r}.{suggest(metric, METRICS)} "
        f'Use {", ".join(METRICS)} or "file.py:function".'
    )
