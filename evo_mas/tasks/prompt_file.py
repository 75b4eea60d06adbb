"""The prompt in use today: a text, a template or a list of chat messages."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evo_mas.config.task import TaskSettings
from evo_mas.errors import InputError
from evo_mas.files import located, read_text
from evo_mas.spelling import suggest
from evo_mas.tasks.columns import has_column, listed
from evo_mas.tasks.formats.json_text import parse_json
from evo_mas.tasks.profile import column_names
from evo_mas.tasks.values import Record, fold
from genomes.genome import GenomeError
from genomes.template import placeholders, templated_agent

_SINGLE_BRACES = re.compile(r"(?<!\{)\{([^{}\n]{1,200})\}(?!\})")


@dataclass(frozen=True)
class Prompt:
    text: str  # of a chat, its contents joined
    messages: tuple[dict[str, Any], ...] = ()

    @classmethod
    def of_chat(cls, messages: Sequence[dict[str, Any]]) -> "Prompt":
        return cls("\n\n".join(message["content"] for message in messages), tuple(messages))

    @property
    def placeholders(self) -> tuple[str, ...]:
        return placeholders(self.text)

    def check_filled(self, fields: Sequence[str]) -> None:
        if unfilled := [name for name in self.placeholders if name not in fields]:
            raise InputError(
                f"the prompt has {{{{{unfilled[0]}}}}}, but the text inputs are {listed(fields)}. "
                "Add it to `input` as the prompt spells it, or leave `input` out."
            )

    def check_columns(self, records: Sequence[Record]) -> None:
        """What is not filled in would be sent to the model by name."""
        known = column_names(records)
        for name in self.placeholders:
            if not has_column(name, records):
                hint = suggest(name, known)
                raise InputError(f"the prompt's {{{{{name}}}}} names no column among {listed(known)}.{hint}")
        for name in _SINGLE_BRACES.findall(self.text):
            if fold(name) in map(fold, known):
                raise InputError(
                    f"the prompt has {{{name}}} in single braces, which is sent as it is. "
                    f"Write {{{{{name}}}}} to fill in the column, or reword it."
                )


def read_prompt(settings: TaskSettings, folder: Path) -> Prompt | None:
    if settings.prompt is None:
        return None
    is_sentence = " " in settings.prompt and not re.search(r"\.\w+\Z", settings.prompt)
    if ("\n" in settings.prompt or is_sentence) and not os.path.exists(folder / settings.prompt):
        raise InputError('[task] prompt names a file, such as "current.txt". Put the text in that file.')
    with located(path := folder / settings.prompt):
        text = read_text(path).rstrip("\n")
        if not text.strip():
            raise InputError("the prompt file is empty")
        return _chat_prompt(parse_json(text)) if path.suffix.lower() == ".json" else Prompt(text)


def _chat_prompt(document: Any) -> Prompt:
    messages = document.get("messages") if isinstance(document, dict) else document
    if not (isinstance(messages, list) and all(isinstance(message, dict) for message in messages)):
        raise InputError('a .json prompt is a list of messages such as {"role": "system", "content": "..."}')
    try:
        templated_agent("Baseline", messages)
    except GenomeError as error:
        raise InputError(str(error)) from None
    return Prompt.of_chat(messages)
