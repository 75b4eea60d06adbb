"""What a task lets the operators build, and learn from."""

from collections import Counter
from collections.abc import Sequence

from evo_mas.config.task_file import Config
from evo_mas.tasks.metrics.objective import Objective
from evo_mas.tasks.task import Task
from genomes.genome import WorkedExample
from genomes.roles import role_pool
from operators.failures import TrainRecord, answers_repeat
from operators.space import SearchSpace

# Answers that two agents can be seen to agree on.
VOTABLE = {"label", "choice", "number", "math", "exact"}
HEAVIEST = 5.0


def search_space(config: Config, task: Task) -> SearchSpace:
    settings, interface = config.search, task.interface
    return SearchSpace(
        interface.description,
        role_pool(interface.description, interface.extractor, settings.roles),
        settings.max_agents,
        settings.max_depth,
        tuple(model.name for model in config.model),
        task.pool.examples,
        can_vote=interface.extractor in VOTABLE,
        can_constrain=interface.constrainable and settings.uses("constrained_answers"),
        can_condition=settings.uses("conditions"),
        # An option's letter says nothing of the next question.
        answers_repeat=interface.extractor != "choice" and answers_repeat(task.pool.examples),
        labels=len(interface.labels),
        tools=tuple(tool.name for tool in interface.tools),
        noisy=config.noisy,
    )


def train_record(task: Task) -> TrainRecord:
    rows = [
        WorkedExample(row.question.text(), task.metric.gold_text(row), row.id)
        for row in {row.id: row for row in task.train}.values()
    ]
    by_answer = task.interface.extractor != "choice" and answers_repeat(rows)
    return TrainRecord(rows, by_answer=by_answer, weights=_weights(rows, task.objective))


def _weights(rows: Sequence[WorkedExample], objective: Objective) -> dict[str, float]:
    """A row of a rare class counts for more where classes count alike, or where a floor holds its recall."""
    sizes = Counter(row.output for row in rows)
    held = {label for label in sizes if f"recall:{label}" in objective.floors}
    weights = {
        label: len(rows) / len(sizes) / size for label, size in sizes.items() if objective.name != "accuracy"
    }
    weights |= {label: len(rows) / sizes[label] / 2 for label in held}
    return {row.row: min(weights[row.output], HEAVIEST) for row in rows if row.output in weights}
