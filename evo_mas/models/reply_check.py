"""Stops a run when a model's replies are useless for a reason that no search can fix."""

from evo_mas.config.models import ModelSettings
from evo_mas.models.call import REJECTED, Reply
from evo_mas.models.output_cap import REASONING_CAP

_ENOUGH = 20
_ENOUGH_IN_A_ROW = 200  # once the model has answered, a shorter run of empty replies may be one team's fault


class ReplyCheck:
    def __init__(self, settings: ModelSettings, *, served: bool) -> None:
        # Keys of calls that say nothing about their rows, if the run has to stop over them.
        self.useless: set[bytes] = set()
        self._settings = settings
        self._served = served
        self._seen = 0
        self._cut_off = 0

    def problem(self, reply: Reply, *, more_coming: bool) -> str | None:
        self._seen += 1
        if reply.failure in (REJECTED, "overflow"):
            return None if self._served else self._nothing_served(reply, more_coming)
        if reply.failure in ("empty", "refusal"):
            return self._all_empty(reply)
        self._served = True
        self.useless.clear()
        # A tiny model often answers and then rambles on to the cap, at no cost.
        if reply.failure == "truncated" and not (self._settings.local and reply.text):
            self._cut_off += 1
            if self._seen >= _ENOUGH and self._cut_off * 2 > self._seen:
                return self._most_cut_off(reply)
        return None

    def _most_cut_off(self, reply: Reply) -> str:
        settings = self._settings
        reasons = (
            not (settings.max_tokens or settings.local) and reply.completion_tokens > settings.output_cap
        )
        return (
            f"Most replies of {settings.name} are cut off at "
            f"max_tokens = {REASONING_CAP if reasons else settings.output_cap}. Raise max_tokens "
            "under [model], or in the genome file of an exported team; "
            "a reasoning model needs room for its thinking too. "
            'A small model that rambles can be ended early with extra_body = { stop = ["\\n"] }.'
        )

    def _all_empty(self, reply: Reply) -> str | None:
        self.useless.add(reply.key)
        if len(self.useless) < (_ENOUGH_IN_A_ROW if self._served else _ENOUGH):
            return None
        if reply.failure == "refusal":
            cause = "the model or its service's content filter refuses them. Check the prompt and the rows"
        elif "stop" in self._settings.extra_body:
            cause = "`stop` in extra_body probably ends them before the answer begins. Remove it"
        elif reply.completion_tokens > 2:
            cause = (
                f"the last was billed {reply.completion_tokens:,} tokens, so it held only reasoning. "
                "Check the server's chat template and reasoning parser, or turn thinking off in extra_body"
            )
        else:
            cause = "the model writes nothing. Check that it is a chat model, and its server's chat template"
        return f"The last {len(self.useless)} replies of {self._settings.name} are all empty: {cause}."

    def _nothing_served(self, reply: Reply, more_coming: bool) -> str | None:
        self.useless.add(reply.key)
        if more_coming or len(self.useless) < _ENOUGH:  # errors come back sooner than answers
            return None
        cause = reply.text or "they do not fit its context"
        return f"{self._settings.name} has served none of the task's requests ({cause})."
