"""The one way to the optimizer model."""

from collections.abc import Sequence

from evo_mas.budget.work import Meter
from evo_mas.config.models import OPTIMIZER
from evo_mas.errors import RequestRejected
from evo_mas.models.call import Message, Request
from operators.rewriting import Ask


class OptimizerModel:
    def __init__(self, meter: Meter, *stream: int) -> None:
        """Callers with different `stream`s, such as a seed and a stage, draw different samples."""
        self._meter, self._stream = meter, stream

    def asker(self, label: str, call: Meter | None = None) -> Ask:
        """For one use, which `label` tells from the others."""
        meter = call or self._meter

        async def ask(
            messages: Sequence[Message], *, temperature: float | None = None, tag: str = ""
        ) -> str | None:
            sample = "/".join(map(str, (*self._stream, label, tag)))
            meter.advance(1)
            try:
                reply = await meter(Request(OPTIMIZER, messages, sample, "optimizer", temperature))
            except RequestRejected:
                return None
            return None if reply.failure else reply.text

        return ask
