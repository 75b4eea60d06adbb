"""The five tools of the `tools` world. Only the order record bears on a ticket's queue."""


def customer_profile(ticket: int) -> str:
    """Look up who wrote a ticket: how long they have been a customer, and how they like to be contacted."""
    return f"The writer of {ticket} has been a customer for {ticket % 9 + 1} years and prefers email."


def stock_level(ticket: int) -> str:
    """Look up how many units of the product in a ticket are in each of the warehouses today."""
    return f"The north warehouse has {ticket % 40} units and the south warehouse has {ticket % 17}."


def order_record(ticket: int) -> str:
    """Look up the order behind a ticket, with its payments, its shipment and any notes from staff."""
    return f"Order record {ticket}: paid by card, sent in one parcel, with a note on who is dealing with it."


def shop_hours(ticket: int) -> str:
    """Look up the opening hours of the shop that is nearest to the writer of a ticket."""
    return f"The nearest shop opens at {8 + ticket % 3} and closes at {17 + ticket % 4}, except on holidays."


def current_offers(ticket: int) -> str:
    """Look up the offers and discounts that apply this week to the product in a ticket."""
    return f"There is {5 + ticket % 20} per cent off a second unit until the end of the week."


TOOLS = (customer_profile, stock_level, order_record, shop_hours, current_offers)
