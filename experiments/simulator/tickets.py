"""The simulated task: route a support ticket to a queue. A ticket's hidden traits follow from its text."""

import random
import re
from functools import cache, lru_cache
from statistics import NormalDist
from typing import NamedTuple

from experiments.simulator.worlds import World

DESCRIPTION = "Route a support ticket to the queue that should handle it."
LABELS = ("billing", "courier", "refunds", "repairs", "privacy", "imports")
RARE = "privacy"  # in a world that has a rare queue
TICKET = re.compile(r"Ticket (\d{7}) about the ([a-z]+ [a-z]+)")
LABEL = re.compile(rf"\b(?:{'|'.join(LABELS)})\b")

FINISHES = ("amber", "slate", "ivory", "olive", "coral", "ochre", "mauve", "azure")
PRODUCTS = ("kettle", "router", "heater", "camera", "jacket", "tablet", "cooker", "helmet")
FAMILIES = {
    "cookware": ("wok", "skillet", "saucepan", "griddle"),
    "footwear": ("boot", "sandal", "loafer", "slipper"),
    "furniture": ("sofa", "stool", "wardrobe", "dresser"),
    "instruments": ("violin", "flute", "banjo", "trumpet"),
    "jewellery": ("necklace", "brooch", "bangle", "pendant"),
    "luggage": ("suitcase", "rucksack", "holdall", "satchel"),
    "bedding": ("duvet", "pillow", "quilt", "blanket"),
    "lighting": ("lamp", "lantern", "torch", "chandelier"),
    "stationery": ("pencil", "stapler", "notebook", "eraser"),
    "toys": ("doll", "kite", "puzzle", "yoyo"),
    "gardening": ("rake", "spade", "trowel", "mower"),
    "vehicles": ("bicycle", "scooter", "tricycle", "moped"),
}
FAMILY_OF = {product: family for family, products in FAMILIES.items() for product in products}
_SENTENCES = (
    "I ordered it at the start of last month and it came a few days later than promised.",
    "The box looked fine from the outside, though one corner of the sleeve was torn.",
    "My partner called your shop on Tuesday and was told to write to you instead.",
    "There is a line on the statement that neither of us can account for.",
    "It worked well for the first week, and since then only now and again.",
    "We moved house in the meantime, so the address that you hold may be out of date.",
    "A neighbour bought the same one and has had no trouble with it at all.",
    "I still have the receipt and most of the packaging, should you need them.",
    "Please let me know what happens next, as I am away for much of the coming month.",
)


class Ticket(NamedTuple):
    number: int
    topic: str  # a finish and a product
    gold: str
    recorded: str  # the label in the data
    trap: str
    house: str  # the subject of the house rule that it follows, if any
    on_record: bool
    ease: float  # log-odds of a right answer under a plain prompt, house rules aside
    luck: float  # uniform; places the row for planted gains and for its quirks


def size(number: int) -> float:
    """How long a ticket and the replies to it are, against the average."""
    return 0.6 + 0.8 * (number % 101) / 100


def subjects(topic: str) -> tuple[str, ...]:
    """What a rule can name to cover this topic, narrowest first."""
    finish, product = topic.split()
    return topic, product, FAMILY_OF.get(product, product), finish


def clause_of(label: str) -> str:
    return f"clause {11 + 7 * LABELS.index(label)}"


@cache
def house_rules(world: World) -> dict[str, str]:
    """The queue of each house subject, most frequent first."""
    rng = random.Random(f"rules {world.seed}")
    possible = list(FAMILIES) if world.rules == "family" else _topics(world)
    return {subject: rng.choice(_common(world)) for subject in rng.sample(possible, world.house_rules)}


@cache
def topic_shares(world: World) -> dict[str, float]:
    """House subjects have a long tail, so the last rules are the hardest to meet."""
    ranks = {subject: rank**-0.7 for rank, subject in enumerate(house_rules(world), start=1)}
    weights = {topic: ranks.get(_house(world, topic), 0.0) for topic in _topics(world)}
    total, plain = sum(weights.values()), list(weights.values()).count(0.0)
    return {
        topic: world.house_share * weight / total if weight else (1 - world.house_share) / plain
        for topic, weight in weights.items()
    }


def ease_at(world: World, quantile: float) -> float:
    if not world.toss_ups:
        return world.base + world.spread * NormalDist().inv_cdf(quantile)
    sure_wrong = NormalDist().cdf(-world.base) - world.toss_ups / 2
    return -30.0 if quantile < sure_wrong else 0.0 if quantile < sure_wrong + world.toss_ups else 30.0


@lru_cache(maxsize=32768)
def ticket(world: World, number: int, topic: str) -> Ticket:
    rng = random.Random(f"ticket {world.seed} {number}")
    house = _house(world, topic)
    gold = house_rules(world).get(house, rng.choice(_common(world)))
    if not house and rng.random() * (1 - world.house_share) < world.rare_share:
        gold = RARE
    on_record = not house and rng.random() * (1 - world.house_share) < world.on_record
    trap = rng.choice([label for label in _common(world) if label != gold])
    other = rng.choice([label for label in LABELS if label != gold])
    recorded = other if rng.random() < world.mislabelled else gold
    ease = ease_at(world, rng.uniform(1e-9, 1 - 1e-9))
    return Ticket(number, topic, gold, recorded, trap, house, on_record, ease, rng.random())


def ticket_text(world: World, row: Ticket) -> str:
    story = " ".join(random.Random(row.number).sample(_SENTENCES, len(_SENTENCES)))
    opening = f"Ticket {row.number} about the {row.topic}"
    return f"{opening}. {story}"[: max(len(opening), round(world.chars * size(row.number)) - 1)] + "."


def draw_tickets(world: World, count: int, seed: int | str) -> list[Ticket]:
    rng, shares = random.Random(f"rows {world.seed} {seed}"), topic_shares(world)
    topics = rng.choices(list(shares), list(shares.values()), k=count)
    numbers = rng.sample(range(1_000_000, 10_000_000), count)
    return [ticket(world, number, topic) for number, topic in zip(numbers, topics, strict=True)]


def make_rows(world: World, count: int, seed: int = 0) -> list[dict[str, str]]:
    """Independent draws from the world, as records with `text` and `label`."""
    return [
        {"text": ticket_text(world, row), "label": row.recorded} for row in draw_tickets(world, count, seed)
    ]


def _topics(world: World) -> list[str]:
    products = FAMILY_OF if world.rules == "family" else PRODUCTS
    return [f"{finish} {product}" for finish in FINISHES for product in products]


def _common(world: World) -> list[str]:
    return [label for label in LABELS if label != RARE or not world.rare_share]


def _house(world: World, topic: str) -> str:
    rules = house_rules(world)
    return next((subject for subject in subjects(topic) if subject in rules), "")
