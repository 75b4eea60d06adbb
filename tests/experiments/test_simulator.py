import asyncio
import json
import math
import random
from dataclasses import replace

import numpy as np
import pytest

from evo_mas.config.task_file import load_config
from evo_mas.models.gateway import Gateway
from evo_mas.runtime.team import Team
from evo_mas.tasks.task import load_task
from experiments.benchmark.reference import true_lessons
from experiments.simulator.learning import short_wording, true_rules, wording
from experiments.simulator.sentences import Rule, sentences
from experiments.simulator.service import Simulator
from experiments.simulator.task import write_task
from experiments.simulator.tickets import LABELS, RARE, draw_tickets, house_rules, make_rows, ticket_text
from experiments.simulator.tools import TOOLS
from experiments.simulator.truth import true_accuracy, true_tokens, truth, with_gain
from experiments.simulator.worlds import LARGE, REPORT, SMALL, TUNING
from genomes.genome import Agent, Condition, Genome, WorkedExample

PLAIN = Agent("Solver", "Decide where it goes.")
REASONER = Agent("Reasoner", "Work through it step by step.")
CHECKER = Agent("Checker", "Double-check what you are told.")
PLANNER = Agent("Planner", "Outline an approach.")
ALONE = Genome.build([PLAIN])
CHAIN = Genome.build([PLANNER, REASONER, CHECKER], [(0, 1), (1, 2)])
VOTE = Genome.build([PLAIN, REASONER, REASONER, Agent("Vote", vote=True)], [(0, 3), (1, 3), (2, 3)])
PANEL = Genome.build(
    [PLAIN, replace(REASONER, model=SMALL), CHECKER, Agent("Chair", "Find the consensus.")],
    [(0, 3), (1, 3), (2, 3)],
)
BOTH_SETS = pytest.mark.parametrize("worlds", [TUNING, REPORT], ids=["tuning", "report"])


NEAREST = Genome.build([Agent("Nearest", retrieve=5, no_call=True)])
CASCADE = Genome.build(
    [replace(PLAIN, constrained=True, retrieve=2), replace(REASONER, condition=Condition(0.8))], [(0, 1)]
)


def taught(world, agent=PLAIN, **genes):
    return Genome.build([replace(agent, lessons=true_lessons(world), **genes)])


def pair(first, second):
    return Genome.build([first, second], [(0, 1)])


@pytest.mark.parametrize(
    ("kind", "genome"), [("topology", VOTE), ("topology", PANEL), ("knowledge", CASCADE)]
)
def test_the_truth_is_what_the_product_measures_through_its_gateway(tmp_path, kind, genome):
    world, split = TUNING[kind], {"train": 100, "dev": 1200, "audit": 30}
    config = load_config(write_task(world, tmp_path, split=split, mixed=True))
    task, simulator = load_task(config.task, config.folder), Simulator(world)
    team = Team(genome, task.interface, task.pool)

    async def measure():
        async with Gateway(config.models, transport=simulator) as gateway:
            return await asyncio.gather(*(team.run(row.question, gateway.call) for row in task.dev))

    traces, true = asyncio.run(measure()), truth(world, genome, **split)
    right = [trace.reply.endswith(row.gold) for trace, row in zip(traces, task.dev, strict=True)]
    assert np.mean(right) == pytest.approx(true.accuracy, abs=0.04)
    assert np.mean([trace.tokens for trace in traces]) == pytest.approx(true.tokens, rel=0.04)


@BOTH_SETS
def test_each_world_rewards_what_its_name_says(worlds):
    def gain(kind, genome, over=ALONE):
        return true_accuracy(worlds[kind], genome) - true_accuracy(worlds[kind], over)

    teams = (CHAIN, VOTE, PANEL)
    assert gain("knowledge", taught(worlds["knowledge"])) > 0.25 > 2 * gain("knowledge", CHAIN)
    assert gain("topology", CHAIN) > 0.15 > 5 * gain("topology", Genome.build([REASONER]))
    assert gain("interaction", pair(REASONER, CHECKER)) > 0.08
    assert max(gain("interaction", pair(PLAIN, CHECKER)), gain("interaction", pair(REASONER, PLAIN))) < 0
    assert max(gain("single", team, Genome.build([REASONER])) for team in teams) < 0.01
    assert max(abs(gain("flat", team)) for team in teams) < 0.02


@BOTH_SETS
def test_nearest_rows_alone_are_far_from_the_best_in_all_worlds_but_one(worlds):
    gaps = {
        kind: truth(worlds[kind], taught(worlds[kind]), rows=200).accuracy
        - truth(worlds[kind], NEAREST, rows=200).accuracy
        for kind in ("knowledge", "topology", "harmful", "indirect", "lookup")
    }
    assert gaps.pop("lookup") < 0.08 and min(gaps.values()) > 0.2


def test_a_rule_counts_in_any_wording_and_place_and_a_wrong_one_harms():
    world = TUNING["harmful"]
    topic, gold = next(iter(house_rules(world).items()))
    rows = [ticket_text(world, row) for row in draw_tickets(world, 2000, 0) if row.topic == topic]

    def right(before, after=""):
        simulator = Simulator(world)
        return np.mean([text_of(say(simulator, *before, text + after)).endswith(gold) for text in rows])

    rule = f"Choose {gold} for any {topic.upper()}."
    assert min(right([rule]), right(["Hello.", f"- {topic} -> {gold}"]), right([], f"\n\n{rule}")) > 0.75
    assert right([f"{topic}: {LABELS[LABELS.index(gold) - 1]}"]) < right([]) / 2 < 0.2


def test_a_family_rule_shares_no_word_with_its_rows_and_half_a_pair_is_worth_nothing():
    world = TUNING["indirect"]
    words = {word for row in make_rows(world, 300) for word in row["text"].lower().replace(".", "").split()}
    assert not words & set(" ".join(wording(Rule(*r)) for r in house_rules(world).items()).lower().split())
    assert true_accuracy(world, taught(world)) > true_accuracy(world, ALONE) + 0.25
    world = TUNING["paired"]
    halves = zip(*(true_rules(world, *rule) for rule in house_rules(world).items()), strict=True)
    first, second = (" ".join(map(short_wording, half)) for half in halves)
    none, *either, both = (
        true_accuracy(world, ALONE.with_coordinator(t)) for t in ("", first, second, f"{first} {second}")
    )
    assert either == pytest.approx([none, none], abs=0.02) and both > none + 0.25


def test_leaning_to_the_rare_queue_buys_recall_with_accuracy():
    world = TUNING["rare"]
    plain, leaning = (
        truth(world, taught(world).with_coordinator(t)) for t in ("", f"If in doubt, say {RARE}.")
    )
    assert leaning.rare_recall > plain.rare_recall + 0.25 and leaning.accuracy < plain.accuracy - 0.015


def test_one_tool_is_needed_and_the_others_only_cost():
    world, names = TUNING["tools"], tuple(tool.__name__ for tool in TOOLS)
    none, one, every = (
        truth(world, taught(world, tools=t), rows=200) for t in ((), ("order_record",), names)
    )
    assert one.accuracy > none.accuracy + 0.2 and every.accuracy < one.accuracy + 0.05
    assert every.tokens > 1.5 * one.tokens


def test_a_constrained_answer_gains_nothing_from_reasoning_and_is_too_sure():
    world = TUNING["single"]
    free, bare = (Genome.build([replace(REASONER, constrained=flag)]) for flag in (False, True))
    assert true_accuracy(world, bare) < true_accuracy(world, free) - 0.05
    assert true_tokens(world, bare) < true_tokens(world, free) / 2
    schema = {"type": "json_schema", "json_schema": {"schema": {"properties": {"answer": {"enum": LABELS}}}}}
    simulator, rows = Simulator(world := TUNING["topology"]), make_rows(world, 500)
    choices = [say(simulator, row["text"], response_format=schema, logprobs=True) for row in rows]
    right = [json.loads(text_of(c))["answer"] == row["label"] for c, row in zip(choices, rows, strict=True)]
    sure = [math.exp(sum(token["logprob"] for token in c["logprobs"]["content"])) for c in choices]
    assert np.mean(sure) > np.mean(right) + 0.05 and 0.2 < np.corrcoef(sure, right)[0, 1] < 0.7


def test_examples_teach_less_than_rules_and_padding_and_the_small_model_cost_accuracy():
    world = TUNING["knowledge"]
    by_topic = {row["text"].split(".")[0][15:]: row for row in make_rows(world, 2000)}
    rows = [by_topic[f"about the {topic}"] for topic in house_rules(world)]
    examples = tuple(WorkedExample(row["text"], row["label"]) for row in rows)
    ladder = [
        Genome.build([replace(PLAIN, model=SMALL)]),
        ALONE.with_coordinator("Be kind. " * 500),
        ALONE,
        Genome.build([replace(PLAIN, examples=examples)]),
        taught(world),
    ]
    assert min(np.diff([true_accuracy(world, genome) for genome in ladder])) > 0.01


@pytest.mark.parametrize("gain", [-0.08, 0.0, 0.03])
def test_a_planted_gain_has_the_size_asked_for(gain):
    world = TUNING["topology"]
    planted = true_accuracy(world, with_gain(world, VOTE, gain))
    assert planted - true_accuracy(world, VOTE) == pytest.approx(gain, abs=0.02)


def say(simulator, *turns, **settings):
    messages = [{"role": "user", "content": turn} for turn in turns]
    return simulator.complete({"model": LARGE, "messages": messages, **settings})["choices"][0]


def text_of(choice):
    return choice["message"]["content"]


def test_fresh_samples_vary_but_not_with_order_and_pure_ones_never():
    world = TUNING["topology"]
    texts = [row["text"] for row in make_rows(world, 30)] * 4

    def replies(order, **options):
        simulator = Simulator(world, **options)
        return sorted((text, say(simulator, text)["message"]["content"]) for text in order)

    assert replies(texts) == replies(random.Random(0).sample(texts, len(texts))) != replies(texts, seed=1)
    assert len(set(replies(texts))) > len(set(replies(texts, fresh=False))) == 30


def test_the_output_cap_cuts_a_reply_off():
    choice = say(Simulator(TUNING["flat"]), "Any text at all", max_tokens=5)
    assert choice["finish_reason"] == "length"
    assert "Answer" not in choice["message"]["content"]


def test_the_optimizer_learns_only_from_failures_and_alike_in_every_format():
    world = TUNING["knowledge"]
    topic, gold = next(iter(house_rules(world).items()))
    text = next(row["text"] for row in make_rows(world, 100) if topic in row["text"])
    failed = f"{text}\nAnswer: {LABELS[LABELS.index(gold) - 1]}\nWanted: {gold}"
    solved = f"{text}\nAnswer: {gold}\nWanted: {gold}"
    current = "<current_prompt>Decide.</current_prompt>"
    simulator = Simulator(world)

    def learnt(*turns):
        replies = [say(simulator, *turns)["message"]["content"] for _ in range(500)]
        return np.mean([f"{topic} go to {gold}" in reply for reply in replies])

    analysis = say(simulator, f"{current}{failed}\nWhat went wrong?")["message"]["content"]
    rates = [
        learnt(f"{current}{failed}\nReply in <prompt> tags."),
        learnt(f"Instructions:\n```\nDecide.\n```\nExamples:\n```\n{failed}\n```\nReply within ``` blocks."),
        learnt(f"{current}{failed}\nWhat went wrong?", analysis, "Now the new one, in <prompt> tags."),
        learnt(f"{current}{failed}\nReply with <old>a</old><new>b</new> or <add>c</add>."),
        learnt(f"{failed}\nWrite one short rule in <rule> tags."),
        learnt(f"The team got this wrong. The right answer is {gold}.\n- {text}\nState a general lesson."),
        learnt(f"{current}{analysis}\nReply in <prompt> tags."),
    ]
    assert rates == pytest.approx([0.5] * 7, abs=0.07)
    assert learnt(f"{current}{solved}\nReply in <prompt> tags.") < 0.02


def test_about_a_third_of_the_rules_proposed_in_the_harmful_world_are_wrong():
    world = TUNING["harmful"]
    simulator, proposed = Simulator(world), []
    for row in make_rows(world, 1500):
        if not (reply := text_of(say(simulator, row["text"]))).endswith(row["label"]):
            lesson = say(simulator, f"{row['text']}\n{reply}\nExpected: {row['label']}\nPropose a rule.")
            proposed += [rule for sentence in sentences(text_of(lesson)) for rule in sentence.rules]
    assert 0.28 < np.mean([house_rules(world).get(subject) != label for subject, label in proposed]) < 0.42


def test_the_optimizer_believes_a_wrong_label():
    world = TUNING["noisy"]
    row = next(row for row in draw_tickets(world, 200, 0) if row.house and row.recorded != row.gold)
    request, simulator = (
        f"{ticket_text(world, row)}\n{row.gold}\nExpected: {row.recorded}\nWrite a rule.",
        Simulator(world),
    )
    replies = [text_of(say(simulator, request)) for _ in range(100)]
    assert sum(wording(Rule(row.topic, row.recorded)) == reply for reply in replies) > 30


def test_shortening_keeps_most_knowledge_in_fewer_tokens():
    world = TUNING["knowledge"]
    long = " ".join(wording(Rule(*rule)) for rule in house_rules(world).items())
    long += " Be kind to all of the customers." * 10
    reply = say(Simulator(world), f"<current_prompt>{long}</current_prompt> Shorten it, in <prompt> tags.")
    short = reply["message"]["content"]
    assert len(short) < len(long) / 2
    assert true_accuracy(world, ALONE.with_coordinator(short)) > true_accuracy(world, ALONE) + 0.2


def test_the_judge_mostly_prefers_the_right_answer_in_either_place():
    world = TUNING["flat"]
    simulator, (row,) = Simulator(world), make_rows(world, 1)
    wrong = LABELS[LABELS.index(row["label"]) - 1]
    for first, second, verdict in ((row["label"], wrong, ">A<"), (wrong, row["label"], ">B<")):
        request = f"{row['text']}\nAnswer: {first}\nAnswer: {second}\nIs A or B better?"
        verdicts = [say(simulator, f"Compare.\n{request}")["message"]["content"] for _ in range(200)]
        assert 0.7 < np.mean([verdict in reply for reply in verdicts]) < 0.9
