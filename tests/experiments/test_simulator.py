import asyncio
import random
from dataclasses import replace

import numpy as np
import pytest

from evo_mas.config.task_file import load_config
from evo_mas.evaluation.evaluator import Evaluator
from evo_mas.models.gateway import Gateway
from evo_mas.tasks.task import load_task
from experiments.simulator.service import Simulator
from experiments.simulator.task import write_task
from experiments.simulator.tickets import LABELS, house_rules, make_rows
from experiments.simulator.truth import INTERFACE, true_accuracy, true_tokens, with_gain
from experiments.simulator.worlds import LARGE, REPORT, SMALL, TUNING
from genomes.genome import Agent, Genome, WorkedExample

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


def taught(world, genome):
    rules = (f"Send anything on the {topic} to {LABELS[gold]}." for topic, gold in house_rules(world).items())
    return genome.with_coordinator(" ".join(rules))


def pair(first, second):
    return Genome.build([first, second], [(0, 1)])


@pytest.mark.parametrize(
    ("kind", "genome"),
    [
        ("knowledge", taught(TUNING["knowledge"], ALONE)),
        ("topology", VOTE),
        ("topology", PANEL),
        ("interaction", CHAIN),
        ("flat", with_gain(TUNING["flat"], ALONE, 0.1)),
    ],
)
def test_the_truth_is_what_the_product_measures(tmp_path, kind, genome):
    world, split = TUNING[kind], {"train": 10, "dev": 2000, "audit": 30}
    config = load_config(write_task(world, tmp_path, split=split, mixed=True))
    task, simulator = load_task(config.task, config.folder), Simulator(world)

    async def measure():
        async with Gateway(config.models, transport=simulator) as gateway:
            return await Evaluator(task, gateway.call).evaluate(genome, task.dev)

    outcomes = asyncio.run(measure())
    tokens = [outcome.trace.tokens for outcome in outcomes]
    assert task.interface == INTERFACE
    assert np.mean([o.score.value for o in outcomes]) == pytest.approx(true_accuracy(world, genome), abs=0.03)
    assert np.mean(tokens) == pytest.approx(true_tokens(world, genome), rel=0.02)
    assert sum(tokens) == simulator.tokens


@BOTH_SETS
def test_each_world_rewards_what_its_name_says(worlds):
    def gain(kind, genome, over=ALONE):
        return true_accuracy(worlds[kind], genome) - true_accuracy(worlds[kind], over)

    teams = (CHAIN, VOTE, PANEL)
    assert gain("knowledge", taught(worlds["knowledge"], ALONE)) > 0.25 > 2 * gain("knowledge", CHAIN)
    assert gain("topology", CHAIN) > 0.15 > 5 * gain("topology", Genome.build([REASONER]))
    assert gain("interaction", pair(REASONER, CHECKER)) > 0.1
    assert max(gain("interaction", pair(PLAIN, CHECKER)), gain("interaction", pair(REASONER, PLAIN))) < 0
    assert max(gain("single", team, Genome.build([REASONER])) for team in teams) < 0.01
    assert max(abs(gain("flat", team)) for team in teams) < 0.006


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
        taught(world, ALONE),
    ]
    assert min(np.diff([true_accuracy(world, genome) for genome in ladder])) > 0.01


@pytest.mark.parametrize("gain", [-0.08, 0.0, 0.03])
def test_a_planted_gain_has_the_size_asked_for(gain):
    world = TUNING["topology"]
    planted = true_accuracy(world, with_gain(world, VOTE, gain))
    assert planted - true_accuracy(world, VOTE) == pytest.approx(gain, abs=0.004)


def say(simulator, *turns, **settings):
    messages = [{"role": "user", "content": turn} for turn in turns]
    return simulator.complete({"model": LARGE, "messages": messages, **settings})["choices"][0]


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
    failed = f"{text}\nAnswer: {LABELS[gold - 1]}\nWanted: {LABELS[gold]}"
    solved = f"{text}\nAnswer: {LABELS[gold]}\nWanted: {LABELS[gold]}"
    current = "<current_prompt>Decide.</current_prompt>"
    simulator = Simulator(world)

    def learnt(*turns):
        replies = [say(simulator, *turns)["message"]["content"] for _ in range(500)]
        return np.mean([f"{topic} go to {LABELS[gold]}" in reply for reply in replies])

    analysis = say(simulator, f"{current}{failed}\nWhat went wrong?")["message"]["content"]
    rates = [
        learnt(f"{current}{failed}\nReply in <prompt> tags."),
        learnt(f"Instructions:\n```\nDecide.\n```\nExamples:\n```\n{failed}\n```\nReply within ``` blocks."),
        learnt(f"{current}{failed}\nWhat went wrong?", analysis, "Now the new one, in <prompt> tags."),
        learnt(f"{current}{analysis}\nReply in <prompt> tags."),
    ]
    assert rates == pytest.approx([0.52] * 4, abs=0.07)
    assert learnt(f"{current}{solved}\nReply in <prompt> tags.") < 0.02


def test_shortening_keeps_most_knowledge_in_fewer_tokens():
    world = TUNING["knowledge"]
    long = taught(world, ALONE).coordinator + " Be kind to all of the customers." * 10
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
