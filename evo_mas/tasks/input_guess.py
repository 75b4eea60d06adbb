"""Which columns agents must see. One too few leaves no way to answer; one too many may give it away."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from evo_mas.config.task import TaskSettings
from evo_mas.errors import InputError
from evo_mas.tasks import column_names as usual
from evo_mas.tasks.answer_guess import holds_tests
from evo_mas.tasks.columns import Columns, listed
from evo_mas.tasks.profile import Column, column_names, numbered_alike, share
from evo_mas.tasks.sample import Sample
from evo_mas.tasks.undecided import Suggestion, undecided
from evo_mas.tasks.values import fold, is_within

_SHORT = ("class", "number", "word")


def guess_inputs(settings: TaskSettings, known: Columns, sample: Sample) -> Columns:
    free = sample.besides(known.names)
    answer = sample.column(known.answer[0]) if known.answer else None
    shown = _named(known, sample) or _by_values(known, free, sample)
    _check_one_a_row(shown, answer, sample)
    if answer and holds_tests(answer):
        # Tests that are listed may be all that names the function to write, so the first is shown.
        example = (f"{answer.name}.0",) if fold(answer.name) == "test_list" else ()
        return replace(known, input=(*(one.name for one in shown), *example))
    others = [one for one in free if not any(is_within(one.name, seen.name) for seen in shown)]
    if settings.images is None and not known.images:
        known = replace(known, images=tuple(one.name for one in others if one.kind == "images"))
    if not (known.options or settings.metric):
        _check_no_wrong_options(shown, others)
    others = [one for one in others if not _is_working(one, answer)]
    needed = [one for one in others if one.kind == "text" and _is_needed(one, shown, answer, sample)]
    shown = _in_order(shown, needed, sample)
    if doubtful := [
        one for one in others if one not in needed and _may_be_needed(one, shown, answer, sample)
    ]:
        raise _which(shown, doubtful, sample)
    return replace(known, input=tuple(one.name for one in shown))


def _check_one_a_row(shown: Sequence[Column], answer: Column | None, sample: Sample) -> None:
    """A row may list a class's examples, or several questions beside as many answers."""
    if answer is None:
        return
    for column in sample.besides([answer.name]):
        listed_texts = all(isinstance(one, list) and one and isinstance(one[0], str) for one in column.values)
        if "." in column.name or not (listed_texts and column.holds_lists):
            continue
        examples = list(shown) == [column] and len(set(answer.texts)) == len(answer.texts)
        if examples or (answer.holds_lists and (column.asks or fold(column.name) == "questions")):
            together = [one.name for one in shown if one is not column] + [column.name]
            raise undecided(
                f"each row lists several texts in {column.name!r}.",
                [
                    ({"rows": column.name}, "each is a row of its own"),
                    ({"input": together}, "they are one input"),
                ],
            )


def _check_no_wrong_options(shown: Sequence[Column], others: Sequence[Column]) -> None:
    """Shown in the file's order, the right option would always have the same letter."""
    if wrong := [one.name for one in others if usual.has_word(one.name, usual.WRONG_WORDS) and one.filled]:
        raise undecided(
            f"wrong options are kept apart from the right one, in {listed(wrong)}. For multiple choice, "
            "put all options in one column, shuffled.",
            [({"input": [one.name for one in shown]}, "agents answer without options")],
        )


def _is_working(column: Column, answer: Column | None) -> bool:
    """A reply is an attempt at the answer, unless the answer is a class or a score, which may judge it."""
    if usual.has_word(column.name, usual.WORKING_WORDS):
        return True
    if not usual.is_reply_like(column.name):
        return column.sparse and usual.has_word(column.name, {"note", "notes", "comment", "comments"})
    if answer is None or column.kind != "text" or column.sparse:
        return True
    return answer.kind != "class" and (answer.kind != "number" or "answer" in usual.words_of(answer.name))


def _named(known: Columns, sample: Sample) -> list[Column]:
    def free(names: Sequence[str]) -> list[Column]:
        found = sample.named(names)
        return [one for one in found if not any(is_within(name, one.name) for name in known.names)]

    mains = [one for one in free(usual.INPUTS) if one.kind != "id"] or free(usual.INPUTS)
    by_name = {fold(one.name): one for one in mains}
    if "instruction" in by_name and "input" in by_name:
        return [by_name["instruction"], by_name["input"]]
    beside = ("text", "sentence") if mains and fold(mains[0].name) == "question" else ()
    # A title or a subject is often only a name for a group of rows.
    parts = list(filter(_is_own_text, free(usual.OTHER_PARTS)))
    return free((*usual.PASSAGES, *beside)) + parts + mains[:1]


def _is_own_text(column: Column) -> bool:
    return column.kind == "text" or (column.kind == "word" and column.words > 1.5)


def _by_values(known: Columns, free: Sequence[Column], sample: Sample) -> list[Column]:
    """The only text, the only questions, or texts that are numbered alike."""
    filled = [one for one in free if not one.sparse]
    texts = [one for one in filled if one.kind == "text"]
    texts = [one for one in texts if not usual.comes_later(one.name)] or texts
    if not texts and (known.images or any(one.kind == "images" for one in free)):
        return []
    texts = texts or [one for one in filled if one.kind == "word"]
    if len(texts) == 1 or numbered_alike(texts):
        return texts
    if len(questions := [one for one in texts if one.asks]) == 1:
        return questions
    possible = texts or [one for one in filled if one.kind != "constant"]
    if not possible:
        raise InputError(f"no column is left for the input among {listed(column_names(sample.records))}")
    together: list[Suggestion] = [({"input": [one.name for one in possible]}, "all of them")]
    alone: list[Suggestion] = [({"input": one.name}, one.examples) for one in possible]
    raise undecided("it is not clear which columns are the input.", together * (len(alone) > 1) + alone)


def _is_needed(column: Column, shown: Sequence[Column], answer: Column | None, sample: Sample) -> bool:
    """Text that leads up to a question, or without which the same input has different answers."""
    if usual.comes_later(column.name) or (answer and _gives_away(column, shown, answer)):
        return False
    leads_up = any(
        (one.asks or fold(one.name) == "question") and sample.place(column.name) < sample.place(one.name)
        for one in shown
    )
    return leads_up or (answer is not None and _tells_apart(column, shown, answer))


def _may_be_needed(column: Column, shown: Sequence[Column], answer: Column | None, sample: Sample) -> bool:
    if column.kind == "text":
        return True
    if answer and column.kind == answer.kind == "date":  # such as the day that "tomorrow" counts from
        return _stands_between(column, shown, answer, sample)
    if column.kind not in _SHORT or answer is None or _determines(column, answer):
        return False
    if not (column.sparse or usual.has_word(column.name, usual.METADATA_WORDS)) and (
        _stands_between(column, shown, answer, sample) or _predicts(column, answer)
    ):
        return True
    if column.kind == answer.kind == "number" and sample.place(column.name) < sample.place(answer.name):
        return True  # an operand, perhaps
    # Such as the word whose sense is asked for, or the aspect whose sentiment is.
    points = column.kind == "word" and _occurs(column, shown) > 0.8
    return points or (column.holds_lists and column.kind == "word") or _tells_apart(column, shown, answer)


def _stands_between(column: Column, shown: Sequence[Column], answer: Column, sample: Sample) -> bool:
    """Files tend to list a question's parts, then its answer, then notes."""
    place = sample.place(column.name)
    return place < sample.place(answer.name) and any(sample.place(one.name) < place for one in shown)


def _predicts(column: Column, answer: Column) -> bool:
    """Whether the answers of other rows with the same value beat the commonest answer by far."""
    if not column.kind == answer.kind == "class":
        return False
    by_value: defaultdict[str, Counter[str]] = defaultdict(Counter)
    rows = list(zip(column.texts, answer.texts, strict=True))
    for value, text in rows:
        by_value[value][text] += 1

    def is_guessed(row: tuple[str, str]) -> bool:
        counts = by_value[row[0]]
        return counts[row[1]] - 1 > max((n for text, n in counts.items() if text != row[1]), default=0)

    commonest = max(Counter(answer.texts).values()) / len(rows)
    return share(is_guessed, rows) > commonest + max(0.15, 1.5 / len(rows) ** 0.5)


def _gives_away(column: Column, shown: Sequence[Column], answer: Column) -> bool:
    return _occurs(answer, [column]) > max(0.5, _occurs(answer, shown) + 0.2)


def _occurs(part: Column, wholes: Sequence[Column]) -> float:
    """The share of rows in which the one value is a passage of the others."""

    def found(row: int) -> bool:
        passage = re.escape(part.texts[row].partition("\n")[0][:200])
        texts = (whole.texts[row] for whole in wholes)
        return bool(passage) and any(
            re.search(rf"(?<![A-Za-z\d]){passage}(?![A-Za-z\d])", text) for text in texts
        )

    return share(found, range(min(len(part.texts), 60)))


def _tells_apart(column: Column, shown: Sequence[Column], answer: Column) -> bool:
    before = _clashes(shown, answer)
    return before > 0.2 and _clashes([*shown, column], answer) <= before / 4


def _determines(column: Column, answer: Column) -> bool:
    return column.kind == "class" and not _clashes([column], answer)


def _clashes(inputs: Sequence[Column], answer: Column) -> float:
    """The share of rows whose input has another answer in another row."""
    keys = [tuple(one.texts[row] for one in inputs) for row in range(len(answer.texts))]
    answers = defaultdict(set)
    for key, text in zip(keys, answer.texts, strict=True):
        answers[key].add(text)
    return share(lambda key: len(answers[key]) > 1, keys) if inputs else 0


def _in_order(shown: Sequence[Column], more: Sequence[Column], sample: Sample) -> list[Column]:
    return sorted([*shown, *more], key=lambda one: sample.place(one.name)) if more else list(shown)


def _which(shown: Sequence[Column], doubtful: Sequence[Column], sample: Sample) -> InputError:
    def names(more: Sequence[Column]) -> list[str]:
        return [one.name for one in _in_order(shown, more, sample)]

    choices: list[Suggestion] = [({"input": names([one])}, f"{one.name}: {one.examples}") for one in doubtful]
    choices += [
        ({"input": names([]), "options": one.name}, "as lettered options")
        for one in doubtful
        if one.holds_lists
    ]
    if len(doubtful) > 1:
        choices.insert(0, ({"input": names(doubtful)}, "all of them"))
    if shown:
        choices.insert(1, ({"input": names([])}, "nothing more"))
    unsure = listed([one.name for one in doubtful])
    return undecided(f"agents may need {unsure} to answer, or it may give the answer away.", choices)
