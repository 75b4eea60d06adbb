"""Score one reply, as a run would."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from evo_mas.config.models import JUDGE
from evo_mas.errors import InputError
from evo_mas.models.call import Reply, Request
from evo_mas.sync import run_sync
from evo_mas.tasks.metrics.registry import make_metric
from evo_mas.tasks.rows import Question, Row


async def ascore(
    metric: str | Callable[..., Any],
    reply: str | None,
    gold: Any,
    *,
    question: str = "",
    labels: Sequence[str] = (),
    schema: dict[str, Any] | None = None,
    rubric: str = "",
    judge: Mapping[str, Any] | None = None,
) -> float:
    """The score from 0 to 1. `judge` holds the keys of a task file's [judge] table."""
    scorer = make_metric(metric, labels=[str(label) for label in labels], schema=schema, rubric=rubric)
    several = isinstance(gold, list | set | frozenset) and isinstance(metric, str)
    row = Row("", Question({"input": question}), tuple(gold) if several else gold)
    if problem := scorer.gold_problem(row):
        raise InputError(f"The gold answer cannot be used: {problem}.")

    async def call(request: Request) -> Reply:
        if judge is None:
            raise InputError('The judge metric needs a model: pass judge={"name": ..., "base_url": ...}.')
        return await _ask(judge, request)

    return (await scorer.score("" if reply is None else str(reply), row, call)).value


def score(metric: str | Callable[..., Any], reply: str | None, gold: Any, **options: Any) -> float:
    """The score from 0 to 1. Takes the options of `ascore`: question, labels, schema, rubric and judge."""
    return run_sync(ascore(metric, reply, gold, **options))


async def _ask(judge: Mapping[str, Any], request: Request) -> Reply:
    from evo_mas.config.models import ModelSettings
    from evo_mas.config.reading import validated
    from evo_mas.models.gateway import Gateway

    async with Gateway({JUDGE: validated(ModelSettings, dict(judge))}) as gateway:
        return await gateway.call(request)
