"""Separates a reply's answer from the reasoning that some servers leave in its text."""

import re

# Some chat templates open the block themselves, so that the reply holds only its end.
_BLOCK_ENDS = ("</think>", "</thinking>", "</thought>", "[/THINK]")
_BLOCK_STARTS = ("<think>", "<thinking>", "<thought>", "[THINK]")
# gpt-oss writes channels. A server that skips special tokens leaves "analysis...assistantfinal...".
_CHANNEL_STARTS = ("<|channel|>", "<|start|>")
_FINAL_CHANNEL = re.compile(r"<\|channel\|>final[^\n]{0,40}?<\|message\|>")
_BARE_ANALYSIS, _BARE_FINAL = "analysis", "assistantfinal"
_UNFINISHED_ANALYSIS = re.compile(rf"{_BARE_ANALYSIS}[A-Z][a-z']* \w")
_OPENERS = (*_BLOCK_STARTS, *_CHANNEL_STARTS, _BARE_ANALYSIS)


def without_reasoning(reply: str) -> str:
    """A block that never closes leaves no answer."""
    if _UNFINISHED_ANALYSIS.match(reply) and _BARE_FINAL not in reply:
        return ""
    if not ("<" in reply or "THINK]" in reply or _BARE_FINAL in reply):
        return reply
    if "<|" in reply and len(channels := _FINAL_CHANNEL.split(reply)) > 1:
        return channels[-1].partition("<|return|>")[0].partition("<|end|>")[0]
    if reply.startswith(_BARE_ANALYSIS) and _BARE_FINAL in reply:
        return reply.rpartition(_BARE_FINAL)[2]
    for end in _BLOCK_ENDS:
        if end in reply:
            reply = reply.rpartition(end)[2]
    return "" if reply.lstrip().startswith((*_BLOCK_STARTS, *_CHANNEL_STARTS)) else reply


def answer_so_far(start: str) -> str:
    """Of a reply that is still arriving. Text that may yet turn out to open reasoning is held back."""
    opening = start.lstrip()
    if any(opener.startswith(opening) for opener in _OPENERS):
        return ""
    if start.startswith(_BARE_ANALYSIS) and _BARE_FINAL not in start:
        return ""
    return without_reasoning(start)
