"""Turn a record into what agents see. Search, evaluation and serving all come through here."""

import re
from collections.abc import Mapping
from pathlib import Path
from string import ascii_uppercase as LETTERS
from typing import Any

from evo_mas import limits
from evo_mas.errors import InputError
from evo_mas.models.call import Message
from evo_mas.tasks.chats import chat_of, content_text, history_of, turns_in, without_instructions
from evo_mas.tasks.images import ImageCache
from evo_mas.tasks.rows import Question
from evo_mas.tasks.values import as_list, as_text, look_up
from genomes.interface import TaskInterface

OWN_LETTER = re.compile(r"\(?([A-Z])[).:]\s*")


def to_question(
    record: Mapping[str, Any] | str, interface: TaskInterface, folder: Path | None = Path()
) -> Question:
    """A plain string stands for the whole text input.

    Image paths are relative to `folder`. Pass None for a record from the network: it then opens no file.
    """
    if isinstance(record, str):
        return _checked(Question({interface.fields[0] if interface.fields else "input": as_text(record)}))
    limits.check_nesting(dict(record))
    turns = look_up(record, interface.history_field) if interface.history_field else None
    if interface.history_field not in interface.fields:
        history = history_of(turns)
    elif isinstance(turns, list):  # the input is a whole conversation; a text never counts as one
        chat = chat_of(turns_in(turns))
        record = {interface.history_field: chat.text} | dict.fromkeys(interface.image_fields, chat.images)
        history = chat.history
    else:
        history = ()
    if not interface.row_instructions:  # the team's prompt stands in their place
        history = without_instructions(history)
    expected = (*interface.fields, *interface.image_fields)
    if missing := [name for name in expected if name not in record and look_up(record, name) is None]:
        raise InputError(f"the input lacks {', '.join(map(repr, missing))}; it needs {', '.join(expected)}")
    return present(record, interface, folder, ImageCache(), history)


def present(
    record: Mapping[str, Any],
    interface: TaskInterface,
    folder: Path | None,
    cache: ImageCache,
    history: tuple[Message, ...] = (),
) -> Question:
    """As `to_question`, for one of many rows: a field that this row lacks is empty."""
    texts = {}
    for name in interface.fields:
        value = look_up(record, name)
        texts[name] = _lettered(option_texts(value)) if name in interface.option_fields else as_text(value)
    if not interface.image_fields:
        return _checked(Question(texts, history=history))
    named = {name: as_list(look_up(record, name)) for name in interface.image_fields}
    limits.check_limit(sum(map(len, named.values())), limits.IMAGES_PER_ROW, "images in one row")
    images = {name: tuple(cache.url(image, folder) for image in found) for name, found in named.items()}
    return _checked(Question(texts, images, history))


def option_texts(value: Any) -> list[str]:
    """The options' texts, without letters of their own."""
    listed = list(value.values()) if isinstance(value, Mapping) else as_list(value)
    if len(listed) == 1 and isinstance(listed[0], str):
        listed = listed[0].strip().splitlines()
    options = [as_text(option) for option in listed]
    limits.check_limit(len(options), len(LETTERS), "options")
    if len(options) < 2:
        raise InputError('there are fewer than two options. Write a list as ["first", "second"].')
    marks = [OWN_LETTER.match(option) for option in options]
    if all(mark and mark[1] == letter for mark, letter in zip(marks, LETTERS, strict=False)):
        return [OWN_LETTER.sub("", option, count=1) for option in options]
    return options


def _lettered(options: list[str]) -> str:
    return "\n".join(f"{letter}. {option}" for letter, option in zip(LETTERS, options, strict=False))


def _checked(question: Question) -> Question:
    length = sum(map(len, question.texts.values()))
    earlier = sum(len(content_text(turn["content"])) for turn in question.history) if question.history else 0
    limits.check_limit(length + earlier, limits.ROW_CHARACTERS, "characters in one input")
    if not length and not question.pictures():
        raise InputError("the input is empty")
    return question
