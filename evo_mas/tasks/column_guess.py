"""Settle the columns that a task leaves out, or ask."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import product

from evo_mas.config.task import TaskSettings
from evo_mas.errors import InputError
from evo_mas.tasks import column_names as usual
from evo_mas.tasks.answer_guess import guess_answer, needs_no_answer
from evo_mas.tasks.chat_guess import guess_chat, guess_history
from evo_mas.tasks.columns import Columns, check_columns, lettered_columns
from evo_mas.tasks.input_guess import guess_inputs
from evo_mas.tasks.profile import Column, share
from evo_mas.tasks.prompt_file import Prompt
from evo_mas.tasks.sample import Sample
from evo_mas.tasks.values import Record, as_list, as_text, fold, is_within


def choose_columns(settings: TaskSettings, records: Sequence[Record], prompt: Prompt | None) -> Columns:
    """The prompt's placeholders are the inputs, unless the settings name those."""
    if prompt:
        prompt.check_columns(records)
    placeholders = prompt.placeholders if prompt else ()
    given = Columns(
        settings.input or placeholders,
        settings.options or (),
        settings.images or (),
        settings.answer or (),
        settings.group,
        settings.history,
    )
    check_columns(given.names, records)
    sample = Sample(records)
    if chat := guess_chat(settings, given, sample):
        return chat
    found = replace(given, history=settings.history or guess_history(settings, given, sample))
    if settings.images is None:
        images = (column.name for column in sample.named(usual.IMAGES) if column.kind == "images")
        found = replace(found, images=_as_spelt(images, given.input))
    if settings.options is None and (not settings.metrics or "choice" in settings.metrics):
        options = _as_spelt(_named_options(settings, sample), given.input)
        laid_out = len(options) > 1 and options[0] in placeholders  # by the template itself
        found = replace(found, options=() if laid_out else options)
    if settings.answer is None:
        found = replace(found, answer=guess_answer(settings, found, sample))
    if settings.options is None and not found.options and not settings.metrics and not given.input:
        found = replace(found, options=_options_by_value(found, sample))
    if not given.input and settings.input is None:
        found = guess_inputs(settings, found, sample)
    inputs = tuple(name for name in found.input if name not in (*found.options, *found.images))
    found = replace(found, input=inputs)
    _check(settings, found)
    return found


def _as_spelt(names: Iterable[str], given: Sequence[str]) -> tuple[str, ...]:
    spellings = {fold(name): name for name in given}
    return tuple(spellings.get(fold(name), name) for name in names)


def _named_options(settings: TaskSettings, sample: Sample) -> tuple[str, ...]:
    if listed := [column for column in sample.named(usual.OPTIONS) if not column.sparse]:
        return (listed[0].name,)
    lettered = lettered_columns(sample.records, expected=bool(settings.metric))
    # answer1 and answer2 are options only if another column says which is right.
    answered = settings.answer or sample.named((*usual.ANSWERS, *usual.WEAKER_ANSWERS))
    if any(name in (settings.answer or ()) for name in lettered):
        return ()
    return lettered if answered or not any(usual.is_answer_like(name) for name in lettered) else ()


def _options_by_value(found: Columns, sample: Sample) -> tuple[str, ...]:
    """A column of lists, of which the answer is always one item."""
    if len(found.answer) != 1:
        return ()
    answers = sample.column(found.answer[0]).texts

    def offers(column: Column) -> bool:
        lists = (
            [as_text(item) for item in as_list(value) if isinstance(item, str)] for value in column.values
        )
        return (
            share(lambda row: len(row[0]) > 1 and row[1] in row[0], list(zip(lists, answers, strict=True)))
            > 0.95
        )

    free = (column for column in sample.besides(found.names) if not usual.is_answer_like(column.name))
    return tuple(column.name for column in free if offers(column))[:1]


def _check(settings: TaskSettings, columns: Columns) -> None:
    if not columns.input and not columns.images:
        raise InputError("agents would see nothing: name a column under `input`")
    if not columns.answer and not needs_no_answer(settings):
        raise InputError("name a column under `answer`, or give the judge a `rubric`")
    shown = (*columns.input, *filter(None, [columns.history]))
    for name, hidden in product(shown, columns.answer):
        if "code" not in settings.metrics and is_within(hidden, name):
            raise InputError(
                f"the input {name!r} holds the answer {hidden!r}, so agents would be shown the answer"
            )
