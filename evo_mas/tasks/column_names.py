"""What columns are usually called. A name only ranks the columns whose values fit."""

import re
from collections.abc import Set
from functools import lru_cache

# Most telling first.
INPUTS = (
    *("question", "problem", "input", "prompt", "text", "query", "instruction", "sentence", "message"),
    *("utterance", "review", "user_input", "inputs"),
)
PASSAGES = ("context", "contexts", "passage", "document", "article", "paragraph", "story")
OTHER_PARTS = ("title", "subject", "body", "premise", "hypothesis")  # of an input, if they hold text
OPTIONS = ("options", "choices.text", "question.choices.text", "choices", "endings", "alternatives")
OPTION_STEMS = ("option", "choice", "alternative", "ending", "answer", "ans", "op", "sol")
IMAGES = ("images", "image", "pages", "frames")
TESTS = ("test_list", "tests", "test")
HISTORIES = ("history", "chat_history", "conversation_history")
CONVERSATIONS = ("conversation_id", "thread_id", "session_id", "dialogue_id", "dialog_id", "chat_id")
WRAPPERS = ("data", "row", "item", "vars", "fields", "inputs", "outputs")  # objects that only hold columns
ANSWERS = (
    *("answer", "answers.text", "answers", "answerKey", "correct_answer", "expected_answer", "label"),
    *("labels", "target", "targets", "ground_truth", "gold", "expected", "expected_output", "ideal"),
)
# These may as well name a topic, or an earlier model's result.
TOPICS = ("intent", "category", "class")
WEAKER_ANSWERS = ("correct", "output", "completion", "response", *TOPICS)
CLASSES = ("label", "labels", *TOPICS)

# Words within a name.
ANSWER_WORDS = frozenset({"answer", "answers", "label", "labels", "target", "gold", "expected", "truth"})
SET_WORDS = frozenset({"label", "labels", "tags", "topics", "categories", "classes", "intents", "genres"})
TRUE_WORDS = frozenset({"gold", "expected", "truth", "true", "correct"})
CLASS_WORDS = frozenset({"label", *TOPICS})
GRADE_WORDS = frozenset({"correct", "score", "rating", "grade", "verdict", "hallucination", "hallucinated"})
WRONG_WORDS = frozenset({"incorrect", "wrong", "distractor", "distractors"})
# Notes on a row, which are no part of its question.
METADATA_WORDS = frozenset(
    {"source", "dataset", "subset", "split", "type", "category", "subject", "level", "difficulty", "config"}
    | {"annotator", "author", "user", "username", "created", "updated", "timestamp", "version", "meta"}
    | {"metadata"}
)
# Text that leads to the answer, which agents must not see.
WORKING_WORDS = frozenset(
    {"solution", "solutions", "rationale", "explanation", "reasoning", "cot", "equation", "formula"}
    | {"supporting", "assert"}
)
# Somebody's reply to the input: it may be the answer, or the thing to be judged.
REPLY_WORDS = ANSWER_WORDS | {
    "reply",
    "replies",
    "response",
    "responses",
    "output",
    "completion",
    "prediction",
    "predicted",
    "pred",
}

_WORD = re.compile(r"[A-Z]?[^\W\d_A-Z]+|[A-Z]+(?![a-z])|\d+")


@lru_cache(maxsize=4096)
def words_of(name: str) -> tuple[str, ...]:
    """Of the last step of a dotted name: `meta.bestAnswer2` gives best, answer and 2."""
    return tuple(word.casefold() for word in _WORD.findall(name.rpartition(".")[2] or name))


def has_word(name: str, words: Set[str]) -> bool:
    return any(not words.isdisjoint(words_of(step)) for step in name.split("."))


def is_answer_like(name: str) -> bool:
    return not ANSWER_WORDS.isdisjoint(words_of(name))


def is_reply_like(name: str) -> bool:
    """A `target` is a reply, but a `target_language` is not."""
    qualifies = words_of(name)[:1] == ("target",) and len(words_of(name)) > 1
    return has_word(name, REPLY_WORDS - {"target"} if qualifies else REPLY_WORDS)


def comes_later(name: str) -> bool:
    """Whether the name is that of a text written once the input was known."""
    return has_word(name, WORKING_WORDS | REPLY_WORDS)
