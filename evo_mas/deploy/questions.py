"""A question from what a user gives: a text, a record, a data frame, or one message with images."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from evo_mas.errors import InputError
from evo_mas.files import located
from evo_mas.models.call import Message
from evo_mas.tasks.chats import history_of
from evo_mas.tasks.formats.memory import memory_rows
from evo_mas.tasks.present import to_question
from evo_mas.tasks.rows import Question
from genomes.interface import TaskInterface

Input = str | Mapping[str, Any] | Question


def given_question(given: Input, interface: TaskInterface, folder: Path | None = Path()) -> Question:
    if isinstance(given, Question):
        return given
    if hasattr(given, "iloc") and hasattr(given, "to_frame"):  # one row of a pandas frame
        (given,) = memory_rows(given.to_frame().T)
    if not isinstance(given, str | Mapping):
        raise InputError(f"a question is a text or a mapping of fields, not {type(given).__name__}")
    if isinstance(given, str) and len(interface.fields) > 1:
        shape = json.dumps(dict.fromkeys(interface.fields, "..."), ensure_ascii=False)
        raise InputError(f"this team has {len(interface.fields)} inputs, so a text will not do; give {shape}")
    return to_question(given, interface, folder)


def given_questions(given: Any, interface: TaskInterface) -> list[Question]:
    """`given` holds questions, or is a pandas, Polars or Arrow table with a row for each."""
    if isinstance(given, str | Mapping):
        raise InputError("batch takes a list of questions; for one, use ask")
    questions = []
    for number, one in enumerate(memory_rows(given) if hasattr(given, "columns") else given, 1):
        with located(f"question {number}"):
            questions.append(given_question(one, interface))
    return questions


def with_history(question: Question, history: Sequence[Message]) -> Question:
    """The turns go as the search sends a row's. They may be the message objects of an SDK."""
    if not isinstance(history, Sequence) or not all(isinstance(turn, dict | BaseModel) for turn in history):
        raise InputError('history is a list of turns such as {"role": "user", "content": "Hello"}')
    turns = history_of(
        [turn.model_dump(exclude_none=True) if isinstance(turn, BaseModel) else turn for turn in history]
    )
    return replace(question, history=(*turns, *question.history)) if turns else question


def message_question(
    text: str, images: Sequence[str], interface: TaskInterface, folder: Path | None
) -> Question:
    """A team with several inputs takes a JSON object of them. With no `folder`, no file is opened."""
    if images and not interface.image_fields:
        raise InputError("this team takes no images")
    record = _json_object(text) if len(interface.fields) > 1 else None
    if record is None and not images:
        return given_question(text, interface, folder)
    if record is None:
        if len(interface.fields) > 1:
            raise InputError(f"beside images, the text is a JSON object of {', '.join(interface.fields)}")
        record = dict.fromkeys(interface.fields, text)
    if folder is None:  # a server's client gives its earlier turns as messages, where they are checked
        record = {
            name: value
            for name, value in record.items()
            if name != interface.history_field or name in interface.fields
        }
    attached = {name: [] if place else list(images) for place, name in enumerate(interface.image_fields)}
    return to_question(attached | record, interface, folder)


def _json_object(text: str) -> dict[str, Any] | None:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None
