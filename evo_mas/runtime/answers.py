"""What an answering agent is asked for, and whether its reply fits."""

from dataclasses import replace

import orjson

from evo_mas.models.call import Reply, Request
from evo_mas.tasks.metrics.classes import label_joint
from evo_mas.tasks.metrics.extract import extract_answer
from evo_mas.tasks.metrics.read_choice import options_of
from evo_mas.tasks.rows import Question
from genomes.genome import Genome
from genomes.interface import TaskInterface


def is_constrained(genome: Genome, node: int, interface: TaskInterface) -> bool:
    """An agent with tools is not: several services cannot call a tool under a constraint."""
    agent = genome.agents[node]
    return agent.constrained and not agent.tools and interface.constrainable and node in genome.answerers


def answer_format(genome: Genome, node: int, interface: TaskInterface) -> str:
    """The task's own text may ask for reasoning or a lead-in, which a constraint leaves no room for."""
    agent = genome.agents[node]
    if agent.template or node not in genome.answerers:
        return ""
    if not is_constrained(genome, node, interface) or interface.extractor == "json":
        return interface.answer_format
    if interface.extractor == "choice":
        return "Reply with the option's letter only."
    listed = f": {label_joint(interface.labels).join(interface.labels)}" if agent.lists_labels else ""
    return f"Reply with one label only{listed}."


def shown_answer(output: str, interface: TaskInterface) -> str:
    """An example's reply as a constrained agent could give it."""
    return extract_answer(output, interface) or output


def constrain(request: Request, interface: TaskInterface, question: Question) -> Request:
    if interface.extractor == "json":
        return replace(request, schema=interface.answer_schema)
    choices = interface.labels if interface.extractor == "label" else tuple(options_of(question))
    return replace(request, choices=choices, confidence=bool(choices))


def usable_text(reply: Reply) -> str:
    """A reply cut off by the cap is still what deployment would act on; other failures say nothing."""
    return reply.text if reply.failure in (None, "truncated") else ""


class AnswerReader:
    """Reads an answer as scoring does. With `validates`, an object that breaks the schema is no answer."""

    def __init__(self, interface: TaskInterface, *, validates: bool) -> None:
        self._interface, self._validator = interface, None
        if validates and interface.extractor == "json" and interface.answer_schema:
            from evo_mas.tasks.metrics.schemas import schema_validator  # slow to import

            self._validator = schema_validator(interface.answer_schema)

    def __call__(self, reply: str, question: Question | None = None) -> str | None:
        answer = extract_answer(reply, self._interface, question)
        if answer is not None and self._validator and not self._validator.is_valid(orjson.loads(answer)):
            return None
        return answer
