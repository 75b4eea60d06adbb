"""Scored rows, as the optimizer model is shown them."""

from collections.abc import Sequence

from genomes.trace import Outcome, Step
from operators.clipping import clip

CASES_CHARS = 6000  # for all the cases of one request, so that long traces fit a small context
SHORTEST_PART = 80
STEPS_SHOWN = 8  # of a system that loops
IMAGES_SHOWN = 4

Section = tuple[str, str]  # a heading and its text


def failures(outcomes: Sequence[Outcome], agent: str | None) -> list[Outcome]:
    """The imperfect outcomes that `agent` took part in."""
    return [case for case in outcomes if case.score.value < 1 and took_part(case, agent)]


def took_part(case: Outcome, agent: str | None) -> bool:
    # A system that reports no steps can only be judged as a whole.
    return agent is None or not case.trace.steps or bool(steps_of(case, agent))


def steps_of(case: Outcome, agent: str | None) -> list[Step]:
    return [step for step in case.trace.steps if agent in (None, step.agent)]


def show_cases(cases: Sequence[Outcome], agent: str | None, *, labelled: bool = True) -> str:
    """The whole trace for the coordinator (None); for an agent, only what it read and wrote."""
    parts = [_turns(case, agent) + (_verdict(case) if labelled else []) for case in cases]
    return show_parts(parts)


def show_parts(cases: Sequence[Sequence[Section]]) -> str:
    limit = _fair_limit([len(text) for case in cases for _, text in case])
    blocks = ("\n".join(f"{heading}: {clip(text, limit)}" for heading, text in case) for case in cases)
    return "\n".join(f"<case>\n{block}\n</case>" for block in blocks)


def images_of(cases: Sequence[Outcome], agent: str | None) -> list[str]:
    urls = (url for case in cases for step in steps_of(case, agent) for url in step.images)
    return list(dict.fromkeys(urls))[:IMAGES_SHOWN]


def _turns(case: Outcome, agent: str | None) -> list[Section]:
    steps = steps_of(case, agent)
    if len(steps) > STEPS_SHOWN:
        steps = steps[: STEPS_SHOWN // 2] + steps[-STEPS_SHOWN // 2 :]
    if not steps:
        return [("Input", case.question), ("Output", _said(case.trace.reply, case.trace.failure))]
    if agent is None:
        return [("Input", case.question), *(part for s in steps for part in _acts(s, f"Output of {s.agent}"))]
    return [part for s in steps for part in (("Input", s.input), *_acts(s, "Output"))]


def _acts(step: Step, heading: str) -> list[Section]:
    calls = [("Tool call", f"{c.name}({c.arguments}) -> {c.result}") for c in step.tool_calls[:STEPS_SHOWN]]
    return [*calls, (heading, _said(step.output, step.failure))]


def _said(text: str, failure: str | None) -> str:
    return f"{text} (failed: {failure})".strip() if failure else text


def _verdict(case: Outcome) -> list[Section]:
    feedback = "correct" if case.score.value >= 1 else case.score.feedback
    return [(heading, text) for heading, text in (("Expected", case.gold), ("Feedback", feedback)) if text]


def _fair_limit(lengths: Sequence[int]) -> int:
    """The largest length that fits when short parts stay whole and long ones share the rest."""
    room = CASES_CHARS
    for done, length in enumerate(sorted(lengths)):
        share = room // (len(lengths) - done)
        if length > share:
            return max(SHORTEST_PART, share)
        room -= length
    return CASES_CHARS
