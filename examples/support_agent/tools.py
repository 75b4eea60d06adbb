"""The shop's order system. A search calls this many times, so it only reads."""

import random

STATES = ("packing", "shipped", "delivered", "cancelled")


def lookup_order(order_id: int) -> dict[str, object]:
    """The state of an order.

    Args:
        order_id: The order's number, such as 1004.
    """
    if not 1000 <= order_id < 2000:
        raise LookupError(f"there is no order {order_id}")
    return {"order_id": order_id, "state": random.Random(order_id).choice(STATES)}
