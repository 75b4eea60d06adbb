"""Test cases of prompt-testing tools hold checks on a reply where other files hold the answer."""

import re

from evo_mas.errors import InputError
from evo_mas.tasks.profile import Column, share
from evo_mas.tasks.undecided import undecided
from evo_mas.tasks.values import flattened

_CHECKS = (
    r"i?contains(-\w+)?|equals|regex|starts-with|similar|levenshtein|(rouge|bleu)(-n)?|javascript|python|fn|eval"
    r"|(llm-)?rubric|grade|g-eval|factuality|model-graded-[\w-]+|answer-relevance|context-\w+|latency|cost"
)
_ASSERTION = re.compile(
    rf"(not-)?(({_CHECKS})(\([\d.]+\))?:|(is|contains)-(json|sql|xml|html|refusal)\b)|file://"
)


def holds_assertions(column: Column) -> bool:
    return share(_ASSERTION.match, _cells(column)) >= 0.1


def _cells(column: Column) -> list[str]:
    """JSON has an object for each assertion, where a table has `type:value`."""
    objects = [item for item in flattened(column.values) if isinstance(item, dict)]
    return [f"{one.get('type')}:{one.get('value', '')}" for one in objects] or column.filled


def refusal(column: Column) -> InputError:
    example = " ".join(next(filter(_ASSERTION.match, _cells(column))).split())[:60]
    return undecided(
        f"{column.name!r} holds assertions such as {example!r}, not answers. Put the expected text in "
        'a column and use metric = "contains", or score the replies another way.',
        [
            ({"metric": "judge", "rubric": "What a good reply does"}, "a model grades each reply"),
            ({"answer": column.name, "metric": "checks.py:score"}, "your function runs the assertions"),
        ],
    )
