import asyncio
import random
from dataclasses import replace

import pytest

from evo_mas.errors import InputError
from evo_mas.models.call import Reply
from evo_mas.runtime.team import Team
from evo_mas.tasks.rows import Question
from genomes.genome import Agent, Condition, Genome, Lesson, WorkedExample
from genomes.interface import TaskInterface
from genomes.retrieval import Pool
from tests.support.teams import INTERFACE

QUESTION = Question({"text": "Where is my parcel?"})
POOL = Pool(
    [
        WorkedExample("Send the invoice", "billing", "far"),
        WorkedExample("Where is my parcel now?", "delivery", "near"),
        WorkedExample("A parcel broke", "delivery", "middle"),
        WorkedExample("where is my parcel", "billing", "copy"),
    ]
)


def run(genome, replies, question=QUESTION, interface=INTERFACE, **options):
    """The trace and the requests. `replies` holds each model's reply, or its text."""
    requests = []

    async def call(request):
        requests.append(request)
        reply = replies[request.model]
        return reply if isinstance(reply, Reply) else Reply(reply or "", 10, 2, seconds=1.0)

    return asyncio.run(Team(genome, interface, POOL).run(question, call, **options)), requests


def alone(**genes):
    return Genome.build([Agent("router", "Route it.", **genes)])


def contents(request):
    return [message["content"] for message in request.messages]


def test_retrieved_rows_come_after_the_fixed_text_and_the_nearest_last():
    genome = alone(
        retrieve=2, lessons=(Lesson("Boxes are delivery."),), examples=(WorkedExample("Hi", "billing"),)
    )
    trace, (request,) = run(genome, {"": "delivery"})
    assert contents(request) == [
        f"Route it.\n\nRules:\n- Boxes are delivery.\n\n{INTERFACE.answer_format}",
        *("Hi", "billing", "A parcel broke", "delivery", "Where is my parcel now?", "delivery"),
        "Where is my parcel?",
    ]
    assert trace.step("router").retrieved == ("near", "middle")
    assert run(alone(retrieve=1, excluded=("near",)), {"": "x"})[0].steps[0].retrieved == ("middle",)


def test_only_the_nearest_lessons_are_shown_after_the_fixed_text():
    lessons = (Lesson("Bills are billing.", ("far",)), Lesson("That is delivery.", ("near",)))
    _, (request,) = run(alone(lessons=lessons, lessons_shown=1), {"": "delivery"})
    assert contents(request)[0] == f"Route it.\n\n{INTERFACE.answer_format}\n\nRules:\n- That is delivery."


def test_a_team_without_its_pool_is_refused():
    with pytest.raises(InputError, match="pool of rows"):
        Team(alone(retrieve=1), INTERFACE)


def test_a_no_call_agent_answers_for_nothing():
    trace, requests = run(alone(retrieve=3, no_call=True), {})
    assert (trace.reply, trace.calls, trace.tokens, requests) == ("delivery", 0, 0, [])
    assert trace.steps[0].confidence > 0.9


def test_a_constrained_agent_is_asked_for_just_what_the_constraint_allows():
    _, (request,) = run(alone(constrained=True, lists_labels=False), {"": "delivery"})
    assert request.choices == INTERFACE.labels and request.confidence
    assert contents(request)[0] == "Route it.\n\nReply with one label only."

    options = TaskInterface(extractor="choice", answer_format='End with "Answer: <letter>".')
    genome = alone(constrained=True, examples=(WorkedExample("A. 1\nB. 2", "So it is 2. Answer: B"),))
    _, (request,) = run(genome, {"": "C"}, Question({"input": "Pick.\nA. x\nB. y\nC. z"}), options)
    assert request.choices == ("A", "B", "C") and contents(request)[2] == "B"
    assert "Answer:" not in contents(request)[0]


def test_only_answering_agents_are_constrained():
    chain = Genome.build([Agent("reader", constrained=True), Agent("router", constrained=True)], [(0, 1)])
    assert [request.choices for request in run(chain, {"": "delivery"})[1]] == [(), INTERFACE.labels]


@pytest.mark.parametrize(("reply", "calls"), [('{"total": 3}', 1), ('{"total": "three"}', 2), ("three", 2)])
def test_an_object_that_breaks_the_schema_is_unreadable(reply, calls):
    schema = {"type": "object", "properties": {"total": {"type": "number"}}}
    agents = [Agent("first", constrained=True), Agent("second", model="large", condition=Condition())]
    interface = TaskInterface(extractor="json", answer_schema=schema)
    _, requests = run(Genome.build(agents, [(0, 1)]), {"": reply, "large": "{}"}, interface=interface)
    assert requests[0].schema == schema and len(requests) == calls


@pytest.mark.parametrize(
    ("second", "asked"),
    [
        ("Delivery.", False),
        ("billing", True),
        ("no idea", True),
        (Reply("", 1, 0, "refusal"), True),
        (Reply("delivery", 1, 1, confidence=0.6), True),
        (Reply("delivery", 1, 1, confidence=0.7), False),
    ],
)
def test_a_cascade_asks_the_last_model_only_in_doubt_and_each_as_if_alone(second, asked):
    agents = [Agent("solver", "Route it.", model=model) for model in ("a", "b", "large")]
    genome = Genome.build(
        [*agents[:2], replace(agents[2], role="expert", condition=Condition(0.7, False))], [(0, 2), (1, 2)]
    )
    replies = {"a": "delivery", "b": second, "large": "billing"}
    trace, requests = run(genome, replies, sample="s")
    assert (trace.step("expert") is not None) == asked and trace.calls == 2 + asked
    assert INTERFACE.labels[not asked] in trace.reply.lower()
    singles = [run(Genome.build([agent]), replies, sample="s")[1][0] for agent in agents[: 2 + asked]]
    assert sorted(requests, key=lambda request: request.model) == singles


def test_a_skipped_agent_passes_on_the_answer_with_its_confidence():
    agents = [Agent("first"), Agent("second", model="b", condition=Condition(0.5))]
    genome = Genome.build([*agents, Agent("third", model="c", condition=Condition(0.9))], [(0, 1), (1, 2)])
    trace, requests = run(genome, {"": Reply("delivery", 1, 1, confidence=0.7), "c": "billing"})
    assert [step.agent for step in trace.steps] == ["first", "third"]
    assert contents(requests[-1])[-1].endswith("[second]\ndelivery")


def test_a_vote_that_stops_early_gives_the_full_vote_s_reply():
    rng, saved = random.Random(0), 0
    for _ in range(200):
        size = rng.randint(1, 6)
        voters = [Agent(f"voter {n}", model=str(n)) for n in range(size)]
        replies = {str(n): rng.choice(["billing", "Billing!", "delivery", "hm", None]) for n in range(size)}
        edges = [(n, size) for n in range(size)] + [(size - 2, size - 1)] * (size > 1 and rng.random() < 0.2)
        full, early = (
            run(Genome.build([*voters, Agent("vote", vote=True, stops_early=stops)], edges), replies)[0]
            for stops in (False, True)
        )
        assert (early.reply, early.failure) == (full.reply, full.failure)
        saved += full.calls - early.calls
    assert saved > 50


def test_three_of_five_who_agree_settle_a_vote_in_one_round():
    agents = [*[Agent("voter")] * 5, Agent("vote", vote=True, stops_early=True)]
    trace, requests = run(Genome.build(agents, [(n, 5) for n in range(5)]), {"": "billing"})
    assert [request.sample for request in requests] == ["", "#1", "#2"] and trace.seconds == 1


def test_only_the_call_that_makes_the_team_s_reply_streams():
    chain = Genome.build([Agent("reader"), Agent("router")], [(0, 1)])
    vote = Genome.build([Agent("voter"), Agent("vote", vote=True)], [(0, 1)])
    streamed = [[r.on_text for r in run(team, {"": "billing"}, on_text=print)[1]] for team in (chain, vote)]
    assert streamed == [[None, print], [None]]
