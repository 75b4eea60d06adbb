"""Which columns hold the input and the answer."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product, takewhile
from string import ascii_lowercase
from typing import Any

from evo_mas.config.task import TaskSettings
from evo_mas.errors import InputError
from evo_mas.spelling import suggest
from evo_mas.tasks.formats.grid import Layout
from evo_mas.tasks.values import as_list, fold, is_blank, look_up

Record = Mapping[str, Any]

# The usual names, most telling first.
_INPUTS = ("question", "problem", "input", "prompt", "text", "query", "instruction", "sentence", "message")
_CONTEXTS = ("context", "passage", "document", "article")
_OPTIONS = ("options", "choices.text", "choices")
_OPTION_NUMBERS = tuple(str(number) for number in range(1, 27))
_IMAGES = ("images", "image", "pages", "frames")
_TESTS = ("test_list", "tests", "test")
_ANSWERS = (
    "answer",
    "answers.text",
    "answers",
    "answerKey",
    "correct_answer",
    "expected_answer",
    "label",
    "target",
    "ground_truth",
    "gold",
    "expected",
    "expected_output",
    "correct",
)
_WEAKER_ANSWERS = ("output", "intent", "category", "class")
_IMAGE_NAME = re.compile(r"^data:image/|\.(png|jpe?g|webp|gif)$", re.IGNORECASE)
_SAMPLE = 200


class UnknownColumns(InputError):
    """The settings leave a column open, and none has a usual name."""


@dataclass(frozen=True)
class Columns:
    input: tuple[str, ...]
    options: tuple[str, ...]  # one column that holds a list, or a column for each option
    images: tuple[str, ...]
    answer: tuple[str, ...]
    group: str | None

    @property
    def option_field(self) -> str | None:
        return "options" if len(self.options) > 1 else next(iter(self.options), None)

    def check(self, records: Sequence[Record]) -> None:
        group = [self.group] if self.group else []
        for name in (*self.input, *self.options, *self.images, *self.answer, *group):
            if not any(name in record or look_up(record, name) is not None for record in records):
                known = column_names(records)
                raise InputError(f"there is no column {name!r} among {_listed(known)}.{suggest(name, known)}")


def layout_of(settings: TaskSettings) -> Layout:
    named = (*(settings.input or ()), *(settings.images or ()), *(settings.answer or ()))
    usual = (*(() if settings.input else _INPUTS), *(() if settings.answer else _ANSWERS))
    return Layout(settings.sheet, settings.columns, frozenset(map(fold, (*named, *usual))))


def column_names(records: Sequence[Record]) -> list[str]:
    return list(dict.fromkeys(name for record in records[:_SAMPLE] for name in record))


def choose_columns(settings: TaskSettings, records: Sequence[Record]) -> Columns:
    """What the settings name, and the usual names for the rest."""
    sample = records[:_SAMPLE]
    answer = usual_answer(settings, sample) if settings.answer is None else settings.answer
    options = _options(settings, sample) if settings.options is None else settings.options
    images = _images(sample) if settings.images is None else settings.images
    taken = {*answer, *options, *images}
    inputs = usual_inputs(sample, taken, answer) if settings.input is None else settings.input
    inputs = tuple(name for name in inputs if name not in (*options, *images))
    if not inputs and not images:
        raise UnknownColumns(_unknown("input", sample))
    if not answer and not _needs_no_answer(settings):
        raise UnknownColumns(_unknown("answer", sample))
    for name, hidden in product(inputs, answer):
        if settings.metric != "code" and f"{fold(hidden)}.".startswith(f"{fold(name)}."):
            raise InputError(
                f"the input {name!r} holds the answer {hidden!r}, so agents would be shown the answer"
            )
    return Columns(inputs, options, images, answer, settings.group)


def holds_tests(name: str, sample: Sequence[Record]) -> bool:
    return fold(name) in _TESTS and all("assert" in str(look_up(record, name)) for record in sample[:5])


def holds_images(name: str, sample: Sequence[Record]) -> bool:
    found = [image for record in sample for image in as_list(look_up(record, name))]
    return bool(found) and all(
        _IMAGE_NAME.search(image.strip())
        if isinstance(image, str)
        else isinstance(image, bytes)
        or hasattr(image, "getbands")
        or (isinstance(image, dict) and "bytes" in image)
        for image in found
    )


def _present(names: Iterable[str], sample: Sequence[Record]) -> tuple[str, ...]:
    return tuple(name for name in names if any(not is_blank(look_up(record, name)) for record in sample))


def usual_answer(settings: TaskSettings, sample: Sequence[Record]) -> tuple[str, ...]:
    if settings.metric in (None, "code"):
        tests = tuple(name for name in _TESTS if holds_tests(name, sample))
        if tests:
            return tests[:1]
    free = [name for name in (*_ANSWERS, *_WEAKER_ANSWERS) if name not in (settings.input or ())]
    return _present(free, sample)[:1]


def _options(settings: TaskSettings, sample: Sequence[Record]) -> tuple[str, ...]:
    if settings.metric not in (None, "choice"):
        return ()
    if listed := _present(_OPTIONS, sample):
        return listed[:1]
    return lettered_columns(sample, expected=bool(settings.metric))


def lettered_columns(sample: Sequence[Record], *, expected: bool) -> tuple[str, ...]:
    """A column for each option. Unless options are `expected`, a bare A and B could be anything."""
    names = {fold(name): name for name in column_names(sample)}
    prefixes = ("option_", "option", "choice_", "choice")
    for prefix, marks in [("", ascii_lowercase), *product(prefixes, (ascii_lowercase, _OPTION_NUMBERS))]:
        lettered = tuple(names[key] for key in takewhile(names.__contains__, (prefix + x for x in marks)))
        if len(lettered) > (1 if prefix or expected else 2):
            return lettered
    return ()


def with_options(record: Record, columns: Sequence[str]) -> Record:
    """Gathers options that have a column each into one list, as a deployed team takes them."""
    if len(columns) < 2:
        return record
    options = [look_up(record, name) for name in columns]
    while options and is_blank(options[-1]):
        options.pop()
    return {**record, "options": options}


def _images(sample: Sequence[Record]) -> tuple[str, ...]:
    return tuple(name for name in _IMAGES if holds_images(name, sample))


def usual_inputs(sample: Sequence[Record], taken: set[str], answer: tuple[str, ...]) -> tuple[str, ...]:
    main = _present((name for name in _INPUTS if name not in taken), sample)
    if "instruction" in main and "input" in main:
        return ("instruction", "input")
    contexts = (*_CONTEXTS, "text") if main[:1] == ("question",) else _CONTEXTS
    context = _present((name for name in contexts if name not in taken), sample)
    # MBPP names the function to write only in its tests, so one is shown and the others stay hidden.
    example = ("test_list.0",) if answer == ("test_list",) else ()
    return (*context, *main[:1], *example) if main else ()


def _needs_no_answer(settings: TaskSettings) -> bool:
    own_function = callable(settings.metric) or ":" in str(settings.metric)
    return own_function or bool(settings.rubric)


def _unknown(setting: str, sample: Sequence[Record]) -> str:
    names = column_names(sample)
    empty = [name for name in names if not _present([name], sample)]
    hint = (
        'A dotted name reaches inside one, as in "doc.title" or "messages.0.content"'
        if any(isinstance(value, list | dict) for value in sample[0].values())
        else 'If those are data and the file has no header, name its columns: columns = ["text", "label"]'
    )
    nothing = f"nothing is in {_listed(empty)}; " if empty else ""
    return f"{nothing}set `{setting}` in [task] to one of the columns {_listed(names)}. {hint}"


def _listed(names: Sequence[str]) -> str:
    return ", ".join(repr(name[:40]) for name in names[:30])
