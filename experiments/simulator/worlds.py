"""The kinds of world, and the instances to tune on and to report on.

These numbers are the yardstick: changing one invalidates every simulated figure in the docs.
Effects are in log-odds of a right answer, unless they are called a chance or a share.
"""

from dataclasses import dataclass, replace
from typing import Literal

LARGE = "sim-large"
SMALL = "sim-small"


@dataclass(frozen=True)
class World:
    kind: str
    seed: int = 0  # draws the topics, their queues and every row's hidden traits

    # Rows
    base: float = 1.0  # a bare prompt on a row of middling difficulty
    spread: float = 1.8  # standard deviation of row difficulty, which no resampling removes
    quirk: float = 0.5  # standard deviation of a fixed effect for each pair of row and prompt
    trap: float = 0.6  # share of wrong answers that go to the row's one tempting queue
    toss_ups: float = 0.0  # if set, this share of rows is a coin flip and the rest are certain
    chars: int = 400  # a ticket's mean length; it always has its opening sentence
    mislabelled: float = 0.0  # share of rows whose recorded label is wrong, in every split
    rare_share: float = 0.0  # if set, the share of the one queue that the model overlooks
    on_record: float = 0.0  # share of rows that are settled by an order record, which a tool looks up

    # Knowledge: some subjects follow a house rule that the model cannot guess.
    # topic: a rule names words of its tickets. family: it names a kind of product, and no ticket does.
    # clause: it takes two rules, from a topic to a clause and from that to a queue.
    rules: Literal["topic", "family", "clause"] = "topic"
    house_rules: int = 0
    house_share: float = 0.0
    ignorance: float = 3.2  # lost on such a subject without its rule
    insight: float = 1.0  # gained with the rule
    distraction: float = 0.25  # lost for each 1,000 tokens of prompt and examples past the first 400
    obeys: float = 0.7  # chance of following a rule that is wrong for the row
    imitates: float = 0.15  # chance of copying a wrong queue from an example on the row's subject
    mislearns: float = 0.1  # chance that the optimizer draws a wrong or too broad a rule from a house row

    # Prompts
    steps: float = 0.3  # from reasoning step by step
    bare: float = 0.2  # lost by giving the answer and nothing else
    unlisted: float = 0.2  # lost when the prompt does not list the queues
    planning: float = 0.1  # from reading a teammate's plan
    planned_steps: float = 0.0  # more, when the plan's reader also reasons step by step
    idle_role: float = 0.0  # lost by checking or aggregating with nothing to read

    # Edges. A reader that does not follow its teammate works the row out for itself.
    keep: float = 0.6  # chance of following a right reply
    catch: float = 0.4  # chance of not following a wrong one
    checking: float = 0.15  # share of the gap from those two chances to 1 that a checker closes
    needs_steps: bool = False  # only replies that show their steps can be checked
    majority: float = 2.0  # how sharply an aggregator sides with most of its inputs; 1 is not at all

    small_handicap: float = 0.8  # lost by the small model


_KINDS = (
    World("knowledge", house_rules=14, house_share=0.55),
    World(
        "topology", base=0.2, spread=1.3, quirk=0.6, trap=0.35, steps=0.1, planning=0.3,
        keep=0.8, catch=0.6, checking=0.4, majority=3.0,
    ),
    World(
        "interaction", base=0.5, spread=1.5, house_rules=5, house_share=0.2, steps=0.1, planning=0.1,
        planned_steps=0.7, idle_role=0.4, keep=0.5, catch=0.3, checking=0.85, needs_steps=True,
    ),
    World(
        "single", base=1.2, spread=4.0, quirk=0.3, trap=1.0, house_rules=4, house_share=0.2,
        ignorance=6.0, insight=2.0, steps=1.0, planning=0.0, keep=0.3, catch=0.3, checking=0.0,
        majority=1.0, small_handicap=1.5,
    ),
    World(
        "flat", base=0.5, toss_ups=0.3, quirk=0.0, trap=1.0, distraction=0.0, steps=0.0, planning=0.0,
        checking=0.0, majority=1.0, small_handicap=0.0, obeys=0.0, imitates=0.0, bare=0.0, unlisted=0.0,
    ),
    World("harmful", base=1.6, house_rules=10, house_share=0.6, mislearns=0.3),
    World("indirect", base=1.4, rules="family", house_rules=8, house_share=0.55),
    World("paired", base=1.4, rules="clause", house_rules=9, house_share=0.55),
    World("noisy", base=1.4, house_rules=12, house_share=0.55, mislabelled=0.1),
    World("rare", base=2.0, spread=1.5, house_rules=4, house_share=0.2, rare_share=0.1),
    World("tools", base=1.4, house_rules=4, house_share=0.2, on_record=0.45),
    World("lookup", base=1.6, house_rules=10, house_share=0.95, chars=0),
)  # fmt: skip

TUNING = {world.kind: replace(world, seed=seed) for seed, world in enumerate(_KINDS, start=1)}
REPORT = {
    "knowledge": replace(
        TUNING["knowledge"], seed=101, base=1.2, spread=2.0, house_rules=18, house_share=0.6, steps=0.2
    ),
    "topology": replace(
        TUNING["topology"], seed=102, base=0.0, spread=1.5, trap=0.45, keep=0.85, catch=0.55, planning=0.4
    ),
    "interaction": replace(
        TUNING["interaction"], seed=103, base=0.3, spread=1.7, house_rules=7, house_share=0.25,
        planned_steps=0.9, checking=0.75,
    ),
    "single": replace(
        TUNING["single"], seed=104, base=0.8, spread=4.5, house_rules=6, house_share=0.25, steps=1.3
    ),
    "flat": replace(TUNING["flat"], seed=105, base=0.3, toss_ups=0.4),
    "harmful": replace(TUNING["harmful"], seed=106, base=1.8, spread=1.6, house_rules=12, house_share=0.65),
    "indirect": replace(TUNING["indirect"], seed=107, base=1.2, spread=1.6, house_rules=9, house_share=0.6),
    "paired": replace(TUNING["paired"], seed=108, base=1.6, spread=2.0, house_rules=12, house_share=0.6),
    "noisy": replace(TUNING["noisy"], seed=109, base=1.6, house_rules=10, house_share=0.5, mislabelled=0.12),
    "rare": replace(TUNING["rare"], seed=110, base=2.2, spread=1.7, house_rules=5, rare_share=0.08),
    "tools": replace(TUNING["tools"], seed=111, base=1.2, spread=1.6, house_rules=5, on_record=0.4),
    "lookup": replace(TUNING["lookup"], seed=112, base=1.3, house_rules=12, house_share=0.92),
}  # fmt: skip
WORLDS = {"tuning": TUNING, "report": REPORT}
