"""Read any number of labels of a known set."""

import re
from collections.abc import Collection, Iterable, Iterator
from typing import Any

import orjson

from evo_mas.tasks.metrics.classes import label_joint
from evo_mas.tasks.metrics.endings import conclusive_part
from evo_mas.tasks.metrics.languages import any_of, phrases
from evo_mas.tasks.metrics.read_json import read_json
from evo_mas.tasks.metrics.read_label import NAMED, LabelReader, label_key, label_reader
from evo_mas.tasks.metrics.statements import MARKER, last_line, without_latex_text
from evo_mas.tasks.metrics.typography import as_typed

_LONGEST_LIST = 20_000
_LONGEST_ITEM = 200
_MOST_WORDS = 3  # of a label that the reply made up; more make it prose
_NONE = frozenset({"[]", *map(label_key, phrases("none"))})
_BULLET = re.compile(r"\A\s*(?:[-*+\u2022]|\d{1,3}[.)]) +")
_REASON = re.compile(r": | [-\u2014] | \(")
_FENCE = re.compile(r"```\w*")
_JOINTS = (
    re.compile(r" \| "),
    re.compile(r"[,;|\u3001\u060c]"),
    re.compile(rf"{any_of('and')}| [&/+] ", re.I),
)
_HEDGE = re.compile(any_of("or"), re.IGNORECASE)
_DECLINED = re.compile(rf"\W*{any_of('negation', 'rejected', 'none')}", re.IGNORECASE)  # "- billing: no"
_TICKED = re.compile(r"\[([ xX])\] (.*)")
_APPLIES = {**dict.fromkeys(phrases("yes"), True), **dict.fromkeys((*phrases("no"), "0"), False)}


def read_tags(reply: str, labels: tuple[str, ...], *, complete: bool = True) -> frozenset[str] | None:
    """The labels given, made-up ones included. Unless `labels` is `complete`, only a list is readable."""
    reader = label_reader(labels)
    text = _FENCE.sub("", without_latex_text(as_typed(reply[-_LONGEST_LIST:]))).replace("**", "").strip()
    if found := read_json(text):
        return _in_object(orjson.loads(found), reader)
    if (ticked := _in_checklist(map(_checklist_item, filter(None, text.splitlines())), reader)) is not None:
        return ticked
    if text and (items := _items(text, reader)) and items <= set(labels):
        return items
    markers = [*MARKER.finditer(text)] or [*NAMED.finditer(text)]
    stated = text[markers[-1].end() :].partition("</")[0].strip(" \n{}") if markers else text
    paragraph = stated.partition("\n\n")[0]
    for part in (stated, paragraph, *((stated.partition("\n")[0],) if markers else ()), last_line(stated)):
        if (tags := _as_list(part, reader, labels)) is not None:
            return tags
    bullets = [line for line in stated.splitlines() if _BULLET.match(line)]
    if bullets:
        return _as_list("\n".join(bullets), reader, labels)
    if not complete or "\n" in paragraph or conclusive_part(paragraph) != paragraph:
        return None
    named = reader.mentioned(paragraph)
    return frozenset(named) if named and not _HEDGE.search(reader.without_labels(paragraph)) else None


def written_tags(tags: Collection[str], labels: tuple[str, ...]) -> str:
    """The known ones in one order, so that equal sets are equal texts."""
    known = label_joint(labels).join(label for label in labels if label in tags)
    return known or ("[]" if label_reader(labels).whole("none") else "none")


def listed_tags(text: str, labels: tuple[str, ...]) -> frozenset[str]:
    """The items of a text that is known to be a list."""
    return _items(text, label_reader(labels))


def _as_list(text: str, reader: LabelReader, labels: tuple[str, ...]) -> frozenset[str] | None:
    """None unless the text is a list that has a known label, or says that there is none."""
    if label_key(text[:_LONGEST_ITEM]) in _NONE and not reader.whole(text):
        return frozenset()
    tags = _items(text, reader)
    unknown = tags.difference(labels)
    is_prose = any(
        len(tag.split()) > _MOST_WORDS or tag.endswith(":") or reader.mentioned(tag) for tag in unknown
    )
    # "not billing" names a label only to reject it.
    given = frozenset(tag for tag in tags if tag not in unknown or reader.without_labels(tag) == tag)
    return None if is_prose or unknown == tags else given


def _items(text: str, reader: LabelReader) -> frozenset[str]:
    if label := reader.whole(text):
        return frozenset([label])
    if text.startswith("[") and text.rstrip(".").endswith("]"):
        text = text.rstrip(".")[1:-1]
    items: set[str] = set()
    for line in text.splitlines():
        bare = _BULLET.sub("", line)
        explained = bare != line and reader.whole(_REASON.split(bare, maxsplit=1)[0])
        if explained and not reader.whole(bare):
            items.update([] if _DECLINED.match(_REASON.split(bare, maxsplit=1)[1]) else [explained])
        else:
            items.update(_split(bare, reader, _JOINTS))
    return frozenset(items)


def _split(text: str, reader: LabelReader, joints: tuple[re.Pattern[str], ...]) -> Iterator[str]:
    """A label may itself hold a comma or an "and"."""
    if label := reader.whole(text) or reader.whole(text.strip().lstrip("#")):
        yield label
    elif joints:
        for part in joints[0].split(text):
            yield from _split(part, reader, joints[1:])
    elif text.strip(" .") and (key := label_key(text[:_LONGEST_ITEM])) not in _NONE:
        words = [reader.whole(word.lstrip("#")) for word in text.split()]
        yield from filter(None, words) if all(words) else [key]


def _checklist_item(line: str) -> tuple[str, str]:
    bare = _BULLET.sub("", line)
    if box := _TICKED.fullmatch(bare):
        return box[2], "no" if box[1] == " " else "yes"
    name, _, verdict = bare.rpartition(":")
    return name, verdict


def _in_checklist(items: Iterable[tuple[str, object]], reader: LabelReader) -> frozenset[str] | None:
    """None unless every item is a name with a yes or a no, and some name is a label."""
    verdicts = {}
    for name, verdict in items:
        if not name or (applies := _APPLIES.get(str(verdict).strip(" .").lower())) is None:
            return None
        verdicts[name] = applies
    if not any(map(reader.whole, verdicts)):
        return None
    return frozenset(reader.whole(name) or name for name, applies in verdicts.items() if applies)


def _in_object(fields: dict[str, Any], reader: LabelReader) -> frozenset[str] | None:
    """Reads {"tags": ["a", "b"]}, {"answer": "a, b"} and {"a": true, "b": false}."""
    if (ticked := _in_checklist(fields.items(), reader)) is not None:
        return ticked
    named = [value for name, value in fields.items() if MARKER.match(f"{name}:") or NAMED.match(f"{name}:")]
    values = named or [value for value in fields.values() if isinstance(value, list)]
    if len(values) != 1:
        return None
    if isinstance(values[0], list):
        return frozenset(reader.whole(str(item)) or str(item) for item in values[0])
    return _items(str(values[0]), reader)
