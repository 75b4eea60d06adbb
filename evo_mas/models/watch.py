"""Notices when a model's replies are useless for a reason that no search can fix."""

from evo_mas.config.models import ModelSettings
from evo_mas.models.call import Reply

REJECTED = "rejected"  # a stored reply's failure when the service always refuses the request
_ENOUGH = 20


class Watch:
    def __init__(self, settings: ModelSettings, *, served: bool) -> None:
        self.unserved: set[bytes] = set()  # keys of calls rejected or too long, while none has been served
        self._name, self._local, self._cap = settings.name, settings.local, settings.decoding.max_tokens
        self._served = served
        self._seen = 0
        self._cut_off = 0

    def problem(self, reply: Reply, *, more_coming: bool) -> str | None:
        self._seen += 1
        if reply.failure in (REJECTED, "overflow"):
            return None if self._served else self._nothing_served(reply, more_coming)
        self._served = True
        self.unserved.clear()
        # A tiny model often answers and then rambles on to the cap, at no cost.
        if reply.failure == "truncated" and not (self._local and reply.text):
            self._cut_off += 1
            if self._seen >= _ENOUGH and self._cut_off * 2 > self._seen:
                return (
                    f"Most replies of {self._name} are cut off at max_tokens = {self._cap}. Raise max_tokens "
                    "under [model], or in the genome file of an exported team; "
                    "a reasoning model needs room for its thinking too. "
                    'A small model that rambles can be ended early with extra_body = { stop = ["\\n"] }.'
                )
        return None

    def _nothing_served(self, reply: Reply, more_coming: bool) -> str | None:
        self.unserved.add(reply.key)
        if more_coming or len(self.unserved) < _ENOUGH:  # errors come back sooner than answers
            return None
        cause = reply.text or f"they do not fit its context together with max_tokens = {self._cap}"
        return f"{self._name} has served none of the task's requests ({cause})."
