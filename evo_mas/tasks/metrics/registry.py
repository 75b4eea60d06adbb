"""Metrics by name."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from evo_mas.config.task import METRICS
from evo_mas.errors import InputError
from evo_mas.spelling import suggest
from evo_mas.tasks.metrics.custom import Custom
from evo_mas.tasks.metrics.judge import Judge
from evo_mas.tasks.metrics.matching import F1, Choice, Exact, Label, Number
from evo_mas.tasks.metrics.metric import Metric
from evo_mas.user_code import load_function

__all__ = ["Metric", "make_metric"]


def make_metric(
    metric: str | Callable[..., Any],
    *,
    labels: Sequence[str] = (),
    schema: dict[str, Any] | None = None,
    rubric: str = "",
    folder: Path = Path(),
    golds: Sequence[Any] = (),
) -> Metric:
    """`golds` let the answer format name the fields of a `json` answer, and how dates are spelt."""
    if callable(metric) or ":" in metric:
        return Custom(metric if callable(metric) else load_function(metric, folder))
    # The last three load on demand: their libraries are slow to import.
    match metric:
        case "label":
            return Label(labels)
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
