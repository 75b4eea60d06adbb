"""Every way a service fails, classified once."""

import json
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from enum import Enum, auto
from typing import Any


class Kind(Enum):
    UNREACHABLE = auto()  # no connection was made
    TRANSIENT = auto()
    RATE_LIMIT = auto()
    NO_CREDIT = auto()
    BAD_KEY = auto()
    INVALID = auto()  # this request, or every request, is refused as it stands
    OVERFLOW = auto()
    CUT_OFF = auto()  # reasoning used up the cap, and the service calls that an error


class Fault(Exception):
    def __init__(
        self, kind: Kind, detail: str, *, status: int = 0, maybe_billed: bool = False, wait: float = 0.0
    ) -> None:
        self.kind = kind
        self.detail = " ".join(detail.split())[:400]
        self.status = status
        self.maybe_billed = maybe_billed
        self.wait = wait  # seconds that the service asked for
        super().__init__(f"HTTP {status}: {self.detail}" if status else self.detail)

    @property
    def over_rate_limit(self) -> bool:
        """This one request is above the whole limit for a minute, so waiting never helps."""
        return self.kind is Kind.INVALID and _OVER_RATE_LIMIT in self.detail

    @property
    def over_model_limit(self) -> bool:
        """The model never writes as much as the cap allows."""
        return self.kind is Kind.INVALID and all(p.search(self.detail) for p in (_NAMES_CAP, _TOO_LARGE))

    @property
    def blames_cap(self) -> bool:
        """Whether a smaller output cap may get the request through."""
        if self.kind is Kind.OVERFLOW:
            return bool(_NAMES_CAP.search(self.detail))
        return self.over_rate_limit or self.over_model_limit


_OVERFLOW = re.compile(
    r"context_length_exceeded|maximum context length|exceed_context_size_error|(prompt|input) is too long"
    r"|context (window|length|size|limit)|input token.*exceed|maximum (model|prompt) length"
    r"|tokens \+ `max_new_tokens` must be",
    re.IGNORECASE,
)
_NAMES_CAP = re.compile(
    r"max_?(new_|completion_|output_?)?tokens|in the (completion|output)|output tokens", re.I
)
_TOO_LARGE = re.compile(r"too large|at most|less than|maximum|range|exceed|<=| > ", re.IGNORECASE)
_OVER_RATE_LIMIT = "Request too large"
_CUT_OFF = "max_tokens or model output limit was reached"
_NO_CREDIT_CODES = {
    "insufficient_quota",
    "billing_hard_limit_reached",
    "billing_not_active",
    "budget_exceeded",
}
_NO_CREDIT = re.compile(
    r"credit balance is too low|Key limit exceeded|reached your specified (workspace )?API usage limits"
)
_IN_FLIGHT_LIMIT = "openrouter_in_flight_budget"
# A proxy stopped waiting, while the model behind it may have gone on.
_PROXY_TIMEOUTS = {408, 504, 524}


def classify(status: int, body: Any, headers: Mapping[str, str]) -> Fault:
    """`body` is an error response, as parsed JSON or as text."""
    error = _innermost(body)
    detail = str(error.get("message") or error.get("detail") or body or "no explanation")
    codes = {str(error.get("type")), str(error.get("code"))}
    if isinstance(metadata := error.get("metadata"), dict):  # OpenRouter's
        codes.add(str(metadata.get("limit_source")))
        if raw := metadata.get("raw"):
            cause = _innermost(_parsed(raw))
            detail = f"{detail}: {cause.get('message') or raw}"
            codes |= {str(cause.get("type")), str(cause.get("code"))}
    return Fault(
        _kind(status, codes, detail),
        detail,
        status=status,
        maybe_billed=status in _PROXY_TIMEOUTS,
        wait=retry_after(headers),
    )


def classify_success(body: Any) -> Fault:
    """For status 200 with something other than a completion. OpenRouter puts the real status in `code`."""
    code = _innermost(body).get("code")
    fault = classify(code if isinstance(code, int) and code >= 400 else 200, body, {})
    if fault.kind is not Kind.TRANSIENT:
        return fault
    return Fault(Kind.TRANSIENT, f"not a chat completion: {fault.detail}", status=200, maybe_billed=True)


def retry_after(headers: Mapping[str, str]) -> float:
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return 0.0


def _kind(status: int, codes: set[str], detail: str) -> Kind:
    # By code, not by wording: Gemini's plain rate limit also speaks of quota and billing.
    if _IN_FLIGHT_LIMIT in codes:
        return Kind.RATE_LIMIT
    if status == 402 or codes & _NO_CREDIT_CODES or _NO_CREDIT.search(detail):
        return Kind.NO_CREDIT
    if status == 401:
        return Kind.BAD_KEY
    if status in (413, 429) and _OVER_RATE_LIMIT in detail:
        return Kind.INVALID
    if status == 429:
        return Kind.RATE_LIMIT
    if _CUT_OFF in detail:
        return Kind.CUT_OFF
    if status == 413 or _OVERFLOW.search(" ".join([*codes, detail] if status < 500 else codes)):
        return Kind.OVERFLOW
    return Kind.INVALID if 300 <= status < 500 and status not in (408, 409) else Kind.TRANSIENT


def _parsed(raw: Any) -> Any:
    with suppress(TypeError, ValueError, RecursionError):
        return json.loads(raw)
    return raw


def _innermost(body: Any) -> dict[str, Any]:
    if isinstance(body, list) and body:  # Gemini wraps its error in a list
        body = body[0]
    error = body.get("error", body) if isinstance(body, dict) else None
    return error if isinstance(error, dict) else {"message": error}
