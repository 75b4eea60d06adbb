"""The one way to the optimizer model. It counts the calls that fail, by their cause."""

from collections import Counter
from collections.abc import Callable, Sequence

from evo_mas.budget.work import Meter
from evo_mas.config.models import OPTIMIZER
from evo_mas.errors import RequestRejected
from evo_mas.models.call import REJECTED, Message, Request
from operators.rewriting import Ask

ENOUGH_FAILURES = 4  # fewer may be bad luck
SURELY_ENOUGH = 16  # errors come back sooner than answers, so below this the others are waited for
TROUBLING_SHARE = 1 / 3

_CAUSES = {
    "truncated": "the reply was cut off. Raise max_tokens under [optimizer], or remove it.",
    "overflow": "the request did not fit its context. Name a model with a longer one under [optimizer].",
    "empty": "the reply was empty. Check the settings under [optimizer].",
    "refusal": "it refused. Name another model under [optimizer].",
}


class OptimizerModel:
    def __init__(
        self, meter: Meter, *stream: int, on_trouble: Callable[[str, bool], None] | None = None
    ) -> None:
        """Callers with different `stream`s, such as a seed and a stage, draw different samples.

        `on_trouble` is told of `trouble` as it arises, and whether every call has failed.
        """
        self._meter, self._stream, self._on_trouble = meter, stream, on_trouble
        self._served = self._under_way = 0
        self._failures = Counter[str]()
        self._rejections: list[str] = []

    @property
    def trouble(self) -> str | None:
        """The commonest cause, if so many calls fail that the user should know."""
        failed = self._failures.total()
        if failed < max(min(ENOUGH_FAILURES, self._served + 1), TROUBLING_SHARE * (failed + self._served)):
            return None
        kind = max(sorted(self._failures), key=self._failures.__getitem__)
        cause = _CAUSES.get(kind) or f"the service rejected the request ({min(self._rejections or [kind])})."
        return (
            f"{self._failures[kind]} of {failed + self._served} calls to the optimizer model failed: {cause}"
        )

    def asker(self, label: str, call: Meter | None = None) -> Ask:
        """For one use, which `label` tells from the others."""
        meter = call or self._meter

        async def ask(
            messages: Sequence[Message], *, temperature: float | None = None, tag: str = ""
        ) -> str | None:
            sample = "/".join(map(str, (*self._stream, label, tag)))
            self._under_way += 1
            try:
                reply = await meter(Request(OPTIMIZER, messages, sample, "optimizer", temperature))
                text, failure = reply.text, reply.failure
            except RequestRejected as rejection:
                text, failure = "", REJECTED
                self._rejections.append(str(rejection))
            finally:
                self._under_way -= 1
            self._count(failure)
            return None if failure else text

        return ask

    def _count(self, failure: str | None) -> None:
        if failure:
            self._failures[failure] += 1
        else:
            self._served += 1
        enough = self._failures.total() >= (SURELY_ENOUGH if self._under_way else ENOUGH_FAILURES)
        if enough and self._on_trouble and (trouble := self.trouble):
            self._on_trouble(trouble, not self._served)
