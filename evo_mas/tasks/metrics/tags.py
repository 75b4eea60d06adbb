"""The `tags` metric: the F1 of the labels given and the labels wanted."""

from collections.abc import Sequence

from evo_mas.models.call import Caller
from evo_mas.models.reasoning import without_reasoning
from evo_mas.phrases import clipped
from evo_mas.tasks.metrics.classes import label_joint
from evo_mas.tasks.metrics.metric import UNREADABLE, Metric, accepted
from evo_mas.tasks.metrics.read_label import label_reader
from evo_mas.tasks.metrics.read_tags import listed_tags, read_tags, written_tags
from evo_mas.tasks.rows import Row
from genomes.trace import Score


class Tags(Metric):
    extractor = "tags"

    def __init__(self, labels: Sequence[str]) -> None:
        self._labels = tuple(labels)
        joint = label_joint(labels)
        choices = f": {joint.join(labels)}" if labels else ""
        self.answer_format = (
            f'Reply with every label that applies, separated by "{joint.strip()}", '
            f'or with "{written_tags((), self._labels)}"{choices}.'
        )

    async def score(self, reply: str, row: Row, call: Caller) -> Score:
        wanted = self._wanted(row)
        labels = self._labels or tuple(sorted(wanted))
        given = read_tags(without_reasoning(reply), labels, complete=bool(self._labels))
        if given is None:
            return UNREADABLE
        faults = {"Missing": wanted - given, "Not expected": given - wanted}
        feedback = [
            f"{fault}: {clipped(', '.join(sorted(tags)), 300)}" for fault, tags in faults.items() if tags
        ]
        value = 2 * len(given & wanted) / (len(given) + len(wanted)) if given or wanted else 1.0
        return Score(value, written_tags(given, labels), "\n".join(feedback))

    def gold_problem(self, row: Row) -> str | None:
        unknown = self._wanted(row).difference(self._labels) if self._labels else None
        return f"the answer {clipped(min(unknown))!r} is not one of the labels" if unknown else None

    def gold_text(self, row: Row) -> str:
        wanted = self._wanted(row)
        return written_tags(wanted, self._labels or tuple(sorted(wanted)))

    def demonstration(self, row: Row) -> str | None:
        return self.gold_text(row)

    def _wanted(self, row: Row) -> frozenset[str]:
        if isinstance(row.gold, str):
            return listed_tags(row.gold, self._labels)
        return frozenset(label_reader(self._labels).whole(tag) or tag for tag in accepted(row.gold))
