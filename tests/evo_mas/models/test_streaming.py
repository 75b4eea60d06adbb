import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evo_mas.errors import RequestRejected
from evo_mas.models.reasoning import without_reasoning
from evo_mas.models.streaming import TextStream
from tests.support.calling import question
from tests.support.endpoint import error, in_turn, streamed

REASONED = [
    "<think>7?</think>\n\nIt is 42.",
    "[THINK]7?[/THINK]It is 42.",
    "<|channel|>analysis<|message|>7?<|end|><|start|>assistant<|channel|>final<|message|>It is 42.",
    "analysisMaybe 7?assistantfinalIt is 42.",
]


@pytest.fixture
def stream(exchange):
    def stream(script, **settings):
        pieces = []
        (reply,), _, _ = exchange(script, [question(on_text=pieces.append)], **settings)
        return pieces, reply

    return stream


def test_text_comes_in_pieces_with_its_usage_and_whole_when_stored(stream):
    pieces, reply = stream(lambda body: streamed("It", " is ", "42.\n") if body["stream"] else "no")
    assert (pieces, reply.text, reply.estimated) == (["It", " is", " 42."], "It is 42.", False)
    assert stream(lambda body: "unused")[0] == ["It is 42."]


@pytest.mark.parametrize("ending", [(), ({"error": {"message": "Overloaded"}},), ([1],)])
def test_a_retry_does_not_repeat_text(stream, ending):
    pieces, reply = stream(in_turn(streamed("It is", *ending, finish=None), streamed("It", " is 42.")))
    assert (pieces, reply.text) == (["It is", " 42."], "It is 42.")


def test_a_retry_that_says_something_else_is_an_error(stream):
    pieces, result = stream(in_turn(streamed("It is", finish=None), streamed("Surely 42.")))
    assert pieces == ["It is"] and isinstance(result, RequestRejected)


@pytest.mark.parametrize("refused", ["stream", "stream_options", "nothing"])
def test_a_service_that_does_not_stream_gives_one_piece(stream, refused):
    pieces, _ = stream(lambda body: error(400, f"Unsupported: {refused}") if refused in body else "It is 42.")
    assert pieces == ["It is 42."]


def test_a_key_echoed_across_chunks_is_not_shown(stream, monkeypatch):
    monkeypatch.setenv("KEY", "made-up-key-for-this-test")
    pieces, _ = stream(lambda body: streamed("Use made-up-", "key-for-this-test now"), api_key_env="KEY")
    assert "".join(pieces) == "Use [key] now"


@settings(derandomize=True, max_examples=60)
@given(st.sampled_from(REASONED), st.sets(st.integers(0, 100)))
def test_reasoning_is_never_shown_wherever_the_chunks_part(content, ends):
    pieces = []
    text = TextStream(pieces.append)
    advance = text.attempt()
    for end in sorted(ends):
        advance(content[:end])
    text.finish(without_reasoning(content).strip())
    assert "".join(pieces) == "It is 42."


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("<|channel|>analysis<|message|>It is 7", ""),
        ("<|channel|>final <|constrain|>json<|message|>{}<|return|>", "{}"),
        ("analysis", "analysis"),
        ("analysis of costs", "analysis of costs"),
    ],
)
def test_channels_are_told_from_ordinary_words(reply, answer):
    assert without_reasoning(reply) == answer
