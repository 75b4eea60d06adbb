"""What a team would use on a row, judged by the length of the texts."""

from statistics import fmean, median

from evo_mas.budget.planner import CHARS_A_TOKEN
from evo_mas.config.models import ModelSettings
from evo_mas.config.task_file import Config
from evo_mas.models.output_cap import REASONING_CAP
from evo_mas.runtime.messages import opening
from evo_mas.tasks.task import Task
from evo_mas.usage import Usage
from genomes.genome import Candidate, Genome

TOKENS_A_MESSAGE = 4
SHORT_REPLY, REASONED_REPLY = 8, 200  # tokens; the run itself measures them
JUDGE_PROMPT, VERDICT = 120, 60
IMAGE_TOKENS = 800
OUTLIER = 20  # times the median row


def usual_reply(task: Task) -> int:
    return SHORT_REPLY if task.interface.extractor == "label" else REASONED_REPLY


def longest_reply(model: ModelSettings) -> int:
    """Whether a model reasons is not known before it has replied."""
    return model.output_cap if model.local else model.decoding.max_tokens or REASONING_CAP


def team_usage(team: Candidate, config: Config, task: Task, reply_tokens: int) -> Usage:
    model = config.model[0]
    rows = task.dev[:200]
    sizes = [
        len(row.question.text()) / CHARS_A_TOKEN + IMAGE_TOKENS * len(row.question.pictures()) for row in rows
    ]
    # A few huge rows may be over the context, and then cost nothing.
    question = fmean(min(size, OUTLIER * median(sizes)) for size in sizes)
    if isinstance(team, Genome):
        texts = [m["content"] for node in team.callers for m in opening(team, node, task.interface)]
        calls, handovers = len(team.callers), len(team.edges)
        shown = sum(team.agents[node].retrieve for node in team.callers)
    else:
        texts = [team.coordinator + prompt for _, prompt in team.prompts]
        calls, handovers = len(texts), len(texts) - 1
        shown = 0
    written = min(reply_tokens, longest_reply(model))
    read = sum(len(text) / CHARS_A_TOKEN + TOKENS_A_MESSAGE for text in texts)
    read += (calls + shown) * (question + TOKENS_A_MESSAGE) + handovers * min(written, model.output_cap)
    usage = Usage(calls, read + calls * written, model.usd(read, calls * written))
    judged = JUDGE_PROMPT + question + 2 * written  # the reply and the reference
    return usage + Usage(1, judged + VERDICT, config.judge.usd(judged, VERDICT)) * task.metric.judge_calls
