"""Whether a row is a conversation, and where its answer and its earlier turns are."""

from dataclasses import replace

from evo_mas.config.task import TaskSettings
from evo_mas.tasks import column_names as usual
from evo_mas.tasks.answer_guess import guess_answer, needs_no_answer
from evo_mas.tasks.chats import content_text, reply_paths, turns_in
from evo_mas.tasks.columns import Columns
from evo_mas.tasks.profile import Column, share
from evo_mas.tasks.sample import Sample
from evo_mas.tasks.undecided import Suggestion, undecided
from evo_mas.tasks.values import as_text, is_within


def guess_chat(settings: TaskSettings, given: Columns, sample: Sample) -> Columns | None:
    """None if the rows are not conversations. A finished one with an answer of its own is a transcript."""
    chat = None if given.history or given.images or given.options else _chat_column(given, sample)
    if chat is None:
        return None
    found = replace(given, input=(chat.name,), chat=True)
    if group := sample.named(usual.CONVERSATIONS):
        found = replace(found, group=given.group or group[0].name)
    finished = share(lambda turns: turns[-1]["role"] == "assistant", chat.chats) > 0.5
    if given.answer:
        replies = [as_text(content_text(turns[-1]["content"])) for turns in chat.chats]
        is_last_turn = (
            is_within(given.answer[0], chat.name) or replies == sample.column(given.answer[0]).texts
        )
        return found if is_last_turn or not finished else None
    if finished:
        _check_no_rival(chat, sample)
        return replace(found, answer=(chat.name,))
    paths = [path for path in reply_paths(sample.records[0]) if not is_within(path, chat.name)]
    if not paths:
        return replace(found, answer=guess_answer(settings, found, sample))
    answers = [*sample.named(usual.ANSWERS), *map(sample.column, paths)]
    if len({one.name for one in answers}) > 1 and not needs_no_answer(settings):
        choices: list[Suggestion] = [({"answer": one.name}, one.examples) for one in answers]
        raise undecided("several replies could be the answer.", choices)
    return replace(found, answer=(answers[0].name,))


def guess_history(settings: TaskSettings, given: Columns, sample: Sample) -> str | None:
    if settings.input is not None:
        return None
    named = [one for one in sample.named(usual.HISTORIES) if _holds_turns(one)]
    chats = [
        one for one in sample.besides(given.names) if one.kind == "chat" and not usual.comes_later(one.name)
    ]
    return next(
        (one.name for one in (*named, *chats) if not any(is_within(n, one.name) for n in given.names)), None
    )


def _holds_turns(column: Column) -> bool:
    pairs = (value for value in column.values if isinstance(value, list) and value)
    return bool(column.chats) or any(isinstance(value[0], list) for value in pairs)


def _chat_column(given: Columns, sample: Sample) -> Column | None:
    if given.input:
        column = sample.column(given.input[0])
        return column if len(given.input) == 1 and column.kind == "chat" else None
    chats = [
        one
        for one in sample.columns
        if one.kind == "chat" and any(turn["role"] == "user" for turns in one.chats for turn in turns)
    ]
    named = (one for one in sample.named(usual.INPUTS) if not one.chats and one.kind != "constant")
    asked = [one for one in named if not any(is_within(chat.name, one.name) for chat in chats)]
    if not chats or (asked and not _repeats(asked[0], chats[0])):
        return None  # a question stands beside them, so they are its history
    if len(chats) > 1:
        raise undecided(
            "there are several conversations in a row.", [({"input": one.name}, "") for one in chats]
        )
    return chats[0]


def _repeats(question: Column, chat: Column) -> bool:
    def said(row: int) -> bool:
        turns = turns_in(chat.values[row]) or []
        return any(as_text(content_text(turn["content"])) == question.texts[row] for turn in turns)

    return share(said, range(len(chat.values))) > 0.5


def _check_no_rival(chat: Column, sample: Sample) -> None:
    replies = [as_text(content_text(turns[-1]["content"])) for turns in chat.chats]
    rivals = [one for one in sample.named(usual.ANSWERS) if one.kind != "constant" and one.texts != replies]
    if rivals:
        choices: list[Suggestion] = [({"answer": chat.name}, "the last assistant turn")]
        choices += [
            ({"input": chat.name, "answer": one.name}, f"about the whole transcript: {one.examples}")
            for one in rivals
        ]
        raise undecided("the answer could be the last assistant turn, or a column beside it.", choices)
