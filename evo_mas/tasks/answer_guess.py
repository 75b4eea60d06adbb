"""Which column holds the answer."""

from collections.abc import Sequence

from evo_mas.config.task import TaskSettings, is_own_code
from evo_mas.errors import InputError
from evo_mas.tasks import column_names as usual
from evo_mas.tasks.assertions import holds_assertions
from evo_mas.tasks.columns import Columns, listed
from evo_mas.tasks.profile import Column, column_names, numbered_alike, share
from evo_mas.tasks.sample import Sample
from evo_mas.tasks.undecided import Suggestion, undecided
from evo_mas.tasks.values import fold, is_within, unpacked

_POSSIBLE = ("class", "number", "word", "text")  # likeliest first
_MAIN_MEMBERS = ("value", "text", "aliases", "spans")


def needs_no_answer(settings: TaskSettings) -> bool:
    if not isinstance(settings.metric, dict):
        return bool(settings.rubric) or is_own_code(settings.metric)
    return all(
        is_own_code(part.metric) or (part.metric == "judge" and (part.rubric or settings.rubric))
        for part in settings.metric.values()
    )


def holds_tests(column: Column) -> bool:
    return fold(column.name) in usual.TESTS and all("assert" in text for text in column.texts[:5])


def guess_answer(settings: TaskSettings, known: Columns, sample: Sample) -> tuple[str, ...]:
    """A column with a usual name and no rival, or else the only one whose values could be answers."""
    tests = [column.name for column in sample.named(usual.TESTS) if holds_tests(column)]
    if tests and (not settings.metrics or "code" in settings.metrics):
        return (tests[0],)
    optional = needs_no_answer(settings)
    others = [one for one in sample.besides(known.names) if one.kind in _POSSIBLE and not one.sparse]
    named = _named(usual.ANSWERS, known, sample)
    if not named:
        named = _named(usual.WEAKER_ANSWERS, known, sample)
        if named or not optional:
            named += [one for one in others if usual.is_answer_like(one.name) or _names_classes(one)]
    if optional:
        named = [one for one in named if not holds_assertions(one) and fold(one.name) not in usual.TOPICS]
    if not named:
        return () if optional else (_by_values(known, sample),)
    if len(rivals := _distinct([*named, *_rivals(named[0], others, sample)])) > 1:
        raise undecided("several columns could be the answer.", _choices(rivals))
    _check_object(settings, named[0], sample)
    return (named[0].name,)


def _named(names: Sequence[str], known: Columns, sample: Sample) -> list[Column]:
    found = [one for one in sample.named(names) if not any(is_within(one.name, n) for n in known.names)]
    # An empty or constant column of a usual name is a leftover, if a better one stands beside it.
    return [one for one in found if one.kind != "constant" and not one.sparse] or found


def _names_classes(column: Column) -> bool:
    return column.kind == "class" and not usual.CLASS_WORDS.isdisjoint(usual.words_of(column.name))


def _rivals(named: Column, others: Sequence[Column], sample: Sample) -> list[Column]:
    """Some names settle less than others: a category may be a topic, and `correct` a grade."""
    name, inputs = fold(named.name), sample.named(usual.INPUTS)[:1]
    others = [one for one in others if one not in inputs]
    usual_name = named in sample.named((*usual.ANSWERS, *usual.WEAKER_ANSWERS))
    unsure = not (usual_name or usual.has_word(named.name, usual.TRUE_WORDS))  # such as predicted_label
    if unsure or name in usual.TOPICS or (name == "correct" and named.is_flag):
        return [one for one in others if one.kind != "text" or usual.comes_later(one.name)]
    if name == "target" and named.kind == "class" and not all(map(str.isdecimal, named.filled)):
        return [one for one in others if one.kind == "class"]
    if name in ("label", "labels"):
        return [one for one in others if "answer" in usual.words_of(one.name)]
    if named.kind in ("text", "word"):  # beside their grades, some of these answers are wrong ones
        return [one for one in others if _is_grade(one) and sample.place(one.name) > sample.place(named.name)]
    return []


def _is_grade(column: Column) -> bool:
    return column.kind in ("class", "number") and not usual.GRADE_WORDS.isdisjoint(
        usual.words_of(column.name)
    )


def _distinct(columns: Sequence[Column]) -> list[Column]:
    """Without those that only spell an earlier one differently, as a class's number and its name do."""
    kept: list[Column] = []
    for column in columns:
        if not any(_same(earlier, column) for earlier in kept):
            kept.append(column)
    return kept


def _same(one: Column, other: Column) -> bool:
    if is_within(one.name, other.name) or is_within(other.name, one.name) or one.texts == other.texts:
        return True
    pairs = set(zip(one.texts, other.texts, strict=True))
    return one.kind == other.kind == "class" and len(pairs) == len(set(one.texts)) == len(set(other.texts))


def _check_object(settings: TaskSettings, answer: Column, sample: Sample) -> None:
    """An object may be the fields to extract, or one answer with notes on it."""
    members = [one for one in sample.besides([]) if is_within(one.name, answer.name) and one is not answer]
    listed_objects = share(lambda value: isinstance(value, list), answer.values) > 0.5
    wrapped = any(fold(one.name).rpartition(".")[2] in _MAIN_MEMBERS for one in members)
    if members and (wrapped or listed_objects) and not (settings.metric or settings.answer_schema):
        whole: list[Suggestion] = [({"answer": answer.name, "metric": "json"}, "all of its fields")]
        raise undecided(
            f"{answer.name!r} holds objects, and the answer could be one of their fields.",
            _choices([one for one in members if one.filled]) + whole * (not listed_objects),
        )


def _by_values(known: Columns, sample: Sample) -> str:
    free = sample.besides(known.names)
    if asserted := [
        name
        for name in column_names(sample.records)
        if name not in known.names and holds_assertions(sample.column(name))
    ]:
        return asserted[0]  # which is then refused with its own message
    if roles := [one for one in free if one.name.endswith(".role")]:
        raise InputError(
            f"{roles[0].name!r} holds {roles[0].examples[:80]!r}, but a chat's messages have a `content` and "
            "the role system, user, assistant or tool. Change them, or name `input` and `answer`."
        )
    possible = [one for one in free if one.kind in _POSSIBLE and not one.sparse]
    shown = [] if known.input or known.images else _surely_inputs(possible, sample)
    possible = [one for one in possible if not any(is_within(one.name, seen.name) for seen in shown)]
    if len(possible) == 1 and (shown or known.input or known.images):
        only = possible[0]
        # Text before the question is as likely its context.
        if only.kind != "text" or all(sample.place(one.name) < sample.place(only.name) for one in shown):
            return only.name
    if not possible:
        raise _no_answer(free, shown, sample)
    choices = _choices(sorted(possible, key=lambda one: (one.is_flag, _POSSIBLE.index(one.kind))))
    if len(flags := [one.name for one in possible if one.is_flag]) > 2:
        tags: Suggestion = ({"answer": flags, "metric": "tags"}, "a tag for each column that is set")
        choices.insert(min(3, len(possible) - len(flags)), tags)
    for name in dict.fromkeys(one.name.rpartition(".")[0] for one in possible):
        if name and all(isinstance(unpacked(value), dict) for value in sample.column(name).values):
            choices.append(({"answer": name, "metric": "json"}, "all of its fields"))
    raise undecided(f"it is not clear which column is the answer. {_header_hint(sample)}".strip(), choices)


def _surely_inputs(possible: Sequence[Column], sample: Sample) -> list[Column]:
    """The columns with an input's name; else the only text, the only questions, or by far the longest."""
    named = sample.named(usual.INPUTS)[:1]
    contexts = [one for one in sample.named((*usual.PASSAGES, *usual.OTHER_PARTS)) if one.kind == "text"]
    if named or contexts:
        return named + contexts
    texts = [one for one in possible if one.kind == "text"] or [one for one in possible if one.kind == "word"]
    if numbered_alike(texts):
        return texts
    if len(questions := [one for one in texts if one.asks]) == 1:
        return questions
    return [one for one in texts if all(one is other or one.words > 3 * other.words for other in texts)]


def _no_answer(free: Sequence[Column], shown: Sequence[Column], sample: Sample) -> InputError:
    doubt = (
        f"no column holds answers: there are {listed(column_names(sample.records))}. {_header_hint(sample)}"
    )
    unlikely = _choices([one for one in free if one.kind not in ("empty", "constant") and one not in shown])
    return undecided(
        doubt.strip(), [*unlikely, ({"metric": "judge", "rubric": "What a good reply does"}, "")]
    )


def _header_hint(sample: Sample) -> str:
    hint = 'If the file has no header, name its columns: columns = ["text", "label"].'
    return hint if len(sample.records) < 5 else ""


def _choices(columns: Sequence[Column]) -> list[Suggestion]:
    return [({"answer": column.name}, column.examples) for column in columns]
