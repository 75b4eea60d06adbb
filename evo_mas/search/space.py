"""What a task lets the operators build."""

from evo_mas.config.task_file import Config
from evo_mas.tasks.task import Task
from genomes.genome import WorkedExample
from genomes.roles import role_pool
from operators.space import SearchSpace

LONGEST_EXAMPLE = 6000  # characters
# Answers that two agents can be seen to agree on.
VOTABLE = {"label", "choice", "number", "math", "exact"}


def search_space(config: Config, task: Task) -> SearchSpace:
    settings, interface = config.search, task.interface
    turns = (
        WorkedExample(row.question.text(), task.metric.demonstration(row) or "", row.id)
        for row in {row.id: row for row in task.train}.values()
        if not row.question.pictures()
    )
    return SearchSpace(
        interface.description,
        role_pool(interface.description, interface.extractor, settings.roles),
        settings.max_agents,
        settings.max_depth,
        tuple(model.name for model in config.model),
        tuple(turn for turn in turns if turn.output and len(turn.input + turn.output) <= LONGEST_EXAMPLE),
        can_vote=interface.extractor in VOTABLE,
    )
