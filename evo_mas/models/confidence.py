"""The probability of a label among the allowed ones, from a reply's log-probabilities."""

import json
import math
from collections.abc import Sequence
from typing import Any

_PLACEHOLDER = -9000  # services write -9999 where they have no figure
_END = b"\xff"  # stands for the end of the reply, and is in no UTF-8 text


def label_probability(logprobs: Any, label: str, choices: Sequence[str], *, quoted: bool) -> float | None:
    """None where the figures are absent or cannot be real. `quoted`: the label is a string in JSON."""
    try:
        return _probability(logprobs["content"], label, choices, quoted)
    except (TypeError, LookupError, ValueError, AttributeError, ArithmeticError):
        return None


def _probability(tokens: list[Any], label: str, choices: Sequence[str], quoted: bool) -> float | None:
    """At each token where other labels branch off, the label keeps its share of what they all get."""
    pieces = [_piece(token) for token in tokens]
    spelt = {choice: _spelt(choice, quoted) for choice in choices}
    whole = b"".join(pieces) + _END
    start = whole.rindex(own := spelt.pop(label))
    own, rivals = whole[:start] + own, [whole[:start] + rival for rival in spelt.values()]
    probability, written = 1.0, b""
    for token, piece in zip(tokens, pieces, strict=True):
        staying = [rival for rival in rivals if _agrees(written + piece, rival)]
        if len(staying) < len(rivals):
            probability *= _share(token, written, own, rivals)
        written, rivals = written + piece, staying
    return None if rivals and not written.endswith(own.removesuffix(_END)) else probability


def _share(token: Any, written: bytes, own: bytes, rivals: list[bytes]) -> float:
    chosen, piece = token["logprob"], _piece(token)
    # llama.cpp joins the tokens of one character, and then lists the alternatives to the last of them.
    if any(top.get("id", -1) == token.get("id") and _piece(top) != piece for top in token["top_logprobs"]):
        raise ValueError("the alternatives are another token's")
    others = [(_piece(top), top["logprob"]) for top in token["top_logprobs"] if _piece(top) != piece]
    if not _PLACEHOLDER < chosen <= 1e-6 or not any(_PLACEHOLDER < logprob <= 0 for _, logprob in others):
        raise ValueError("the figures are placeholders")
    ours, theirs = math.exp(chosen), 0.0
    for other, logprob in others:
        for_us = _agrees(written + other, own)
        for_them = any(_agrees(written + other, rival) for rival in rivals)
        ours += math.exp(logprob) if for_us and not for_them else 0.0
        theirs += math.exp(logprob) if for_them and not for_us else 0.0
    if not theirs:  # no rival is listed, so the best of them may be just below the list
        theirs = math.exp(min(chosen, *(logprob for _, logprob in others)))
    return ours / (ours + theirs)


def _spelt(label: str, quoted: bool) -> bytes:
    return json.dumps(label, ensure_ascii=False).encode() if quoted else label.encode() + _END


def _agrees(text: bytes, label: bytes) -> bool:
    return label.startswith(text) or text.startswith(label)


def _piece(token: Any) -> bytes:
    piece = bytes(token.get("bytes") or ()) or token["token"].encode()
    return _END if not piece or piece.startswith(b"<|") else piece
