"""The max_tokens that goes over the wire.

A call reserves its whole cap, and a lost call is charged for it. So under a budget the cap is learnt from the
replies so far, and a reply that it cuts off is asked for again with more room.
"""

from typing import NamedTuple

from evo_mas.config.models import DEFAULT_MAX_TOKENS, BudgetSettings, ModelSettings
from evo_mas.models.faults import Fault

REASONING_CAP = 25_000  # the room that OpenAI advises
HELPER_CAP = 8192  # a rewrite repeats the whole prompt
_SMALLEST = 32
_GROWTH = 4
_ENOUGH_REPLIES, _ENOUGH_AFTER_LOSS = 20, 4
_DECAY = 0.998  # so that one long reply is forgotten after a thousand others
# Repeats cost more than slack does, until calls begin to get lost.
_MARGIN, _MARGIN_AFTER_LOSS = 2.0, 1.25  # times the longest reply
_LEAST, _LEAST_AFTER_LOSS = 256, 64  # for a prompt that is new
_LEAST_FOR_HELPER = 512  # after a loss
_MOST_PROMPTS = 4096


class Asked(NamedTuple):
    """What a request tells of its reply's length."""

    prompt: int | None = None  # equal for calls of one agent
    label: bool = False  # it asks for one of some labels


_ANY = Asked()


class ReplyLengths:
    """What one model's replies have needed so far."""

    def __init__(self, settings: ModelSettings, budget: BudgetSettings, *, helper: bool, stored: int) -> None:
        """`stored` is the longest recent reply of a run that is resumed."""
        self.limited = budget.limited and not settings.local
        self.metered = self.limited and bool(budget.tokens or budget.usd)
        self.plain_cap = HELPER_CAP if helper else DEFAULT_MAX_TOKENS  # for replies that do not reason
        self.reasons = False
        self.service_cap: int | None = None  # known once the service has refused more
        self.lossy = False
        self._tight = self.metered and not helper
        self._longest = float(stored)
        self._longest_label = 0.0
        self._count = _ENOUGH_REPLIES if stored else 0
        self._by_prompt: dict[int, tuple[int, int]] = {}  # replies, and the longest of them

    def likely_enough(self, asked: Asked) -> int:
        count, longest = self._by_prompt.get(asked.prompt, (0, 0)) if asked.prompt else (0, 0)
        if self.lossy and self.metered and self._count >= _ENOUGH_AFTER_LOSS:
            if not self._tight:
                return max(int(_MARGIN * self._longest), _LEAST_FOR_HELPER)
            if count >= 2 * _ENOUGH_AFTER_LOSS:
                return int(_MARGIN_AFTER_LOSS * longest) + _SMALLEST
            usual = self._longest_label if asked.label and self._longest_label else self._longest
            return max(int(_MARGIN_AFTER_LOSS * max(usual, longest)), _LEAST_AFTER_LOSS)
        if not self._tight or self._count < _ENOUGH_REPLIES:
            return max(int(_MARGIN * self._longest), DEFAULT_MAX_TOKENS)
        if count >= _ENOUGH_REPLIES:
            return int(_MARGIN * longest) + _SMALLEST
        return max(int(_MARGIN * max(self._longest, longest)), _LEAST)

    def record(self, asked: Asked, tokens: int) -> None:
        self._count += 1
        self._longest = max(tokens, self._longest * _DECAY)
        if asked.label:
            self._longest_label = max(tokens, self._longest_label * _DECAY)
        if (prompt := asked.prompt) and self._tight:
            if len(self._by_prompt) >= _MOST_PROMPTS:
                self._by_prompt.clear()
            count, longest = self._by_prompt.get(prompt, (0, 0))
            self._by_prompt[prompt] = (count + 1, max(longest, tokens))


class OutputCap:
    """One call's cap, from attempt to attempt. Without `lengths` it never grows and teaches nothing."""

    __slots__ = ("_asked", "_cut_off", "_lengths", "_limit", "_most", "rate_limit", "tokens")

    def __init__(self, limit: int | None, lengths: ReplyLengths | None = None, asked: Asked = _ANY) -> None:
        """`limit` is the user's max_tokens."""
        self.tokens = limit  # None: no cap is sent
        self.rate_limit: Fault | None = None  # that made it smaller
        self._limit = limit
        self._lengths = lengths
        self._asked = asked
        self._most: int | None = None  # that the service takes for this request
        self._cut_off = False

    def begin(self) -> None:
        """When the call gets its turn, so that it learns from those ahead of it."""
        if (lengths := self._lengths) is None or self._cut_off:
            return
        ceiling, enough = self._ceiling(lengths, lengths.reasons), lengths.likely_enough(self._asked)
        self.tokens = ceiling if ceiling < 1.5 * enough else enough

    def grow(self, *, reasoned: bool) -> bool:
        """After a cut-off reply: whether there is more room to give."""
        if (lengths := self._lengths) is None or self.tokens is None:
            return False
        if self.tokens >= (ceiling := self._ceiling(lengths, reasoned)):
            return False
        self._cut_off = True
        lengths.reasons |= reasoned
        # The repeat may be short by chance. Learning from it alone would go on dropping every long reply.
        lengths.record(self._asked, min(ceiling, 2 * self.tokens))
        self.tokens = min(ceiling, max(_GROWTH * self.tokens, _GROWTH * _LEAST, lengths.likely_enough(_ANY)))
        return True

    def shrink_for(self, fault: Fault) -> bool:
        """To a power of two, so that where it ends does not depend on where it began."""
        if self.tokens is None or self.tokens <= _SMALLEST:
            return False
        self.tokens = self._most = 1 << ((self.tokens - 1).bit_length() - 1)
        self.rate_limit = fault if fault.over_rate_limit else None
        if self._lengths is not None and fault.over_model_limit:
            self._lengths.service_cap = self.tokens
        return True

    def shrink_for_budget(self) -> bool:
        """One very long reply must not close the end of the budget to ordinary ones."""
        if self._lengths is None or self._cut_off or self.tokens is None or self.tokens <= DEFAULT_MAX_TOKENS:
            return False
        self.tokens = max(DEFAULT_MAX_TOKENS, self.tokens // 2)
        return True

    def record(self, tokens: int, *, reasoned: bool) -> None:
        if self._lengths is not None:
            self._lengths.reasons |= reasoned
            self._lengths.record(self._asked, tokens)

    def note_loss(self) -> None:
        if self._lengths is not None:
            self._lengths.lossy = True

    def _ceiling(self, lengths: ReplyLengths, reasoned: bool) -> int:
        ceiling = self._limit or (REASONING_CAP if reasoned else lengths.plain_cap)
        return min(ceiling, self._most or ceiling, lengths.service_cap or ceiling)
