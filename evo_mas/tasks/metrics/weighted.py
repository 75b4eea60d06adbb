"""Several named metrics as one score: their weighted mean."""

from collections.abc import Mapping

from evo_mas.models.call import Caller
from evo_mas.sync import gather
from evo_mas.tasks.metrics.metric import Metric
from evo_mas.tasks.rows import Row
from genomes.trace import Score


class Weighted(Metric):
    """The first metric that asks for an answer format sets how answers are written and read."""

    def __init__(self, metrics: Mapping[str, Metric], weights: Mapping[str, float]) -> None:
        self._metrics, self._weights = metrics, weights
        self._main_name = min(metrics, key=lambda name: not metrics[name].answer_format)
        self._main = metrics[self._main_name]
        self.extractor, self.answer_format = self._main.extractor, self._main.answer_format
        self.slow = any(metric.slow for metric in metrics.values())
        self.judge_calls = sum(metric.judge_calls for metric in metrics.values())
        self.version = repr([(name, weights[name], metric.version) for name, metric in metrics.items()])
        self.names = None if any(metric.names is None for metric in metrics.values()) else tuple(metrics)

    async def score(self, reply: str, row: Row, call: Caller) -> Score:
        results = await gather(*(metric.score(reply, row, call) for metric in self._metrics.values()))
        scores = dict(zip(self._metrics, results, strict=True))
        values = {name: score.value for name, score in scores.items()}
        extras = {
            name: value for score in results for name, value in score.parts.items() if name not in values
        }
        total = sum(self._weights[name] * value for name, value in values.items())
        feedback = [
            f"{name} scored {score.value:.2g}. {score.feedback}".strip()
            for name, score in scores.items()
            if score.value < 1
        ]
        mean = min(1.0, total / sum(self._weights[name] for name in values))
        return Score(mean, scores[self._main_name].answer, "\n".join(feedback), values | extras)

    def check(self) -> None:
        for metric in self._metrics.values():
            metric.check()

    def gold_problem(self, row: Row) -> str | None:
        return next(filter(None, (metric.gold_problem(row) for metric in self._metrics.values())), None)

    def gold_text(self, row: Row) -> str:
        return self._main.gold_text(row)

    def demonstration(self, row: Row) -> str | None:
        return self._main.demonstration(row)
