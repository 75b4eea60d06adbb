"""Take conversations apart into a question, its earlier turns, its answer and the prompt in use."""

import logging
from collections.abc import Sequence
from contextlib import suppress

from evo_mas.errors import InputError
from evo_mas.models.call import Message
from evo_mas.tasks.chats import (
    Chat,
    chat_of,
    content_text,
    history_of,
    instructions_of,
    plain_reply,
    turns_in,
    without_instructions,
)
from evo_mas.tasks.columns import Columns, with_options
from evo_mas.tasks.values import Record, look_up, unpacked

log = logging.getLogger(__name__)

IMAGE_FIELD = "images"
_SYSTEM_FIELDS = ("system", "instructions")  # of requests that keep it outside their messages


class Conversations:
    """A system message that the rows share is the prompt. One that varies is part of each row's history."""

    def __init__(self, columns: Columns, records: Sequence[Record]) -> None:
        self._columns = columns
        self.shared: tuple[Message, ...] = ()
        self.has_images = False
        openings: list[tuple[Message, ...]] = []
        bare = 0
        for record in records if columns.chat or columns.history else ():
            with suppress(InputError):  # reported with its row later
                chat = self._chat(record)
                self.has_images |= bool(chat.images)
                bare += not (opening := instructions_of(chat.history))
                if len(openings) < 2 and opening not in ((), *openings):
                    openings.append(opening)
        # A few rows' system message must not become every row's prompt.
        is_rare = columns.chat and 2 * bare > len(records)
        self.row_instructions = len(openings) > (0 if is_rare else 1)
        if openings and not self.row_instructions:
            self.shared = tuple(turn | {"content": content_text(turn["content"])} for turn in openings[0])
        elif openings:
            log.warning(
                "The system message differs between rows, so each row's is sent after the agent's own."
            )

    def parts(self, record: Record) -> tuple[Record, tuple[Message, ...]]:
        """The record with plain text for its question and answer, and the earlier turns."""
        columns = self._columns
        if not (columns.chat or columns.history):
            return with_options(record, columns.options), ()
        chat = self._chat(record)
        history = chat.history if self.row_instructions else without_instructions(chat.history)
        if not columns.chat:
            return with_options(record, columns.options), history
        plain: dict[str, object] = {columns.input[0]: chat.text, IMAGE_FIELD: chat.images}
        for name, own in zip(columns.answer, self.plain_columns.answer, strict=True):
            plain[own] = plain_reply(look_up(record, name))
        return {**record, **plain}, history

    @property
    def plain_columns(self) -> Columns:
        """The columns of what `parts` gives."""
        columns = self._columns
        if not columns.chat:
            return columns
        answer = tuple(f"{name}.reply" if name in columns.input else name for name in columns.answer)
        return Columns(columns.input, (), (IMAGE_FIELD,) * self.has_images, answer, columns.group, chat=True)

    def _chat(self, record: Record) -> Chat:
        if self._columns.history:
            return Chat(history_of(look_up(record, self._columns.history)), "", ())
        name = self._columns.input[0]
        turns = turns_in(look_up(record, name))
        request = unpacked(look_up(record, name.rpartition(".")[0])) if "." in name else record
        fields = (request.get(field) for field in _SYSTEM_FIELDS) if isinstance(request, dict) else ()
        system = [{"role": "system", "content": content_text(text)} for text in fields if text]
        return chat_of(turns and system + turns)
