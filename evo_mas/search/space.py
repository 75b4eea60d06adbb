"""What a task lets the operators build, and learn from."""

from evo_mas.config.task_file import Config
from evo_mas.tasks.task import Task
from genomes.genome import WorkedExample
from genomes.roles import role_pool
from operators.failures import TrainRecord, answers_repeat
from operators.space import SearchSpace

# Answers that two agents can be seen to agree on.
VOTABLE = {"label", "choice", "number", "math", "exact"}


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
        noisy=any(model.decoding.temperature != 0 for model in config.model),
    )


def train_record(task: Task) -> TrainRecord:
    rows = [
        WorkedExample(row.question.text(), task.metric.gold_text(row), row.id)
        for row in {row.id: row for row in task.train}.values()
    ]
    return TrainRecord(rows, by_answer=task.interface.extractor != "choice" and answers_repeat(rows))
