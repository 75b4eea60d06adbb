"""Write the example's invented messages. Run it again to get the same file."""

import csv
import random
from pathlib import Path

from tools import lookup_order

CUSTOMERS = ["Ada", "Bo", "Chidi", "Dana", "Emre", "Fen"]
WISHES = [
    (
        ["Please stop order {}.", "I no longer want {}."],
        {"packing": "cancel", "shipped": "return", "delivered": "return"},
    ),
    (["Where is order {}?", "Still waiting for {}."], {"packing": "track", "shipped": "track"}),
]


def main() -> None:
    rng = random.Random(0)
    with Path(__file__).with_name("messages.csv").open("w", newline="", encoding="utf-8") as stream:
        writer = csv.writer(stream, lineterminator="\n")
        writer.writerow(["customer", "message", "action"])
        for order in range(1000, 1080):
            wordings, actions = rng.choice(WISHES)
            action = actions.get(str(lookup_order(order)["state"]), "escalate")
            writer.writerow([rng.choice(CUSTOMERS), rng.choice(wordings).format(order), action])


if __name__ == "__main__":
    main()
