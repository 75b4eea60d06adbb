"""Outcomes by class: precision, recall and F1, and the confusion matrix."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

Classes = tuple[str, ...]
Prediction = tuple[Classes, Classes]  # a row's true classes, and those that the team gave


@dataclass(frozen=True)
class ClassScore:
    """One line of the table by class. A ratio over no rows is 0."""

    label: str
    support: int  # rows that have this label
    predicted: int  # rows that were given it
    correct: int
    precision: float
    recall: float
    f1: float

    @staticmethod
    def of(label: str, support: int, predicted: int, correct: int) -> "ClassScore":
        ratios = correct / max(1, predicted), correct / max(1, support), 2 * correct / (support + predicted)
        return ClassScore(label, support, predicted, correct, *ratios)


def class_table(predictions: Sequence[Prediction]) -> list[ClassScore]:
    """A line for each class that some row has or was given, by name."""
    support = Counter(label for true, _ in predictions for label in true)
    predicted = Counter(label for _, given in predictions for label in given)
    correct = Counter(label for true, given in predictions for label in given if label in true)
    return [
        ClassScore.of(label, support[label], predicted[label], correct[label])
        for label in sorted(support | predicted)
    ]


def confusion_matrix(predictions: Iterable[Prediction]) -> dict[str, dict[str, int]]:
    """Rows by true label, then by the label given: "" for none. Cells of 0 are left out."""
    matrix: dict[str, dict[str, int]] = {}
    cells = Counter((true[0], given[0] if given else "") for true, given in predictions if true)
    for (true, given), rows in sorted(cells.items()):
        matrix.setdefault(true, {})[given] = rows
    return matrix


def label_joint(labels: Iterable[str]) -> str:
    """What stands between labels in a list of them."""
    return " | " if any("," in label for label in labels) else ", "
