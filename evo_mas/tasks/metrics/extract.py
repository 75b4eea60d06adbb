"""Read the answer out of a reply, in a form that votes can compare. Light enough for deployment."""

from collections.abc import Callable

from evo_mas.errors import InputError
from evo_mas.models.reasoning import without_reasoning
from evo_mas.tasks.metrics.read_choice import options_of, read_choice
from evo_mas.tasks.metrics.read_code import read_code
from evo_mas.tasks.metrics.read_json import read_json
from evo_mas.tasks.metrics.read_label import label_reader
from evo_mas.tasks.metrics.read_math import read_math
from evo_mas.tasks.metrics.read_number import read_number
from evo_mas.tasks.metrics.read_tags import read_tags, written_tags
from evo_mas.tasks.metrics.read_text import read_exact, read_phrase
from evo_mas.tasks.rows import Question
from genomes.interface import TaskInterface

_READERS: dict[str, Callable[[str], str | None]] = {
    "math": read_math,
    "exact": read_exact,
    "f1": read_phrase,
    "json": read_json,
    "code": read_code,
    "text": lambda reply: reply.strip() or None,
}
EXTRACTORS = ("label", "tags", "choice", "number", *_READERS)


def extract_answer(reply: str, interface: TaskInterface, question: Question | None = None) -> str | None:
    """The answer, or None if the reply holds no readable one."""
    reply = without_reasoning(reply)
    if interface.extractor == "label":
        return label_reader(interface.labels)(reply) if interface.labels else read_exact(reply)
    if interface.extractor == "tags":
        tags = read_tags(reply, interface.labels)
        return None if tags is None else written_tags(tags, interface.labels)
    if interface.extractor == "number":
        return read_number(reply, question)
    if interface.extractor == "choice":
        return read_choice(reply, options_of(question))
    if interface.extractor not in _READERS:
        raise InputError(f"Unknown extractor {interface.extractor!r}. Use one of: {', '.join(EXTRACTORS)}.")
    return _READERS[interface.extractor](reply)
