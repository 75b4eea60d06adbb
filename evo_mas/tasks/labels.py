"""The closed set of answers of a `label` task."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from difflib import get_close_matches
from functools import cache

from evo_mas import limits
from evo_mas.errors import InputError
from evo_mas.spelling import suggest
from evo_mas.tasks.metrics.read_label import label_key

log = logging.getLogger(__name__)


def find_labels(answers: Iterable[str]) -> tuple[str, ...]:
    """The distinct answers. Spellings that the metric reads as one label take the commonest of them."""
    counts = Counter(answers)
    labels: dict[str, str] = {}
    for text in sorted(counts, key=lambda text: (-counts[text], text)):
        labels.setdefault(_key(text), text)
        if len(labels) > limits.LABELS:
            raise InputError(
                f"the answers are over the limit of {limits.LABELS} labels. "
                'For free answers use metric = "exact" or "f1".'
            )
    common = [label for label in labels.values() if counts[label] >= 5]
    # A lone row among large classes is often a footer, a header or a text cut at a comma.
    few_rare = len(labels) - len(common) <= 3 and counts.total() >= 10 * len(labels)
    for text, count in counts.items():
        if (label := labels[_key(text)]) != text:
            log.warning("The label %r is read as %r.", text[:80], label[:80])
        elif count == 1 and (near := get_close_matches(text[:80], common, n=1, cutoff=0.85)):
            log.warning("Only one row has the label %r. Is it a slip for %r?", text[:80], near[0][:80])
        elif count == 1 and few_rare:
            log.warning("Only one row has the label %r. Check that it is an example.", text[:80])
    return tuple(sorted(labels.values()))


def joined_labels(known: Sequence[str], found: Sequence[str]) -> tuple[str, ...]:
    """The known labels, and the found ones that are not another spelling of them."""
    return tuple(sorted({_key(label): label for label in (*found, *known)}.values()))


def label_speller(labels: Sequence[str]) -> Callable[[str], str]:
    """Gives the label that an answer stands for."""
    by_key = {_key(label): label for label in labels}

    @cache
    def spell(text: str) -> str:
        label = text if text in labels else by_key.get(_key(text))
        if label is None:
            hint = suggest(text, labels) if len(labels) > 1 else ' List them as labels = ["a", "b"].'
            raise InputError(f"{text[:80]!r} is not one of `labels`.{hint}")
        return label

    return spell


def _key(text: str) -> str:
    return label_key(text) or text
