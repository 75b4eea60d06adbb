"""A majority vote. An unreadable reply, given as None, abstains, and a tie goes to the earliest voter."""

from collections import Counter
from collections.abc import Sequence


def winner(answers: Sequence[str | None]) -> int:
    """The first voter on the winning side."""
    votes = Counter(answer for answer in answers if answer is not None)
    return answers.index(votes.most_common(1)[0][0]) if votes else 0


def is_settled(answers: Sequence[str | None], remaining: int) -> bool:
    """Whether the winner stays, even if all the remaining voters side with one rival."""
    rivals = {*answers, "\0a new answer"} - {None}
    outcomes = ([*answers, *[rival] * remaining] for rival in rivals)
    leader = winner(answers)
    return answers[leader] is not None and all(winner(outcome) == leader for outcome in outcomes)
